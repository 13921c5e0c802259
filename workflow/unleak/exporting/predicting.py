"""An exported model on a file of rows: what `unleak predict` and `unleak embed` read and write."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.exporting.model import load, read_manifest
from unleak.reading.arrays import read_vectors
from unleak.reading.content import joined_text
from unleak.reading.names import require_column
from unleak.reading.tables import read_user_table, reading
from unleak.settings.config import Device
from unleak.store.files import atomic
from unleak.store.privacy import restrict

_TABLE_FORMATS = (".csv", ".tsv", ".jsonl", ".parquet")
_ROWS_NAMED = 10


@dataclass(frozen=True)
class Request:
    model: Path
    source: Path
    out: Path | None
    text: Sequence[str]
    keep: Sequence[str]
    sheet: str | None
    device: Device


def write_predictions(request: Request) -> None:
    _require_format(request, _TABLE_FORMATS)
    given, table = _read(request)
    model = load(request.model, device=request.device)
    with reading(request.source):
        probabilities = model.predict_proba(given)
    found = pd.DataFrame(probabilities, table.index, model.labels)
    found = pd.concat(
        [found.idxmax(axis=1).rename("prediction"), found.add_prefix("probability.")], axis=1
    )
    _write(table, found.drop(_empty_rows(given, "get no prediction")), request)


def write_embeddings(request: Request) -> None:
    _require_format(request, (*_TABLE_FORMATS, ".npy"))
    given, table = _read(request)
    model = load(request.model, device=request.device)
    with reading(request.source):
        vectors = model.embed(given)
    _empty_rows(given, "get the embedding of an empty text")
    ending = request.out.suffix.lower() if request.out else ".csv"
    if request.out and ending == ".npy":
        with _written(request.out, request.source) as partial, partial.open("wb") as file:
            np.save(file, vectors)
    elif ending in (".parquet", ".jsonl"):
        _write(table, pd.DataFrame({"embedding": list(vectors)}, table.index), request)
    else:
        _write(table, pd.DataFrame(vectors, table.index).add_prefix("embedding_"), request)


def _require_format(request: Request, endings: Sequence[str]) -> None:
    out = request.out
    if out and out.suffix.lower() not in endings:
        raise InputError(f"--out {out} should end in one of {', '.join(endings)}.")
    if out and out.exists() and request.source.exists() and out.samefile(request.source):
        raise InputError(f"--out {out} would replace the rows that are read. Name another file.")
    if out and request.keep and out.suffix.lower() == ".npy":
        raise InputError("An .npy file has no columns to --keep. Write a .parquet file.")


def _read(request: Request) -> tuple[Any, pd.DataFrame]:
    """What the model reads, and the first columns of the result."""
    manifest = read_manifest(request.model)
    record = manifest.features
    if manifest.reads == "images":
        raise InputError("This model reads images. Use it from Python, with unleak.load.")
    if request.text and manifest.reads != "text":
        raise InputError(f"This model reads {manifest.reads}, so --text does not apply.")
    if manifest.reads == "embeddings":
        if request.keep:
            raise InputError("This model reads a file of vectors, which has no columns to --keep.")
        vectors = read_vectors(request.source)
        return vectors, pd.DataFrame({"row": range(1, len(vectors) + 1)})
    names = [*record.numbers, *record.categories] if record else request.text or manifest.text
    cells = read_user_table(request.source, names[0], request.sheet).cells
    with reading(request.source):
        kept = cells[[require_column(cells.columns, name) for name in request.keep]]
        given = cells if record else joined_text(cells, names)
    return given, kept if request.keep else kept.assign(row=cells.index)


def _empty_rows(given: Any, outcome: str) -> list[int]:
    rows = given.index[given == ""].tolist() if isinstance(given, pd.Series) else []
    if rows:
        listed = ", ".join(map(str, rows[:_ROWS_NAMED])) + ", ..." * (len(rows) > _ROWS_NAMED)
        print(f"{len(rows):,} rows have no text, and {outcome}: {listed}", file=sys.stderr)
    return rows


def _write(kept: pd.DataFrame, found: pd.DataFrame, request: Request) -> None:
    out = request.out
    if clashes := set(kept.columns) & set(found.columns):
        raise InputError(f'--keep "{min(clashes)}" has the name of a column of the result.')
    table = kept.join(found)
    if out is None:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    with _written(out, request.source) as partial:
        match out.suffix.lower():
            case ".parquet":
                table.to_parquet(partial, index=False)
            case ".jsonl":
                table.to_json(partial, orient="records", lines=True, force_ascii=False)
            case ending:
                table.to_csv(partial, sep="\t" if ending == ".tsv" else ",", index=False)


@contextmanager
def _written(out: Path, source: Path) -> Iterator[Path]:
    try:
        with atomic(out) as partial:
            partial.touch()
            restrict(partial, [source])
            yield partial
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
