"""A study file: what to train, and how to judge it."""

import re
from collections import Counter
from itertools import product
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from unleak.errors import InputError
from unleak.settings.base import (
    Component,
    Fraction,
    Integer,
    Number,
    Seeds,
    Settings,
    Weights,
    as_list,
)
from unleak.settings.encoders import EncoderSettings, TransformerSettings
from unleak.settings.probes import ProbeSettings
from unleak.settings.registry import Encoder, Regularizer, Task
from unleak.settings.regularizers import RegularizerSettings
from unleak.settings.tasks import TaskSettings
from unleak.settings.training import EVEN_SNAPSHOTS, TrainingSettings
from unleak.store.paths import PATH_VARIABLE, STORE

C = TypeVar("C", bound=Component)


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
    """The name of the study's folder under `results`. By default it is the file's name."""
    tasks: Annotated[tuple[Task, ...], _LIST, _DISTINCT]
    """The tasks: each is a data set, a label to predict and an attribute to hide."""
    encoders: Annotated[tuple[Encoder, ...], _LIST, _DISTINCT]
    """The networks that make embeddings. Each runs on every task, unless its `tasks` names some."""
    regularizers: Annotated[tuple[Regularizer, ...], _LIST, _DISTINCT]
    """The methods that hide the attribute. Each runs on every encoder."""
    weights: Weights = (0.001, 0.01, 0.1, 1, 10)
    """Values of the penalty's weight λ, for methods that have no `weights` of their own."""
    seeds: Seeds = (0,)
    """One model is trained for each seed, which decides its first weights, batches and dropout."""
    training: TrainingSettings = TrainingSettings()
    """The [training settings](#training) of every model. An encoder's own override them."""
    steps: Integer | None = Field(default=None, ge=EVEN_SNAPSHOTS)
    """Training steps of every model, whatever `training` says. The warm-up keeps its share."""
    probes: ProbeSettings = ProbeSettings()
    """The [settings of the audit](#probes)."""
    max_accuracy_loss: Fraction = 0.05
    """The most balanced accuracy on validation rows that a method's best λ may cost."""
    max_leakage: Number | None = Field(default=None, gt=0, le=1)
    """The most leakage that the recommended model may have. By default the verdict's limits
    hold."""
    certify: bool = False
    """Recommend only a model with `codes`, whose audit bounds what any probe at all can learn."""

    @field_validator("name")
    @classmethod
    def _require_folder_name(cls, name: str) -> str:
        if name.lower() in ("", STORE.name) or re.search(rf"^\.|[/\\{{}}]|{PATH_VARIABLE}", name):
            raise ValueError(
                f'"{name}" cannot name a study\'s folder. Set a name other than "{STORE}", '
                "with no slash, brace, leading dot or <word>."
            )
        return name

    @model_validator(mode="after")
    def _require_codes_to_certify(self) -> Self:
        entries = (each for task in self.tasks for each in self.regularizers_of(task))
        if self.certify and not any(entry.codes for entry in entries):
            raise ValueError("certify needs a regularizer with codes, such as codes: 4.")
        return self

    @model_validator(mode="after")
    def _leave_something_to_train(self) -> Self:
        for task in self.tasks:
            for listed, method in product(self.encoders_of(task), self.regularizers_of(task)):
                if method.is_baseline or method.is_eraser or not getattr(listed, "frozen", False):
                    continue
                encoder = listed.changed(method.encoder)
                if isinstance(encoder, TransformerSettings) and encoder.is_fixed:
                    raise ValueError(
                        f'top_layers is empty, so "{method.name}" could not change the embedding '
                        f'of the frozen "{listed.name}". Give it a width, such as [128].'
                    )
        return self

    def probes_of(self, task: TaskSettings) -> ProbeSettings:
        """The task's defaults, under the study's settings."""
        given = self.probes.model_dump(exclude_unset=True)
        return ProbeSettings.model_validate(task.probe_defaults | given)

    def encoders_of(self, task: TaskSettings) -> list[EncoderSettings]:
        return [chosen for encoder in self.encoders if (chosen := encoder.on(task.name))]

    def regularizers_of(self, task: TaskSettings) -> list[RegularizerSettings]:
        return [chosen for method in self.regularizers if (chosen := method.on(task.name))]

    def training_of(
        self, encoder: EncoderSettings, method: RegularizerSettings
    ) -> TrainingSettings:
        """The defaults of both, under the study's settings, under the encoder's own."""
        training = TrainingSettings.model_validate(
            encoder.training_defaults
            | method.training_defaults
            | self.training.model_dump(exclude_unset=True)
            | encoder.training.model_dump(exclude_unset=True)
        )
        training.check()
        if method.own_rows and method.own_rows < (least := 2 * training.min_rows_per_value):
            raise InputError(
                f"rows is {method.own_rows}, but two attribute values need {least}. Raise it, or "
                "lower training.min_rows_per_value."
            )
        if self.steps:
            warmup = training.warmup_steps * self.steps // training.steps
            return training.model_copy(update={"steps": self.steps, "warmup_steps": warmup})
        return training
