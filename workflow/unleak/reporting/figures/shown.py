"""What a figure draws from: a study's tables, less the rows that its settings leave out."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from unleak.reporting.figures.styles import Style, method_styles
from unleak.settings.figures import FigureSettings
from unleak.store.parquet import study_table
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord


class NothingToShowError(Exception):
    """A figure has nothing to show. The message stands in its place."""


@dataclass(frozen=True)
class Shown:
    paths: StudyPaths
    settings: FigureSettings = field(default_factory=FigureSettings)

    @cached_property
    def study(self) -> StudyRecord:
        return StudyRecord.read(self.paths.description)

    @cached_property
    def styles(self) -> dict[str, Style]:
        """The styles of all the study's methods, so that leaving one out changes no other."""
        return method_styles(self.study.methods)

    def whole_table(self, name: str) -> pd.DataFrame:
        if name in self.study.left_out:
            raise NothingToShowError(f'No model of this study has a row in the table "{name}".')
        return study_table(self.paths, name)

    def table(self, name: str) -> pd.DataFrame:
        table = whole = self.whole_table(name)
        for column, names in self.settings.chosen.items():
            is_swept = column == "regularizer" and "sweep" in table
            table = table[table["sweep" if is_swept else column].isin(names)]
        if table.empty and not whole.empty:
            raise NothingToShowError("The settings under figures: leave out all that this shows.")
        return table.reset_index(drop=True)
