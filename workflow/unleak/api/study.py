"""A finished study, as `unleak.run` returns it."""

from pathlib import Path
from typing import Any

import pandas as pd

from unleak.api.exporting import export
from unleak.errors import InputError
from unleak.exporting.choice import Chosen, finished_grid
from unleak.reporting.pages.brief import study_html, study_text
from unleak.selection.choices import WITHIN_BUDGET
from unleak.selection.columns import MODEL
from unleak.store.parquet import study_table
from unleak.store.paths import Place, StudyPaths


class Study:
    """A finished study. It refuses to read its folder once a later run has replaced that."""

    def __init__(self, paths: StudyPaths, fingerprint: str) -> None:
        self._place, self._fingerprint = paths, fingerprint

    @property
    def _is_replaced(self) -> bool:
        return finished_grid(self._place).fingerprint != self._fingerprint

    @property
    def _paths(self) -> StudyPaths:
        if self._is_replaced:
            raise InputError(self._notice)
        return self._place

    @property
    def _notice(self) -> str:
        return (
            f"A later run has replaced the study in {self._place.folder}. Call unleak.run as you "
            "did for this one, which trains nothing again. To keep both, give each its own name."
        )

    @property
    def models(self) -> pd.DataFrame:
        """The table `models`, which has one row for each model."""
        return study_table(self._paths, "models")

    @property
    def recommended(self) -> pd.Series | None:
        """The row of `models` that `export` takes. None if no model is clearly within budget."""
        if (study_table(self._paths, "recommendation")["choice"] != WITHIN_BUDGET).all():
            return None
        models, key = self.models, Chosen.of(self._paths, {}, allow_outdated=True).result.key
        return models[(models[MODEL] == pd.Series(key)).all(axis=1)].iloc[0]

    @property
    def report(self) -> Path:
        """The path of its HTML report."""
        return self._paths.report

    @property
    def folder(self) -> Path:
        """The folder that holds its tables, figures and report."""
        return self._paths.folder

    def export(self, folder: Place, **options: Any) -> Path:
        """Write the recommended model into a new `folder`, with the options of `unleak.export`."""
        return export(self.folder, folder, **options)

    def __repr__(self) -> str:
        return self._notice if self._is_replaced else study_text(self._place)

    def _repr_html_(self) -> str | None:
        return None if self._is_replaced else study_html(self._place)
