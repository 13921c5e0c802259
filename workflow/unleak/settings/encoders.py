"""Settings of encoders and their tokenizers."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationInfo, model_validator

from unleak.settings.base import AddedLater, Count, Fraction, Integer, Settings, origin_of
from unleak.settings.fingerprint import CountsAs, SupersededBy
from unleak.settings.scope import ScopedComponent
from unleak.settings.tasks import Content
from unleak.settings.training import TrainingSettings
from unleak.settings.user_code import UserComponent
from unleak.store.checksums import checksum
from unleak.store.paths import SENTENCE_MODULES

_MAX_LENGTH = 128


def _require_hub_name(name: str) -> str:
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII):
        raise ValueError(
            f'"{name}" is not a Hugging Face name, such as "google-bert/bert-base-uncased".'
        )
    return name


HubName = Annotated[str, AfterValidator(_require_hub_name)]
Pooling = Annotated[Literal["mean", "cls", "model"] | None, CountsAs(None, "mean")]
"""How tokens become one vector. None is the mean, but refuses a model that has modules of its
own."""


class Pretrained(Settings):
    """A repository on the Hugging Face Hub, or a folder."""

    model: HubName
    revision: str
    folder: Annotated[str | None, SupersededBy("revision")] = None
    """Where a local model lies. Its revision is the checksum of its files."""

    @property
    def name(self) -> str:
        return self.model.rpartition("/")[2]


class TokenizerSettings(Settings):
    """Either a pretrained tokenizer, or the size of a WordPiece vocabulary to learn."""

    pretrained: Pretrained | None = None
    vocabulary_size: Count | None = None
    max_length: Count | None
    """The most tokens of a text. None stands for a sentence-transformers model's own limit."""


class FeatureSettings(Settings):
    """What a table or an image has in place of a tokenizer."""

    pretrained: ClassVar[None] = None

    standardize: bool


class EncoderSettings(ScopedComponent):
    reads: ClassVar[tuple[Content, ...]] = ("text",)

    width: Annotated[Count | None, AddedLater(old=None)] = None
    """Width of the embedding, set by a linear layer on top. By default it is the encoder's own."""
    head_layers: tuple[Count, ...] = ()
    """Widths of the hidden layers between the embedding and the label."""
    dropout: Fraction = 0.1
    """Dropout rate of the layers that are trained anew. A pretrained model keeps its own inside."""
    training: TrainingSettings = Field(default=TrainingSettings(), exclude=True)
    """[Training settings](#training) that override the study's for this encoder."""

    @property
    @abstractmethod
    def tokenization(self) -> TokenizerSettings | FeatureSettings: ...

    @property
    def pretrained(self) -> Pretrained | None:
        """The weights that it starts from."""
        return None

    @property
    def own_width(self) -> int | None:
        """The width of the encoder's output, where the settings alone decide it."""
        return None

    @property
    def has_modules(self) -> bool:
        """Whether it follows those of a sentence-transformers model."""
        return False

    @property
    def training_defaults(self) -> dict[str, float]:
        return {}


class AnyTokenizerSettings(EncoderSettings):
    """Settings of an encoder that is not tied to one tokenizer."""

    tokenizer: HubName | None = None
    """A Hugging Face tokenizer. Without one, a vocabulary is learned from the training rows."""
    revision: str = "main"
    """The branch, tag or commit of the pretrained tokenizer or model."""
    vocabulary_size: Integer = Field(default=8000, ge=100)
    """Number of word pieces to learn from the training rows."""
    max_length: Integer = Field(default=_MAX_LENGTH, ge=4)
    """The most tokens of a text. Longer texts are cut and counted."""

    @property
    def tokenization(self) -> TokenizerSettings:
        if self.tokenizer is None:
            return TokenizerSettings(
                vocabulary_size=self.vocabulary_size, max_length=self.max_length
            )
        pretrained = Pretrained(model=self.tokenizer, revision=self.revision)
        return TokenizerSettings(pretrained=pretrained, max_length=self.max_length)


class GruSettings(AnyTokenizerSettings):
    token_width: Count = 64
    """Width of each word piece's vector."""
    hidden_width: Count = 128
    """Width of the state in each direction. The embedding is twice as wide."""
    layers: Count = 2
    """Number of stacked GRU layers."""
    pooling: Literal["last", "mean"] = "last"
    """The embedding is each direction's last state, or the mean of all states."""
    head_layers: tuple[Count, ...] = (128,)
    dropout: Fraction = 0.2

    @property
    def own_width(self) -> int:
        return 2 * self.hidden_width


class UserEncoderSettings(UserComponent, AnyTokenizerSettings):
    model: HubName | None = None
    """Pretrained weights to fetch for it. Their tokenizer is the default one."""

    @property
    def pretrained(self) -> Pretrained | None:
        return Pretrained(model=self.model, revision=self.revision) if self.model else None

    @property
    def tokenization(self) -> TokenizerSettings:
        if self.pretrained is None or self.tokenizer is not None:
            return super().tokenization
        return TokenizerSettings(pretrained=self.pretrained, max_length=self.max_length)


