"""Settings of regularisers."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from unleak.settings.base import (
    AddedLater,
    Count,
    Fraction,
    Integer,
    NonNegative,
    Number,
    Positive,
    Weights,
    explained,
)
from unleak.settings.scope import ScopedComponent
from unleak.settings.training import TrainingSettings
from unleak.settings.user_code import UserComponent

MOST_CODES = 1024

Sweep = Annotated[
    dict[str, Annotated[tuple[Number, ...], Field(min_length=1)]],
    Field(min_length=2, max_length=2),
]
"""Two settings, and the values of each."""


class RegularizerSettings(ScopedComponent):
    # A method's traits. Code is named by import string, so that planning imports none of it.
    objective: ClassVar[str] = "unleak.training.objectives:Objective"
    """What the training loop minimises."""
    classifier: ClassVar[str | None] = None
    """Builds the model around an encoder, for a method that changes its shape."""
    is_penalty: ClassVar[bool] = True
    """Whether it can stand alone, in a user's own training loop."""
    is_baseline: ClassVar[bool] = False
    is_eraser: ClassVar[bool] = False
    """Whether it is fitted on the embeddings of the finished `none` model."""
    needs_guide: ClassVar[bool] = False
    step_cost: ClassVar[float] = 1
    """The rough number of plain steps that one of its steps takes."""
    vectors_per_row: ClassVar[int] = 1
    """The number of vectors that a snapshot stores for each row."""
    fixed_weight: ClassVar[float | None] = None
    """What stands for λ in a method that has no single one."""
    training_defaults: ClassVar[dict[str, Any]] = {}

    weights: Weights | None = Field(default=None, exclude=True)
    """This method's own values of λ, in place of the study's."""
    sweeps: tuple[Sweep, ...] = Field(default=(), exclude=True)
    """Pairs of settings with their values. The entry then stands for every combination."""
    encoder: dict[str, Any] = Field(default={}, exclude=True)
    """Settings of the encoder that differ for this entry, such as its `width`."""
    ramp: Annotated[Fraction, AddedLater(old=0.0)] = 0
    """The share of the steps, at the start, over which λ rises from 0."""
    codes: Annotated[
        Annotated[Integer, Field(ge=2, le=MOST_CODES)] | None, AddedLater(old=None)
    ] = None
    """Round the finished model's embedding to at most this many values, so that the audit can bound
    what any probe learns. It should be at least the number of labels."""
    rung: Count | None = Field(default=None, exclude=True)
    """The model's place on a ladder, from 1 for the richest embedding. The richest that is cleared
    together with all poorer ones is recommended."""

    @property
    def own_width(self) -> int | None:
        """The width of the embedding, if the method sets it in place of the encoder."""
        return None

    @property
    def ablation(self) -> tuple[bool, str] | None:
        """Which variant in the tables of Sarhan et al. it is."""
        return None

    @property
    def own_rows(self) -> int | None:
        """The size of its penalty's batch, if that is drawn apart from the task's."""
        return None

    def batches(self, training: TrainingSettings) -> TrainingSettings:
        """Give the settings by which the batches that its penalty sees are drawn."""
        return training.model_copy(update={"batch_size": self.own_rows or training.batch_size})

    def variants(self) -> Iterator[tuple[Self, dict[str, float]]]:
        """Give the settings at each point of the sweeps, and that point."""
        if not self.sweeps:
            yield self, {}
        for sweep in self.sweeps:
            for values in product(*map(dict.fromkeys, sweep.values())):
                point = dict(zip(sweep, values, strict=True))
                with explained("sweeps"):
                    variant = self.changed(point | {"sweeps": ()})
                yield variant, point

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weights is not None and self.fixed_weight is not None:
            raise ValueError(f'"{self.kind}" has no λ. Remove its weights.')
        if self.ramp and self.fixed_weight is not None:
            raise ValueError(f'"{self.kind}" has no λ. Remove its ramp.')
        if any("weights" in sweep for sweep in self.sweeps):
            raise ValueError("λ is swept already, by weights. Sweep other settings.")
        list(self.variants())
        return self


class NoRegularizerSettings(RegularizerSettings):
    is_baseline = True
    fixed_weight = 0.0


class ReweightingSettings(RegularizerSettings):
    objective = "unleak.training.objectives:ReweightedObjective"
    is_penalty = False
    fixed_weight = 1.0


class EraserSettings(RegularizerSettings):
    """Settings of a method that changes the embeddings of the finished `none` model."""

    classifier = "unleak.encoders.classifier:erased_classifier"
    is_penalty = False
    is_eraser = True
    fixed_weight = 1.0

    head_steps: Integer = Field(default=500, ge=5)
    """Number of updates of the head, which learns the label again from the erased embeddings."""


class InlpSettings(EraserSettings):
    rounds: Count = 8
    """The most rounds. Each removes the directions that one linear classifier reads."""


class BalancedSettings(RegularizerSettings):
    """Settings of balanced codes, which are fitted on the embeddings of the finished `none`
    model."""

    is_penalty = False
    is_eraser = True
    fixed_weight = 1.0

    codes: Annotated[Integer, Field(ge=2, le=MOST_CODES)] = 32
    """The most values that the embedding takes. More keep more of it, and need more rows."""
    whiten: Annotated[bool | None, AddedLater(old=False)] = None
    """Whether all directions count alike, however little they vary. By default they do in a trained
    embedding, whose variance is nearly all the label's, and not in the input itself."""


class MeasureSettings(RegularizerSettings):
    within_label: bool = False
    """Compare the attribute values inside each label, so that the penalty spares the task."""
    rows: Annotated[Count | None, AddedLater(old=None)] = None
    """Training rows that the measure sees in each step, drawn apart from the task's batch. More
    give it less sampling noise. By default it sees that batch."""

    @property
    def own_rows(self) -> int | None:
        return self.rows


