"""The `tabulate` job: a study's tables, from the records of its models."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from unleak import __version__
from unleak.reporting.outputs import (
    FIGURES,
    TABLES,
    drawn_files,
    left_out_tables,
    table_files,
    tables_of,
)
from unleak.reporting.tables.formats import write_table
from unleak.reporting.tables.tidy import models_table
from unleak.selection.choices import best_model, choose_weights, over_seeds, recommend, seeds_of
from unleak.selection.columns import CANDIDATE
from unleak.selection.results import Result
from unleak.selection.standing import against_budget
from unleak.store.audit_records import Kept
from unleak.store.paths import CORRELATED, SPEC, StudyPaths
from unleak.store.study_records import Featured, Method, StudyRecord
from unleak.study.grid import Grid, GridEntry
from unleak.study.jobs import TablesOrder


def tabulate(marker: Path) -> None:
    order, paths = TablesOrder.read(marker.with_name(SPEC)), StudyPaths.of_marker(marker)
    parts = _read_parts(order.grid, paths)
    study: StudyRecord = parts["study"]
    if order.replaces_results:
        _remove_older_results(paths, marker.parent)
    _write(paths, tables_of("tabulate", study.left_out), parts)
    chosen = recommend(parts["candidates"], study)[CANDIDATE].itertuples(index=False)
    featured = tuple(
        each for candidate in chosen for each in _featured(candidate, parts["results"])
    )
    study.model_copy(update={"featured": featured}).write(paths.description)
    marker.touch()


def _featured(candidate: Sequence[object], results: list[Result]) -> Iterator[Featured]:
    """The seed that `unleak export` takes."""
    if best := best_model(seeds_of(candidate, results)):
        before = best.before(results)
        for name, audit in best.audits.items():
            attribute = name if best.probed.further else None
            yield Featured(
                **best.key,
                audit=audit,
                attribute=attribute,
                before=before.get(name),
                **best.model.model_dump(include=set(Kept.model_fields)),
            )


def _read_parts(grid: Grid, paths: StudyPaths) -> dict[str, Any]:
    """What tables are made from, by the names of their functions' parameters."""
    every = [Result.read(entry, paths.folder.parent) for entry in grid.entries]
    results = against_budget([r for r in every if not r.entry.sweep] or every, grid.max_leakage)
    study, models = _describe(grid, results), models_table(results)
    candidates = over_seeds(models)
    each = [one for result in results for one in result.each_attribute()]
    bios = {r.entry.task for r in results if r.entry.probe.model.tokens.data.task.kind == "bios"}
    return {
        "grid": grid,
        "study": study,
        "results": results,
        "swept": against_budget([r for r in every if r.entry.sweep], grid.max_leakage),
        "models": models,
        "candidates": candidates,
        "by_attribute": over_seeds(models_table(each), [*CANDIDATE, "attribute"]),
        "best": choose_weights(candidates, study),
        "bios_tasks": sorted(bios),
    }


def _write(paths: StudyPaths, names: Iterable[str], parts: dict[str, Any]) -> None:
    for name in names:
        make = resolve_name(TABLES[name].make)
        write_table(paths, name, make(*(parts[part] for part in signature(make).parameters)))


def _describe(grid: Grid, results: list[Result]) -> StudyRecord:
    methods = {result.entry.regularizer: _method(result.entry) for result in results}
    versions = defaultdict(set)
    for result in results:
        for package, version in (result.model.versions | result.probed.versions).items():
            versions[package].add(version)
    return StudyRecord(
        name=grid.study,
        fingerprint=grid.fingerprint,
        written_by=__version__,
        max_accuracy_loss=grid.max_accuracy_loss,
        max_leakage=grid.max_leakage,
        tolerance=grid.entries[0].probe.probes.tolerance,
        left_out=left_out_tables(grid),
        certify=grid.certify,
        methods=tuple(methods.values()),
        data={result.entry.task: result.model.tokens.data for result in results},
        origins={result.entry.task: result.origin for result in results},
        versions={package: tuple(sorted(found)) for package, found in versions.items()},
    )


def _method(entry: GridEntry) -> Method:
    settings = entry.probe.model.regularizer
    return Method(
        name=entry.regularizer,
        kind=settings.kind,
        has_weight=settings.fixed_weight is None,
        codes=settings.codes,
        rung=entry.rung,
    )


def _remove_older_results(study: StudyPaths, state: Path) -> None:
    """If the run stops here, a missing file is better than one that shows other models."""
    for other in study.states.iterdir():
        if other != state:
            shutil.rmtree(other)
    for path in (state / CORRELATED, *table_files(study, TABLES), *drawn_files(study, FIGURES)):
        path.unlink(missing_ok=True)
