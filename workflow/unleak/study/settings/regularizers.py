"""Settings of regularisers."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from unleak.study.settings.base import (
    Component,
    Count,
    Number,
    Positive,
    Weights,
)
from unleak.study.settings.user_code import UserComponent


class RegularizerSettings(Component):
    has_weight: ClassVar[bool] = True

    weights: Weights | None = Field(default=None, exclude=True)
    """Its own λ values, in place of the study's."""


class NoRegularizerSettings(RegularizerSettings):
    has_weight: ClassVar[bool] = False

    @model_validator(mode="after")
    def _refuse_weights(self) -> Self:
        if self.weights is not None:
            raise ValueError(f'"{self.kind}" has no λ. Remove its weights.')
        return self


class MeasureSettings(RegularizerSettings):
    within_label: bool = False
    """Compare the attribute values inside each label, so that the penalty spares the task."""


class KernelSettings(MeasureSettings):
    bandwidth: Positive | None = None
    """h. By default the median distance between the rows compared."""


class MmdSettings(KernelSettings):
    kernel: Literal["gaussian", "laplacian"] = "gaussian"


class SinkhornSettings(MeasureSettings):
    epsilon: Positive = 0.05
    scaling: Number = Field(default=0.5, gt=0, lt=1)
    """Ratio of two successive ε while annealing. Nearer 1 is slower and more exact."""


class AdversarySettings(RegularizerSettings):
    inner_steps: Count = 3
    """Algorithm 2's `Unroll`."""
    layers: tuple[Count, ...] = (128, 128)
    """Widths of the hidden layers of its networks."""
    learning_rate: Positive | None = None
    """Of its networks. By default the encoder's."""


class RenyiSettings(AdversarySettings):
    alpha: Number = Field(default=1.5, gt=1)


class UserRegularizerSettings(UserComponent, MeasureSettings, AdversarySettings):
    """Of either sort, as planning does not run the file to find out which it is."""
