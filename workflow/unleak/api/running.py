"""`unleak.run`: the workflow of the command, started from Python."""

import hashlib
import io
import shutil
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unleak.api.study import Study
from unleak.auditing.arrays import as_list, named_edges
from unleak.defaults.choices import Choices
from unleak.defaults.study_file import study_name
from unleak.defaults.table_options import table_task
from unleak.defaults.table_study import prepare_study
from unleak.errors import InputError
from unleak.pipeline.costs import Machine
from unleak.pipeline.launch import INTERRUPTED, plan_run, run_workflow, sole_run
from unleak.reading.arrays import VectorFile
from unleak.reading.frames import by_index, without_ids
from unleak.reading.names import require_column
from unleak.reading.pairing import id_columns, pair
from unleak.reading.people import ask_for_group, person_column
from unleak.reading.vectors import as_matrix
from unleak.settings.config import Device
from unleak.settings.probes import are_linked
from unleak.store.files import atomic
from unleak.store.ownership import require_own_folders
from unleak.store.paths import StudyPaths
from unleak.study.loading import load_config

Names = str | Sequence[str]
_COLUMNS = ("text", "features", "attribute", "label", "group", "split", "other_label")
_REPEATED = (
    *_COLUMNS[:3],
    "other_label",
    "missing",
    "categorical",
    "regularizer",
    "weight",
    "seed",
)


def run(
    table: pd.DataFrame | str | PathLike[str],
    *,
    label: str,
    attribute: Names,
    text: Names = (),
    features: Names = (),
    embeddings: Any = None,
    id: str | None = None,
    group: str | None = None,
    no_group: bool = False,
    split: str | None = None,
    other_label: Names | None = None,
    missing: Any = (),
    edges: Any = None,
    categorical: Names = (),
    balance: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    encoder: str | None = None,
    fine_tune: bool = False,
    regularizer: Names = (),
    weight: float | Sequence[float] = (),
    seed: int | Sequence[int] = (),
    steps: int | None = None,
    max_leakage: float | None = None,
    linked: bool | None = None,
    unlinked: bool = False,
    certify: bool = False,
    name: str | None = None,
    out: str | PathLike[str] = "results",
    cores: int | None = None,
    device: Device = "auto",
    profile: str | None = None,
    config: Mapping[str, Any] | None = None,
) -> Study:
    """Train and audit models on a frame or a file, and recommend one.

    The arguments are the options of `unleak run`, with a list for one that can be repeated.
    `embeddings` may be an array, and `edges` are as in {"age": [30, 50]}. Finished work is kept in
    `out`, so after an interrupt the same call goes on. Bad input raises a ValueError, and a job
    that fails a RuntimeError.
    """
    options = dict(locals())
    options |= {key: as_list(options[key]) for key in _REPEATED}
    options["linked"] = are_linked(linked, unlinked)
    options["weight"] = list(map(float, options["weight"]))
    options["edges"] = named_edges(edges, options["attribute"])
    if cores is not None and cores < 1:
        raise InputError("cores should be 1 or more.")
    settings = load_config({"device": device, **(config or {})})
    settings = settings.model_copy(update={"results": Path(out).expanduser()})
    is_frame = not isinstance(table, str | PathLike)
    name = study_name(Path("frame") if is_frame else Path(str(table)), name)
    paths = StudyPaths(settings.results.absolute() / name)
    require_own_folders(settings.results, name, ())
    machine, earlier = Machine.here(cores, settings.device), list(paths.rows.glob("*/*"))
    try:
        path, vectors = _as_files(table, options, paths)
        task = table_task(path, options | {"embeddings": vectors})
        settings, size = prepare_study(name, task, Choices.of(options), settings, machine)
    except InputError:
        _forget_other_rows(paths, earlier)
        raise
    grid = plan_run(settings, size, machine, profile)
    with sole_run(settings.results):
        if (status := run_workflow(grid, settings, size, machine, profile)) == INTERRUPTED:
            raise KeyboardInterrupt
        if status:
            raise RuntimeError(f"A job failed. All is in {paths.log('snakemake')}.")
        _forget_other_rows(paths, [task.path, task.embeddings])
    return Study(paths, grid.fingerprint)


def _as_files(
    table: Any, options: Mapping[str, Any], study: StudyPaths
) -> tuple[Path, Path | None]:
    """Jobs read files, so what is in memory is saved in the study's folder."""
    vectors, named = options["embeddings"], options["id"]
    if not isinstance(vectors, str | PathLike | None):
        if isinstance(table, pd.DataFrame) and named is None:
            table = by_index({"embeddings": vectors, "table": table})["table"]
        vectors = without_ids({"embeddings": vectors}, named)["embeddings"]
        matrix, saved = as_matrix(vectors, "The embedding"), io.BytesIO()
        if named is None:
            np.save(saved, matrix)
        else:
            ids = {id_columns(named)[0]: vectors.index.astype("str"), "embedding": list(matrix)}
            pd.DataFrame(ids).to_parquet(saved)
        name = "vectors.npy" if named is None else "vectors.parquet"
        vectors = _saved(saved.getvalue(), study, name)
    if not isinstance(table, str | PathLike):
        table = _saved(_used_columns(table, options).to_parquet(), study, "frame.parquet")
    return Path(table).expanduser(), Path(vectors).expanduser() if vectors else None


def _used_columns(table: Any, options: Mapping[str, Any]) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | Mapping):
        raise InputError(
            f"Give a pandas frame or the path of a table, not a {type(table).__name__} of "
            f"{type(table).__module__}."
        )
    frame = pd.DataFrame(table).rename(columns=str)
    named_levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(named_levels).reset_index(drop=True)
    names = [str(name) for role in _COLUMNS for name in as_list(options[role])]
    if options["id"] is not None:
        names.append(id_columns(options["id"])[1])
    elif isinstance(options["embeddings"], str | PathLike):
        names += _pairing_columns(Path(options["embeddings"]).expanduser(), frame, options)
    used = frame[list(dict.fromkeys(require_column(frame.columns, name) for name in names))]
    if used.columns.has_duplicates:
        raise InputError(f'Two columns are called "{used.columns[used.columns.duplicated()][0]}".')
    if not (options["group"] or options["no_group"]):
        attributes = [require_column(frame.columns, str(name)) for name in options["attribute"]]
        if person := person_column(frame.drop(columns=used.columns), frame[attributes]):
            raise ask_for_group(person)
    # Parquet has no type for these, or for a mix of texts and numbers.
    return used.astype(dict.fromkeys(used.select_dtypes(["object", "category"], "str"), "str"))


def _pairing_columns(vectors: Path, frame: pd.DataFrame, options: Mapping[str, Any]) -> list[str]:
    """The frame's ids, if it and a file of vectors both have them."""
    source = VectorFile(vectors, encoding=options["encoding"], ids=list(frame.columns))
    return as_list(pair(source.beside(), frame, None).column)


def _saved(content: bytes, study: StudyPaths, name: str) -> Path:
    """Under its checksum, so that a call that is refused replaces no rows of an earlier one."""
    path = study.rows / hashlib.sha256(content).hexdigest()[:12] / name
    try:
        with atomic(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(content)
    except OSError as error:
        raise InputError(f"{study.folder} cannot be written: {error.strerror}.") from None
    return path


def _forget_other_rows(study: StudyPaths, used: Iterable[Path | None]) -> None:
    kept = {path.resolve().parent for path in used if path}
    for folder in study.rows.glob("[0-9a-f]" * 12):
        if folder.resolve() not in kept:
            shutil.rmtree(folder)
