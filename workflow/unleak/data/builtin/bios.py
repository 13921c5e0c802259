"""Bias in Bios (De-Arteaga et al. 2019), in the version of Ravfogel et al. (2020)."""

from collections.abc import Mapping
from pathlib import Path

from unleak.data.builtin.official import read_splits
from unleak.data.dataset import Rows
from unleak.settings.tasks import BiosSettings

PROFESSIONS = (
    *("accountant", "architect", "attorney", "chiropractor", "comedian", "composer", "dentist"),
    *("dietitian", "dj", "filmmaker", "interior_designer", "journalist", "model", "nurse"),
    *("painter", "paralegal", "pastor", "personal_trainer", "photographer", "physician", "poet"),
    *("professor", "psychologist", "rapper", "software_engineer", "surgeon", "teacher"),
    "yoga_teacher",
)


class BiasInBios:
    def read(self, files: Mapping[str, Path], settings: BiosSettings) -> Rows:
        gender = ("gender", ("male", "female"))
        return read_splits(files, "hard_text", ("profession", PROFESSIONS), gender)
