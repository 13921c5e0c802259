"""An exported model on a file of rows, a chunk at a time: `unleak predict` and `unleak embed`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unleak.data.arrays import as_list
from unleak.errors import InputError
from unleak.reading.arrays import VectorFile
from unleak.reading.names import is_id_name, require_columns
from unleak.reading.tables import read_chunks, reading
from unleak.reading.texts import joined_text
from unleak.selection.budget import why_not_cleared
from unleak.serving.eraser import StoredEraser
from unleak.serving.loading import load
from unleak.serving.manifest import read_manifest, shipped_audits
from unleak.serving.model import Model
from unleak.serving.writing import ARRAY_FORMAT, TABLE_FORMATS, write_chunks
from unleak.settings.config import Device
from unleak.store.audit_records import worst_audit
from unleak.store.paths import AUDIT, Place, as_path

_ROWS_NAMED = 10
_CHUNK_ROWS = 10_000
"""Short rows may have wide embeddings."""


@dataclass(frozen=True)
class Request:
    model: Path
    source: Path
    out: Path | None
    text: Sequence[str]
    keep: Sequence[str]
    sheet: str | None
    device: Device
    encoding: str | None = None
    embedding: str | None = None

    @classmethod
    def of(
        cls,
        model: Place,
        source: Place,
        out: Place | None,
        text: Any,
        keep: Any,
        sheet: str | None,
        device: Device | None,
        encoding: str | None,
        embedding: str | None,
    ) -> Self:
        """Read the arguments of `unleak.predict` or `unleak.embed`."""
        files = as_path(model), as_path(source), as_path(out) if out else None
        return cls(
            *files, as_list(text), as_list(keep), sheet, device or "auto", encoding, embedding
        )

    @property
    def ending(self) -> str:
        return self.out.suffix.lower() if self.out else ".csv"


def write_predictions(request: Request) -> None:
    def predictions(model: Model | StoredEraser, given: Any) -> pd.DataFrame:
        if isinstance(model, StoredEraser):
            raise InputError(
                "An eraser predicts nothing. Use embed, which gives the erased vectors."
            )
        found = pd.DataFrame(model.predict_proba(given), given.index, model.labels)
        best = found.idxmax(axis=1).rename("prediction")
        return pd.concat([best, found.add_prefix("probability.")], axis=1).drop(_empty(given))

    _require_format(request, TABLE_FORMATS)
    write_chunks(_results(request, predictions, "get no prediction"), request.out, request.source)


def write_embeddings(request: Request) -> None:
    def embeddings(model: Model | StoredEraser, given: Any) -> pd.DataFrame:
        vectors = model.embed(given)
        if request.ending in (".parquet", ".jsonl"):
            return pd.DataFrame({"embedding": list(vectors)}, given.index)
        return pd.DataFrame(vectors, given.index).add_prefix("embedding_")

    _require_format(request, (*TABLE_FORMATS, ARRAY_FORMAT))
    results = _results(request, embeddings, "get the embedding of an empty text")
    _repeat_verdict(request.model)
    write_chunks(results, request.out, request.source)


def _repeat_verdict(folder: Path) -> None:
    """Whoever embeds with it may not be the one who chose to ship it."""
    if not (folder / AUDIT).exists():
        read_manifest(folder)  # A folder that is no model is refused for that.
        print(f"{folder} has no {AUDIT}, so nothing shows that it is cleared.", file=sys.stderr)
        return
    audits = shipped_audits(folder).values()
    if why := why_not_cleared(audits):
        print(f"{folder} is not cleared: {why}. {worst_audit(audits).reason}", file=sys.stderr)


def _require_format(request: Request, endings: Sequence[str]) -> None:
    out = request.out
    if request.ending not in endings:
        raise InputError(f"--out {out} should end in one of {', '.join(endings)}.")
    if out and out.exists() and request.source.exists() and out.samefile(request.source):
        raise InputError(f"--out {out} would replace the rows that are read. Name another file.")
    if out and out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file.")
    if request.keep and request.ending == ARRAY_FORMAT:
        raise InputError("An .npy file has no columns to --keep. Write a .parquet file.")


def _results(
    request: Request, answer: Callable[[Model | StoredEraser, Any], pd.DataFrame], if_empty: str
) -> Iterator[pd.DataFrame]:
    model, count, first = None, 0, list[int]()
    for given, kept in read_inputs(request):
        model = model or load(request.model, device=request.device)
        for start in range(0, len(kept), _CHUNK_ROWS):
            part = slice(start, start + _CHUNK_ROWS)
            with reading(request.source):
                found = answer(model, given.iloc[part])
            if clashes := set(kept.columns) & set(found.columns):
                raise InputError(f'--keep "{min(clashes)}" has the name of a column of the result.')
            yield found if request.ending == ARRAY_FORMAT else kept.iloc[part].join(found)
        empty = _empty(given)
        count, first = count + len(empty), (first + empty)[:_ROWS_NAMED]
    if count:
        listed = ", ".join(map(str, first)) + (", ..." if count > len(first) else "")
        print(f"{count:,} rows have no text, and {if_empty}: {listed}", file=sys.stderr)


def _empty(given: Any) -> list[int]:
    return given.index[given == ""].tolist() if isinstance(given, pd.Series) else []


def read_inputs(request: Request) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Give for each chunk what the model reads, and the first columns of the result."""
    manifest = read_manifest(request.model)
    record = manifest.features
    if manifest.reads == "images":
        raise InputError("This model reads images. Use it from Python, with unleak.load.")
    if request.text and manifest.reads != "text":
        raise InputError(f"This model reads {manifest.reads}, so --text does not apply.")
    if request.embedding and manifest.reads != "embeddings":
        raise InputError(f"This model reads {manifest.reads}, so --embedding does not apply.")
    if manifest.reads == "embeddings":
        yield from _vectors(request, manifest.dimensions or ())
        return
    names = [*record.numbers, *record.categories] if record else request.text or manifest.text
    for table in read_chunks(request.source, names[0], names, request.sheet, request.encoding):
        cells = table.cells
        with reading(request.source):
            keep = _kept(cells, request)
            given = cells if record else joined_text(cells, names)
        yield given, cells[keep] if keep else cells.index.to_frame(name="row")


def _kept(cells: pd.DataFrame, request: Request) -> list[str]:
    return list(dict.fromkeys(c for n in request.keep for c in require_columns(cells.columns, n)))


def _vectors(request: Request, dimensions: Sequence[str]) -> Iterator[tuple[Any, pd.DataFrame]]:
    """Their ids go with them, or the result would later be paired with a table by its order."""
    source = VectorFile(
        request.source, request.embedding, request.encoding, ids=request.keep, expected=dimensions
    )
    for place, chunk in enumerate(source.chunks()):
        if request.keep and chunk.beside.columns.empty:
            raise InputError("This model reads a file of vectors, which has no columns to --keep.")
        with reading(request.source):
            keep = _kept(chunk.beside, request)
        ids = chunk.beside[list(keep or filter(is_id_name, chunk.beside.columns))]
        if place == 0 and len(ids.columns) and request.ending == ARRAY_FORMAT:
            print(
                f'An .npy file cannot hold the column "{ids.columns[0]}". Its rows are in the '
                f"order of {request.source}. A .parquet file would keep the ids.",
                file=sys.stderr,
            )
        yield chunk.numbers, ids if keep else ids.index.to_frame(name="row").join(ids)
