"""The two files that a user writes: the study and config.yaml."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, field_validator

from unleak.study.paths import STORE
from unleak.study.registry import Encoder, Regularizer, Task
from unleak.study.settings.base import Component, Fraction, Seeds, Settings, Weights, as_list
from unleak.study.settings.encoders import EncoderSettings
from unleak.study.settings.probes import ProbeSettings
from unleak.study.settings.training import TrainingSettings

C = TypeVar("C", bound=Component)
Device = Literal["auto", "cpu", "cuda"]


def _require_distinct_names(entries: tuple[C, ...]) -> tuple[C, ...]:
    for name, count in Counter(entry.name for entry in entries).items():
        if not name.strip():
            raise ValueError("a name cannot be empty.")
        if count > 1:
            raise ValueError(f'"{name}" is listed {count} times. Give each a name and a kind.')
    return entries


_LIST = BeforeValidator(as_list)
_DISTINCT = AfterValidator(_require_distinct_names)


class Study(Settings):
    name: str
    tasks: Annotated[tuple[Task, ...], _LIST, _DISTINCT]
    encoders: Annotated[tuple[Encoder, ...], _LIST, _DISTINCT]
    regularizers: Annotated[tuple[Regularizer, ...], _LIST, _DISTINCT]
    weights: Weights = (0.001, 0.01, 0.1, 1, 10)
    seeds: Seeds = (0,)
    training: TrainingSettings = TrainingSettings()
    probes: ProbeSettings = ProbeSettings()
    max_accuracy_loss: Fraction = 0.05
    """How far under `none`'s validation accuracy the best λ may fall."""

    @field_validator("name")
    @classmethod
    def _require_folder_name(cls, name: str) -> str:
        if name.lower() == STORE.name or not re.fullmatch(r"[^./\\{}][^/\\{}]*", name):
            raise ValueError(
                f'"{name}" cannot name a study\'s folder. Set a name other than "{STORE}", '
                "with no slash, brace or leading dot."
            )
        return name

    def training_of(self, encoder: EncoderSettings) -> TrainingSettings:
        """The encoder's defaults, under the study's settings, under the encoder's own."""
        training = TrainingSettings.model_validate(
            encoder.training_defaults
            | self.training.model_dump(exclude_unset=True)
            | encoder.training.model_dump(exclude_unset=True)
        )
        training.check()
        return training


class Config(Settings):
    """config.yaml, under the words after `--config`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    study: str = "demo"
    results: Path = Path("results")
    mirror: Path | None = None
    device: Device = "auto"
    tasks: Annotated[tuple[Any, ...], _LIST] | None = None
    encoders: Annotated[tuple[Any, ...], _LIST] | None = None
    regularizers: Annotated[tuple[Any, ...], _LIST] | None = None
    weights: Weights | None = None
    seeds: Seeds | None = None

    @field_validator(
        "mirror", "tasks", "encoders", "regularizers", "weights", "seeds", mode="before"
    )
    @classmethod
    def _read_null(cls, value: object) -> object:
        return None if value == "null" else value

    @field_validator("results", "mirror", mode="before")
    @classmethod
    def _read_path(cls, value: object) -> object:
        # `--config results=2026` arrives as a number.
        if isinstance(value, str | int) and value != "null":
            return Path(str(value)).expanduser()
        return value

    @field_validator("results")
    @classmethod
    def _refuse_braces(cls, folder: Path) -> Path:
        if set(str(folder)) & set("{}"):
            raise ValueError(
                "Snakemake reads braces in a path as wildcards. Choose another folder, or pass "
                "this one as --directory with results=."
            )
        return folder

    @field_validator("mirror")
    @classmethod
    def _require_folder(cls, folder: Path | None) -> Path | None:
        if folder is not None and not folder.is_dir():
            raise ValueError(f"{folder} is not a folder.")
        return folder
