"""`unleak.run` and `unleak.inspect`, which are also the commands of those names."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from unleak.api.defaults.choices import Choices
from unleak.api.defaults.inspection import Inspection
from unleak.api.defaults.saved_rows import forget_other_rows, saved_task
from unleak.api.defaults.study_file import study_name
from unleak.api.defaults.table_options import Names, TableOptions
from unleak.api.defaults.table_study import prepare_study
from unleak.api.study import Study
from unleak.data.arrays import as_list
from unleak.errors import InputError, JobError
from unleak.pipeline.costs import Machine, Size
from unleak.pipeline.launch import INTERRUPTED, plan_run, run_workflow, sole_run
from unleak.settings.config import Config, Device
from unleak.settings.probes import are_linked
from unleak.settings.table_task import TableSettings
from unleak.settings.user_code import anchored
from unleak.store.ownership import require_own_folders
from unleak.store.paths import Place, StudyPaths
from unleak.study.loading import configured


def run(
    table: Any = None,
    *,
    label: str | None = None,
    attribute: Names = (),
    text: Names = (),
    features: Names = (),
    embeddings: Any = None,
    embedding: str | None = None,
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
    study: Place | None = None,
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
    out: Place | None = None,
    cores: int | None = None,
    device: Device | None = None,
    profile: str | None = None,
    config: Mapping[str, Any] | None = None,
    dry_run: bool = False,
) -> Study | None:
    """Train and audit models on a frame, a file or a `study`, and recommend one.

    The arguments are the options of `unleak run`, with a list for one that can be repeated.
    `embeddings` may be an array, `edges` are as in {"age": [30, 50]}, and `config` has the keys of
    config.yaml. Finished work is kept in `out`, so after an interrupt the same call goes on.
    A `dry_run` checks all, saves the study, and returns None. Bad input raises a ValueError, and a
    job that fails a RuntimeError.
    """
    options = TableOptions(
        text=text,
        features=features,
        embeddings=embeddings,
        embedding=embedding,
        label=label,
        attribute=attribute,
        group=group,
        split=split,
        other_label=other_label,
        missing=missing,
        edges=edges,
        categorical=categorical,
        balance=balance,
        sheet=sheet,
        encoding=encoding,
        id=id,
        no_group=no_group,
    )
    choices = Choices(
        encoder=encoder and anchored(encoder),
        fine_tune=fine_tune,
        regularizers=list(map(anchored, as_list(regularizer))),
        weights=list(map(float, as_list(weight))),
        seeds=as_list(seed),
        steps=steps,
        max_leakage=max_leakage,
        linked=are_linked(linked, unlinked),
        certify=certify,
    )
    if cores is not None and cores < 1:
        raise InputError("cores should be 1 or more.")
    if (table is None) == (study is None) and not (table is None and "study" in (config or {})):
        raise InputError("Give either a table or --study. `unleak run --help` lists the options.")
    axes = {} if table is not None else _axes_of_study(options, choices, name)
    settings = configured(config, out, study=study and str(study), device=device, **axes)
    machine, size, task = Machine.here(cores, settings.device), Size(), None
    with ExitStack() as held:
        # Bad input writes nothing, so the folder is claimed late. It then stays claimed, or another
        # command could replace the saved study before it runs.
        claim = cache(partial(held.enter_context, sole_run(settings.results)))
        if table is not None:
            settings, size, task = _table_study(
                table, name, options, choices, settings, machine, claim
            )
            if not dry_run:
                claim()
        grid = plan_run(settings, size, machine, profile)
        if dry_run:
            return None
        claim()
        paths = StudyPaths(settings.results.absolute() / grid.study)
        if (status := run_workflow(grid, settings, size, machine, profile)) == INTERRUPTED:
            raise KeyboardInterrupt
        if status:
            raise JobError(f"A job failed. All is in {paths.log('snakemake')}.", status)
        if task:
            forget_other_rows(paths, [task.path, task.embeddings])
    return Study(paths, grid.fingerprint)


def inspect(
    table: Any,
    *,
    linked: bool | None = None,
    unlinked: bool = False,
    **columns: Any,
) -> Inspection:
    """Show what `unleak.run` would read from a frame or a file, without training.

    `columns` are the arguments of `run` from `label` to `encoding`.
    """
    with TemporaryDirectory() as folder:
        task = saved_task(table, TableOptions(**columns), Path(folder))
        return Inspection.of(Choices().split(task), are_linked(linked, unlinked) is not False)


def _axes_of_study(options: TableOptions, choices: Choices, name: str | None) -> dict[str, Any]:
    """The choices that change a study. Those that only a table has are refused."""
    if choices.linked is not None:
        raise InputError(
            "--linked and --unlinked go with a table. For --study, set probes: {linked: ...} in "
            "the study file."
        )
    given = replace(options, embeddings=options.embeddings is not None).given
    given |= {"name": name, "fine_tune": choices.fine_tune, "certify": choices.certify}
    for option in filter(given.get, given):
        flag = option.replace("_", "-")
        raise InputError(f"--{flag} goes with a table. For --study, edit the study file.")
    return {
        "encoders": choices.encoder,
        "regularizers": choices.regularizers or None,
        "weights": choices.weights or None,
        "seeds": choices.seeds or None,
        "steps": choices.steps,
        "max_leakage": choices.max_leakage,
    }


def _table_study(
    table: Any,
    name: str | None,
    options: TableOptions,
    choices: Choices,
    config: Config,
    machine: Machine,
    claim: Callable[[], None],
) -> tuple[Config, Size, TableSettings]:
    name = study_name(Path(table if isinstance(table, str | PathLike) else "frame"), name)
    paths = StudyPaths(config.results.absolute() / name)
    require_own_folders(config.results, name, ())
    earlier = list(paths.rows.glob("*/*"))
    try:
        task = saved_task(table, options, paths.rows)
        return *prepare_study(name, task, choices, config, machine, claim), task
    except InputError:
        forget_other_rows(paths, earlier)
        raise