class KernelSettings(MeasureSettings):
    bandwidth: Positive | None = None
    """The kernel's bandwidth h. By default it is the median distance between the rows compared."""


class MmdSettings(KernelSettings):
    kernel: Literal["gaussian", "laplacian"] = "gaussian"
    """The kernel of a distance d: exp(−d² / 2h²) if Gaussian, and exp(−d / h) if Laplacian."""


class WhitenedMmdSettings(MeasureSettings):
    # Its leak is seldom linear, so the quick probe would rank its steps by chance.
    training_defaults: ClassVar[dict[str, Any]] = {"selection": "latest", "cooldown": 0.5}

    within_label: bool = True
    ramp: Annotated[Fraction, AddedLater(old=0.0)] = 0.5
    bandwidths: tuple[Positive, ...] = Field(default=(0.05, 0.2, 0.6), min_length=1)
    """Each kernel's 2h², as a share of the mean squared distance between whitened rows."""
    compactness: Number = Field(default=0.04, ge=0)
    """Reward for the mean kernel between all rows, which rounds off detail that MMD cannot see."""


class GuidedSettings(WhitenedMmdSettings):
    objective = "unleak.training.guided:GuidedObjective"
    needs_guide = True
    step_cost = 2
    # An earlier step may be more accurate only because λ had not yet risen.
    training_defaults: ClassVar[dict[str, Any]] = {"selection": "last", "cooldown": 0.5}

    bandwidths: tuple[Positive, ...] = Field(default=(0.2, 0.6, 2), min_length=1)
    linear: NonNegative = 1
    """Weight of the linear kernel, which compares means, beside the Gaussian ones."""
    reconstruction: NonNegative = 0
    """Weight of a linear decoder's error in rebuilding the input. More keeps a richer embedding."""

    @model_validator(mode="after")
    def _refuse_own_rows(self) -> Self:
        if self.rows:
            raise ValueError("guided sees the task's batch. Remove rows, and raise batch_size.")
        return self


class SinkhornSettings(MeasureSettings):
    epsilon: Positive = 0.05
    """Strength ε of Sinkhorn's entropic smoothing. A smaller one is more exact, and slower."""
    scaling: Number = Field(default=0.5, gt=0, lt=1)
    """Ratio of two successive ε while annealing. One nearer to 1 is more exact, and slower."""


class ReversalSettings(RegularizerSettings):
    objective = "unleak.training.objectives:ReversalObjective"

    layers: tuple[Count, ...] = (128, 128)
    """Widths of the hidden layers of the method's own networks, such as the adversary."""
    learning_rate: Positive | None = None
    """Learning rate of the method's own networks. By default it is the encoder's."""


class AdversarySettings(ReversalSettings):
    objective = "unleak.training.objectives:NestedObjective"
    step_cost = 2.5

    inner_steps: Count = 3
    """Updates of the method's own networks before each step of the encoder (`Unroll` in Colombo et
    al.)."""


class RenyiSettings(AdversarySettings):
    alpha: Number = Field(default=1.5, gt=1)
    """Order of the Rényi divergence. It must be over 1."""


class OrthogonalSettings(RegularizerSettings):
    """The defaults are those of Sarhan et al. (2020) for Adult."""

    objective = "unleak.training.orthogonal:OrthogonalObjective"
    classifier = "unleak.encoders.classifier:gaussian_classifier"
    is_penalty = False
    vectors_per_row = 2
    fixed_weight = 1.0

    width: Integer = Field(default=2, ge=2)
    """Width of the target code, which is the embedding, and of the sensitive code."""
    branch_width: Count = 64
    """Width of the hidden layer that leads to each code."""
    linear: Annotated[bool, AddedLater(old=False)] = False
    """Whether the branches and the label's discriminator are linear, which suits very few rows."""
    initial_std: Positive = 1
    """The rough standard deviation of each code's noise before training."""
    layers: tuple[Count, ...] = (64, 64)
    """Hidden widths of each discriminator. They replace the encoder's `head_layers`."""
    entropy_weight: NonNegative = 0.55
    """First weight λ_E of the entropy term, which hides the attribute in the target code."""
    entropy_growth: Positive = 1.66
    """Factor γ_E by which `entropy_weight` grows in `growth_epochs`."""
    prior_weight: NonNegative = 0.037
    """First weight λ_OD of the priors. Lower it if a run collapses: they can silence an encoder
    before it learns."""
    prior_growth: Positive = 0.8
    """Factor γ_OD by which `prior_weight` grows in `growth_epochs`."""
    growth_epochs: Positive = 30
    """Number of epochs in which each weight is multiplied by its growth factor."""
    entropy: bool = True
    """Whether the loss has the entropy term L_E."""
    priors: Literal["orthogonal", "same", "none"] = "orthogonal"
    """The two codes' priors have `orthogonal` means or the `same` mean. `none` drops both terms."""
    learning_rate: Positive | None = None
    """Learning rate of the discriminators. By default it is the encoder's."""
    weight_decay: NonNegative | None = None
    """Weight decay of the discriminators. By default it is the encoder's."""

    @property
    def own_width(self) -> int:
        return self.width

    @property
    def ablation(self) -> tuple[bool, str]:
        return self.entropy, self.priors


class UserRegularizerSettings(UserComponent, MeasureSettings, AdversarySettings):
    """Settings of a user's penalty of either sort, as planning does not run the file to find out
    which."""


class UserEraserSettings(UserComponent, EraserSettings):
    """Settings of a user's class that has `fit` and `transform`."""