class TransformerSettings(EncoderSettings):
    model: HubName
    """A Hugging Face name, or a folder: an absolute path, or one that starts with . or ~."""
    revision: str = "main"
    """The branch, tag or commit of the pretrained tokenizer or model."""
    folder: Annotated[str | None, SupersededBy("revision")] = None
    """Where a local model lies. It is set for you when `model` is a folder."""
    pooling: Pooling = None
    """The embedding is the mean of all states, the first token's state, or what a
    sentence-transformers `model` defines. The default is `model` for those, and else `mean`."""
    frozen: bool = False
    """Keep the pretrained weights as they are, and encode each text once for all models."""
    top_layers: tuple[Count, ...] = ()
    """Widths of trained layers above the pooled output. The default is 256 and 128 if `frozen`."""
    max_length: Integer | None = Field(default=_MAX_LENGTH, ge=4)
    """The most tokens of a text. With `pooling: model`, the default is the model's own limit."""

    @property
    def own_width(self) -> int | None:
        return self.top_layers[-1] if self.top_layers else None

    @property
    def is_fixed(self) -> bool:
        """Whether training leaves its embedding as it is."""
        return self.frozen and not (self.top_layers or self.width)

    @property
    def has_modules(self) -> bool:
        return self.pooling == "model"

    @property
    def pretrained(self) -> Pretrained:
        return Pretrained(model=self.model, revision=self.revision, folder=self.folder)

    @property
    def tokenization(self) -> TokenizerSettings:
        return TokenizerSettings(pretrained=self.pretrained, max_length=self.max_length)

    @property
    def training_defaults(self) -> dict[str, float]:
        return {"steps": 10_000, "learning_rate": 1e-3 if self.frozen else 1e-5}

    @property
    def slug(self) -> str:
        return self.pretrained.name + ("-frozen" if self.frozen else "")

    @model_validator(mode="before")
    @classmethod
    def _default_top_layers(cls, given: Any) -> Any:
        if isinstance(given, dict) and _is_true(given.get("frozen")):
            return {"top_layers": (256, 128), **given}
        return given

    # Pydantic runs this after `_read_folder`, which stands below it.
    @model_validator(mode="before")
    @classmethod
    def _default_to_own_modules(cls, given: Any, info: ValidationInfo) -> Any:
        """Planning asks no hub, so it knows such a model by its folder or its owner alone."""
        if not isinstance(given, dict) or origin_of(info).is_stored:
            return given
        is_known = str(given.get("model")).startswith("sentence-transformers/") or (
            given.get("folder") and Path(str(given["folder"]), SENTENCE_MODULES).is_file()
        )
        if is_known and given.get("pooling") is None:
            given = given | {"pooling": "model"}
        if given.get("max_length") is None:
            return given | {"max_length": None if given.get("pooling") == "model" else _MAX_LENGTH}
        return given

    @model_validator(mode="before")
    @classmethod
    def _read_folder(cls, given: Any, info: ValidationInfo) -> Any:
        model = given.get("model") if isinstance(given, dict) else None
        if not (isinstance(model, str) and (model.startswith((".", "~")) or Path(model).anchor)):
            return given
        folder = origin_of(info).resolve(Path(model))
        if not (folder / "config.json").is_file():
            raise ValueError(f"{folder} is no model's folder: it has no config.json.")
        return given | {"model": "local", "revision": checksum(folder), "folder": str(folder)}


class FeatureEncoderSettings(EncoderSettings):
    standardize: bool = True
    """Give each numeric column or colour channel a mean of 0 and a spread of 1."""
    dropout: Fraction = 0

    @property
    def tokenization(self) -> FeatureSettings:
        return FeatureSettings(standardize=self.standardize)

    @property
    def training_defaults(self) -> dict[str, float]:
        return {"steps": 10_000, "learning_rate": 1e-3, "warmup_steps": 0}


class MlpSettings(FeatureEncoderSettings):
    reads = ("table", "image")

    layers: tuple[Count, ...] = (64,)
    """Widths of the layers, up to the embedding. With none, the features are the embedding."""
    head_layers: tuple[Count, ...] = (64, 64)

    @property
    def own_width(self) -> int | None:
        return self.layers[-1] if self.layers else None


class ResNetSettings(FeatureEncoderSettings):
    reads = ("image",)

    widths: tuple[Count, ...] = Field(default=(64, 128, 256, 512), min_length=1)
    """Channels of each stage, which has two blocks. The last is the embedding's width."""
    augment: bool = True
    """In training, shift each image by up to 4 pixels, and mirror half of them."""
    head_layers: tuple[Count, ...] = (256, 128)

    @property
    def own_width(self) -> int:
        return self.widths[-1]


def _is_true(value: object) -> bool:
    """As pydantic reads it: values from `--config` are text."""
    try:
        return TypeAdapter(bool).validate_python(value)
    except ValueError:
        return False
