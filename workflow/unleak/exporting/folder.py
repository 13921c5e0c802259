"""Writing one model of the store as a folder that needs nothing else."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from unleak.compute.devices import float32_by_default
from unleak.data.dataset import FEATURE, IMAGE
from unleak.data.fitted_rows import FittedRows
from unleak.errors import InputError
from unleak.exporting.card import model_card
from unleak.selection.results import Result
from unleak.serving.inputs import ALREADY_READ, as_content
from unleak.serving.loading import load
from unleak.serving.manifest import (
    CARD,
    CODES,
    ERASER,
    FITTED_ROWS,
    MANIFEST,
    PRETRAINED,
    Columns,
    ExportedAudits,
    Manifest,
    Reads,
)
from unleak.settings.regularizers import BalancedSettings
from unleak.settings.table_task import TableSettings
from unleak.store.checksums import files_in
from unleak.store.embeddings import Embeddings, Matrix
from unleak.store.files import copy_files, new_folder, require_stored, sha256, write_text
from unleak.store.model_records import ModelRecord
from unleak.store.parquet import read_frame
from unleak.store.paths import AUDIT, EMBEDDINGS, PRETRAINED_FILES, RECORD, ROWS, TOKENIZER, WEIGHTS
from unleak.study.specs import ErasedSpec, ModelSpec

_CHECKED_ROWS, _AT_BORDERS = 200, 1
_MOST_DIFFERENCE = 1e-3
"""The most by which an exported embedding may differ, as a share of the embeddings' size. Another
device rounds otherwise, and a fault shows as far more."""
_MOST_SERVED_DIFFERENCE = 1e-4


@dataclass(frozen=True)
class Runtime:
    """What can run an exported model without unleak. Its name is that of its extra and flag."""

    name: str
    packages: tuple[str, ...]
    writer: str

    def require_installed(self) -> None:
        if lacking := [package for package in self.packages if find_spec(package) is None]:
            command = shlex.join([sys.executable, "-m", "pip", "install", *lacking])
            raise InputError(f"--{self.name} needs {', '.join(lacking)}. To add that: {command}")


ONNX_RUNTIME = Runtime("onnx", ("onnx", "onnxruntime", "onnxscript"), "unleak.exporting.as_onnx")
SENTENCE_RUNTIME = Runtime(
    "sentence-transformers", ("sentence_transformers",), "unleak.exporting.as_sentence_transformer"
)


@float32_by_default()
def export_model(
    result: Result,
    results: Path,
    folder: Path,
    max_leakage: float | None,
    others: Sequence[Result] = (),
    runtimes: Sequence[Runtime] = (),
    objections: Sequence[str] = (),
) -> None:
    """Write a model's folder.

    `folder` appears whole or not at all. Its card compares it with a baseline among `others`.
    """
    spec = result.entry.probe.model
    if spec.runs_user_code:
        raise InputError(
            f'The encoder "{result.entry.encoder}" or the method "{result.entry.regularizer}" is '
            f"your own code, and an exported folder runs none. Its weights and embeddings are in "
            f"{result.folder}."
        )
    for runtime in runtimes:
        runtime.require_installed()
    files = _files(spec, results)
    # Other libraries draw first weights for the layers that they load.
    with new_folder(folder) as partial, torch.random.fork_rng(devices=[]):
        copy_files(files, partial)
        manifest = _manifest(result, {name: sha256(partial / name) for name in files})
        manifest.write(partial / MANIFEST)
        differences = _add_and_check(result, results, partial, runtimes)
        ExportedAudits.of(result.audits).write(partial / AUDIT)
        names = (file.relative_to(partial).as_posix() for file in files_in(partial))
        added = sorted(set(names) - {*files, MANIFEST, AUDIT})
        served = {name: sha256(partial / name) for name in added}
        before = result.before(others)
        card = model_card(result, before, manifest, max_leakage, differences, served, objections)
        write_text(partial / CARD, card)
        if manifest.reads != "images":
            rows = _prepared_rows(result, results)
            content = as_content(_as_given(rows, result), manifest)
            FittedRows.of(content, (rows["split"] == "train").to_numpy()).write(
                partial / FITTED_ROWS
            )


def _files(spec: ModelSpec, results: Path) -> dict[str, Path]:
    """Weights are copied as they are, so their checksums stay those that training recorded."""
    trained: dict[str, ModelSpec] = {}
    base = spec
    while isinstance(base, ErasedSpec):
        trained[CODES if base.regularizer.codes else ERASER], base = base, base.base
    trained = {WEIGHTS: base} | trained
    files = {name: _audited_weights(results / each.folder) for name, each in trained.items()}
    if spec.tokens.data.task.content == "text":
        files[TOKENIZER] = results / spec.tokens.folder / TOKENIZER
        require_stored(files[TOKENIZER])
    if spec.pretrained:
        require_stored(source := results / spec.pretrained.folder / PRETRAINED_FILES)
        files |= {f"{PRETRAINED}/{f.relative_to(source).as_posix()}": f for f in files_in(source)}
    return files


def _audited_weights(model: Path) -> Path:
    require_stored(model / WEIGHTS)
    if ModelRecord.read(model / RECORD).outcome.weights_sha256 != sha256(model / WEIGHTS):
        raise InputError(
            f"{model / WEIGHTS} is not known to be the file that was audited. Remove its folder, "
            "and run the study again."
        )
    return model / WEIGHTS


def _manifest(result: Result, files: dict[str, str]) -> Manifest:
    spec, tokens = result.entry.probe.model, result.model.tokens
    task, method = spec.tokens.data.task, spec.regularizer
    table = task if isinstance(task, TableSettings) else None
    reads: Reads = "features"
    if task.content != "table":
        reads = "text" if task.content == "text" else "images"
    elif table and not table.features:
        reads = "embeddings"
    coded = {"codes": method.codes} if method.codes else {}
    is_own = method.classifier or isinstance(method, BalancedSettings)
    return Manifest(
        labels=tokens.data.labels,
        reads=reads,
        encoder=spec.encoder.model_dump(mode="json", exclude={"folder"}),
        method=method.model_dump(mode="json") if is_own else {"kind": "none"} | coded,
        vocabulary_size=tokens.vocabulary_size,
        text=table.text if table else (("text",) if reads == "text" else ()),
        features=tokens.features,
        missing=table.missing if table else (),
        dimensions=tokens.data.dimensions,
        units=tokens.data.units,
        keeps_window=result.model.keeps_window,
        files=files,
        columns=table and Columns(**table.model_dump(include=set(Columns.model_fields))),
    )


def audited_rows(result: Result, results: Path) -> tuple[Any, Matrix]:
    """Some test rows as an exported model takes them, and their stored embeddings."""
    stored = Embeddings.read(result.folder / EMBEDDINGS)
    chosen = np.flatnonzero(stored.rows["split"] == "test")[:_CHECKED_ROWS]
    rows = _prepared_rows(result, results).loc[stored.rows["row"].iloc[chosen]]
    return _as_given(rows, result), stored.vectors[chosen]


def _prepared_rows(result: Result, results: Path) -> pd.DataFrame:
    return read_frame(results / result.entry.probe.model.tokens.data.folder / ROWS).set_index("row")


def _as_given(rows: pd.DataFrame, result: Result) -> Any:
    if (features := result.model.tokens.features) is None:
        return rows["text"].tolist()
    if IMAGE in rows:
        return np.frombuffer(b"".join(rows[IMAGE]), np.uint8).reshape(-1, *features.shape)
    columns = rows.filter(regex=f"^{FEATURE}")
    data = result.model.tokens.data
    names = data.dimensions or columns.columns.str.removeprefix(FEATURE)
    given = columns.set_axis(list(names), axis=1).reset_index(drop=True)
    given.attrs[ALREADY_READ] = True
    return given


def _add_and_check(
    result: Result, results: Path, folder: Path, runtimes: Sequence[Runtime]
) -> dict[str, float]:
    """Embed some test rows again with the new folder alone, by unleak and by each runtime."""
    given, audited = audited_rows(result, results)
    size = float(np.abs(audited).max())
    # On another device, a row at the border of two codes may fall on its other side.
    at_borders = _AT_BORDERS if result.entry.probe.model.regularizer.codes else 0

    def difference(name: str, again: Matrix, most: float, way_out: str) -> float:
        found = float(np.sort(np.abs(again - audited).max(axis=1))[-1 - at_borders])
        if not found <= most:
            raise InputError(
                f"With {name}, the exported embeddings would differ from the audited ones by "
                f"{found:g}, so nothing was written. {way_out}"
            )
        return found

    versions = f"Export with the versions that trained it, which {result.folder / RECORD} lists."
    found = {
        "unleak": difference("unleak", load(folder).embed(given), _MOST_DIFFERENCE * size, versions)
    }
    # Less for small embeddings, of which it would check nothing, and more where float32 is coarser.
    most = _MOST_SERVED_DIFFERENCE * float(np.clip(1, size / 10, size))
    # Batches of several sizes, and so of several lengths.
    batches = list(pairwise([0, *range(1, len(audited), 16), len(audited)]))
    for runtime in runtimes:
        embed = import_module(runtime.writer).write(folder)
        again = np.concatenate([embed(given[start:end]) for start, end in batches])
        found[runtime.name] = difference(runtime.name, again, most, f"Leave out --{runtime.name}.")
    return found
