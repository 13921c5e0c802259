"""The tables and figures of a study, and the code behind each.

Code is named by import string, as planning must not load pandas or matplotlib.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from unleak.reporting.papers import colombo_scores
from unleak.settings.figures import FigureName
from unleak.store.paths import FIGURE_FORMATS, StudyPaths
from unleak.study.grid import Grid, GridEntry


@dataclass(frozen=True)
class Table:
    make: str
    """The function that makes it. The parameters name the parts of a study that it reads, as
    `tabulate` does."""
    printable: str | None = None
    """The function that gives its cells as text, for Markdown, LaTeX and the report."""
    applies: Callable[[GridEntry], object] = lambda entry: True
    """Whether a model has a row in it."""
    rule: str = "tabulate"

    @property
    def formats(self) -> tuple[str, ...]:
        return ("parquet", "csv", "md", "tex") if self.printable else ("parquet", "csv")


_HERE = "unleak.reporting.tables"
TABLES = {
    "models": Table(f"{_HERE}.tidy:models_table"),
    "attributes": Table(f"{_HERE}.tidy:attributes_table"),
    "checks": Table("unleak.selection.standing:checks_table"),
    "snapshots": Table(f"{_HERE}.tidy:snapshots_table"),
    "leakage": Table(f"{_HERE}.tidy:leakage_table"),
    "labels": Table(f"{_HERE}.tidy:labels_table"),
    "covariance": Table(f"{_HERE}.tidy:covariance_table"),
    "curves": Table(f"{_HERE}.tidy:curves_table"),
    "sensitivity": Table(f"{_HERE}.tidy:sensitivity_table", applies=lambda entry: entry.sweep),
    "projections": Table(f"{_HERE}.projections:projections_table"),
    "recommendation": Table(
        "unleak.selection.choices:recommend", f"{_HERE}.chosen:printable_recommendation"
    ),
    "best_weight": Table(
        "unleak.selection.choices:choose_weights", f"{_HERE}.chosen:printable_weights"
    ),
    "best_weight_wide": Table(f"{_HERE}.wide:wide_table", f"{_HERE}.wide:printable_wide"),
    "comparisons": Table(
        f"{_HERE}.comparisons:comparisons_table", f"{_HERE}.comparisons:printable_comparisons"
    ),
    "frontier": Table(f"{_HERE}.frontier:frontier_table", f"{_HERE}.frontier:printable_frontier"),
    "ladder": Table(
        f"{_HERE}.ladder:ladder_table",
        f"{_HERE}.ladder:printable_ladder",
        applies=lambda entry: entry.rung,
    ),
    "diagnosis": Table(
        f"{_HERE}.diagnosis:diagnosis_table",
        f"{_HERE}.diagnosis:printable_diagnosis",
        applies=lambda entry: entry.probe.probes.diagnosis,
    ),
    "speed": Table(f"{_HERE}.speed:speed_table", f"{_HERE}.speed:printable_speeds"),
    "fairness": Table(f"{_HERE}.published:fairness_table", f"{_HERE}.published:printable_fairness"),
    "published": Table(
        f"{_HERE}.published:published_table",
        f"{_HERE}.published:printable_published",
        applies=lambda entry: colombo_scores(entry.probe.model),
    ),
    "orthogonal": Table(
        f"{_HERE}.published:replication_table",
        f"{_HERE}.published:printable_replication",
        applies=lambda entry: entry.probe.probes.replication,
    ),
    "correlation": Table(
        f"{_HERE}.correlate:correlation_table",
        f"{_HERE}.correlate:printable_correlations",
        rule="correlate",
    ),
}
STUDY_JOBS = {
    "tabulate": "unleak.reporting.tables.tabulate:tabulate",
    "correlate": "unleak.reporting.tables.correlate:correlate",
    "figure": "unleak.reporting.figures.job:draw_figure",
    "report": "unleak.reporting.pages.study:write_report",
}
FIGURES = {name: f"unleak.reporting.figures.{name}:draw" for name in get_args(FigureName)}
TABLE_OF_FIGURE = {"ablation": "orthogonal", "sensitivity": "sensitivity"}
"""The figures that apply to a study only if that table does."""


def left_out_tables(grid: Grid) -> tuple[str, ...]:
    """The tables that would be empty. They are not written, and the report lacks their figures."""
    return tuple(name for name in TABLES if not any(map(TABLES[name].applies, grid.entries)))


def tables_of(rule: str, left_out: Collection[str]) -> list[str]:
    return [name for name, table in TABLES.items() if table.rule == rule and name not in left_out]


def shown_figures(left_out: Collection[str]) -> list[str]:
    return [name for name in FIGURES if TABLE_OF_FIGURE.get(name) not in left_out]


def table_files(study: StudyPaths, names: Iterable[str]) -> list[Path]:
    return [study.table(name, end) for name in names for end in TABLES[name].formats]


def drawn_files(study: StudyPaths, figures: Iterable[str]) -> list[Path]:
    drawn = [study.figure(name, end) for name in figures for end in FIGURE_FORMATS]
    return [*drawn, study.report, study.summary]
