"""The `tabulate` job: a study's tables, from the records of its models."""

import shutil
from collections import defaultdict
from pathlib import Path

from unleak.reporting.choices import (
    choose_weights,
    printable_recommendation,
    printable_weights,
    recommend,
)
from unleak.reporting.papers import (
    NOTES,
    printable_published,
    printable_replication,
    published_table,
    replication_table,
)
from unleak.reporting.results import Result, at_worst_attribute, first_seeds
from unleak.reporting.tables import tidy
from unleak.reporting.tables.fairness import fairness_table, printable_fairness
from unleak.reporting.tables.formats import write_printed, write_tidy
from unleak.reporting.tables.frontier import frontier_table, printable_frontier
from unleak.reporting.tables.projections import projections_table
from unleak.reporting.tables.seeds import over_seeds
from unleak.reporting.tables.sensitivity import sensitivity_table
from unleak.reporting.tables.speed import printable_speeds, speed_table
from unleak.store.paths import CORRELATED, SPEC, StudyPaths
from unleak.store.study_records import Featured, Method, StudyRecord
from unleak.study.grid import Grid
from unleak.study.jobs import TablesOrder


def tabulate(marker: Path) -> None:
    order = TablesOrder.read(marker.with_name(SPEC))
    study = StudyPaths.of_marker(marker)
    results = [Result.read(entry, study.folder.parent) for entry in order.grid.entries]
    results = at_worst_attribute(results, order.grid.max_leakage)
    if order.replaces_results:
        _remove_older_results(study, marker.parent)
    write_tidy(study, "sensitivity", sensitivity_table(results))
    results = [result for result in results if not result.entry.sweep] or results
    description = _describe(order.grid, results)
    models = tidy.models_table(results)
    candidates = over_seeds(models)
    best, chosen = choose_weights(candidates, description), recommend(candidates, description)
    write_tidy(study, "models", models)
    write_tidy(study, "attributes", tidy.attributes_table(results))
    write_tidy(study, "snapshots", tidy.snapshots_table(results))
    write_tidy(study, "leakage", tidy.leakage_table(results))
    write_tidy(study, "labels", tidy.labels_table(results))
    write_tidy(study, "covariance", tidy.covariance_table(results))
    write_tidy(study, "curves", tidy.curves_table(results))
    write_tidy(study, "projections", projections_table(results, best, description))

    speeds, published = speed_table(models, description), published_table(best, order.grid)
    bios = {r.entry.task for r in results if r.entry.probe.model.tokens.data.task.kind == "bios"}
    fairness = fairness_table(candidates, sorted(bios))
    write_printed(study, "recommendation", chosen, printable_recommendation(chosen))
    write_printed(study, "best_weight", best, printable_weights(best))
    frontier = frontier_table(candidates, description)
    write_printed(study, "frontier", frontier, printable_frontier(frontier))
    write_printed(study, "speed", speeds, printable_speeds(speeds))
    write_printed(study, "fairness", fairness, printable_fairness(fairness))
    differences = published["differences"].unique()
    write_printed(study, "published", published, printable_published(published), differences)

    replicated = replication_table(results)
    write_printed(study, "orthogonal", replicated, printable_replication(replicated), NOTES)

    featured = tuple(
        Featured(**result.key, audit=audit, attribute=name if result.probed.further else None)
        for result in first_seeds(chosen, results)
        for name, audit in result.audits.items()
    )
    description.model_copy(update={"featured": featured}).write(study.description)
    marker.touch()


def _describe(grid: Grid, results: list[Result]) -> StudyRecord:
    methods = {r.entry.regularizer: r.entry.probe.model.regularizer for r in results}
    versions = defaultdict(set)
    for result in results:
        for package, version in (result.model.versions | result.probed.versions).items():
            versions[package].add(version)
    return StudyRecord(
        name=grid.study,
        fingerprint=grid.fingerprint,
        max_accuracy_loss=grid.max_accuracy_loss,
        max_leakage=grid.max_leakage,
        tolerance=grid.entries[0].probe.probes.tolerance,
        methods=tuple(
            Method(name=name, kind=method.kind, has_weight=method.fixed_weight is None)
            for name, method in methods.items()
        ),
        data={result.entry.task: result.model.tokens.data for result in results},
        versions={package: tuple(sorted(found)) for package, found in versions.items()},
    )


def _remove_older_results(study: StudyPaths, state: Path) -> None:
    """If the run stops here, a missing figure is better than one that shows other models."""
    for other in study.states.iterdir():
        if other != state:
            shutil.rmtree(other)
    for path in (state / CORRELATED, *study.correlated, *study.drawn):
        path.unlink(missing_ok=True)
