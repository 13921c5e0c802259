"""A report on the finished models of a study. Snakemake cannot make one: a failure blocks it."""

import shutil
from pathlib import Path

from unleak.errors import InputError
from unleak.pipeline.clean import PARTIAL_SUFFIX
from unleak.pipeline.jobs import run_study_job
from unleak.pipeline.runs import Run
from unleak.reporting.outputs import left_out_tables, shown_figures
from unleak.store.locks import waited_for
from unleak.store.ownership import require_own_study
from unleak.store.paths import CACHE, CORRELATED, RECORD, SPEC, TABULATED, StudyPaths
from unleak.store.privacy import restrict
from unleak.study.grid import Grid
from unleak.study.jobs import TablesOrder


def write_partial_report(grid: Grid, results: Path) -> Path:
    finished = tuple(e for e in grid.entries if (results / e.probe.folder / RECORD).exists())
    if not finished:
        raise InputError(f'No model of "{grid.study}" is trained and probed yet. Try again later.')
    study = StudyPaths(results / f"{grid.study}{PARTIAL_SUFFIX}")
    if any(run.study == study.folder.name for run in Run.read_all(results)):
        raise InputError(f"{study.folder} belongs to a study of that name. Rename that study.")
    require_own_study(study)
    name = f"{grid.study} (partial: {len(finished)} of {len(grid.entries)} models)"
    fields = {field: getattr(grid, field) for field in Grid.model_fields}
    partial = Grid.model_validate(fields | {"study": name, "entries": finished})
    with waited_for(results / CACHE / f"{study.folder.name}.lock"):
        shutil.rmtree(study.folder, ignore_errors=True)
        study.folder.mkdir()
        restrict(study.folder, {results / entry.probe.model.folder for entry in finished})
        _write(study, partial)
    return study.report


def _write(study: StudyPaths, partial: Grid) -> None:
    state = study.states / partial.fingerprint
    TablesOrder(grid=partial, replaces_results=True).write(state / SPEC)
    jobs = [
        ("tabulate", state / TABULATED),
        ("correlate", state / CORRELATED),
        *(
            ("figure", study.figure(figure, "pdf"))
            for figure in shown_figures(left_out_tables(partial))
        ),
        ("report", study.report),
    ]
    for rule, output in jobs:
        run_study_job(rule, output)
