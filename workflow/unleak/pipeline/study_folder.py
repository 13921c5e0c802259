"""Which of a study's tables, figures and report must be made again.

File times never count here: the folder's markers and code stamps say what is up to date.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from unleak.pipeline.code_stamps import is_up_to_date
from unleak.pipeline.layout import Layout
from unleak.pipeline.shown import has_unfinished_run
from unleak.pipeline.snakemake import timeless
from unleak.reporting.outputs import drawn_files, shown_figures
from unleak.settings.figures import Figures, settings_of
from unleak.store.paths import CORRELATED, FIGURE_FORMATS, StudyPaths
from unleak.store.study_records import StudyRecord


class StudyFolder:
    def __init__(self, layout: Layout, probed: list[Path], figures: Figures) -> None:
        """`probed` has the marker of each model's audit."""
        self._layout, self._probed, self._figures = layout, probed, figures

    @property
    def everything(self) -> list[Path]:
        layout = self._layout
        tables = [layout.tabulated, layout.correlated, *layout.tables, *layout.correlations]
        return [*self._probed, *tables, *drawn_files(layout.study, shown_figures(layout.left_out))]

    @cached_property
    def shows_other_models(self) -> bool:
        return not all(path.exists() for path in (self._layout.tabulated, *self._probed))

    @cached_property
    def tables_outdated(self) -> bool:
        study = self._layout.study
        is_settled = is_up_to_date(study, "tabulate") and not has_unfinished_run(study)
        return self.shows_other_models or not is_settled

    @property
    def is_current(self) -> bool:
        """Whether its tables and its report are of this grid, and by this code."""
        return not self.tables_outdated and is_up_to_date(self._layout.study, "report")

    @property
    def only_redrawing(self) -> bool:
        drawn = {f".{end}" for end in (*FIGURE_FORMATS, "html")}
        targets = self._layout.snakemake.targets
        return bool(targets) and all(target.suffix in drawn for target in targets)

    def last_produced(self, study: StudyPaths) -> list[Path]:
        """The marker to draw from as it is, unless this run should bring the tables up to date."""
        if study == self._layout.study and not self.only_redrawing:
            return []
        return sorted(study.states.glob(f"*/{CORRELATED}"))

    def inputs(self, rule: str, study: StudyPaths, figure: str) -> list[Any]:
        """Inputs that rerun their job only if they are missing, forced, or about to change."""
        layout = self._layout
        match rule:
            case "tabulate":
                inputs, output = self._probed, layout.tabulated
                if not (redo := self.tables_outdated and not self.only_redrawing):
                    return timeless(inputs)
            case "correlate":
                inputs, output = [layout.tabulated], layout.correlated
                is_current = output.exists() and is_up_to_date(study, rule)
                # Or a lost table's job would hide from Snakemake the outdated figures behind this.
                is_between = not (
                    is_up_to_date(study, "report") or all(map(Path.exists, layout.tables))
                )
                redo = (is_between or not is_current) and not self.only_redrawing
            case "figure":
                inputs, output = self._tables(study), study.figure(figure, "pdf")
                redo = not is_up_to_date(study, rule, figure, settings_of(figure, self._figures))
            case _:
                figures = [study.figure(f, "png") for f in shown_figures(self._left_out(study))]
                inputs, output = [*self._tables(study), *figures], study.report
                redo = not is_up_to_date(study, rule)
        if redo:
            layout.snakemake.force(output)
        changing = self.tables_outdated and not self.last_produced(study)
        # Snakemake overlooks a forced job whose timeless inputs come from another job that runs.
        return (
            inputs if redo or changing or layout.snakemake.forces_some_rules else timeless(inputs)
        )

    def _tables(self, study: StudyPaths) -> list[Path]:
        # For another study that has never run, Snakemake then names its first table as missing.
        to_make = self._layout.correlated if study == self._layout.study else study.table("models")
        return self.last_produced(study) or [to_make]

    def _left_out(self, study: StudyPaths) -> Sequence[str]:
        if self.last_produced(study) and study.description.exists():
            return StudyRecord.read(study.description).left_out
        return self._layout.left_out
