"""Settings of the tasks on tables and images, which are those of Sarhan et al. (2020)."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from unleak.settings.base import AddedLater, Fraction, LocalPath, Positive
from unleak.settings.tasks import (
    YALE_URL,
    PublishedTaskSettings,
    Source,
    SplitSettings,
    supplied,
)

_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_TORONTO = "https://www.cs.toronto.edu/~kriz"


def _source(dataset: str, folder: str, file: str, sha256: str) -> Source:
    return Source(dataset=dataset, file=file, url=f"{folder}/{file}", sha256=sha256)


class FeatureTaskSettings(PublishedTaskSettings):
    discriminator: ClassVar[tuple[int, ...]]
    """Hidden layers of the paper's discriminators, and so of its probe."""
    replication: ClassVar[dict[str, Any]] = {}

    balance: bool = False

    @property
    def probe_defaults(self) -> dict[str, Any]:
        return {"width": self.discriminator, "dropout": 0, "replication": self.replication}


class CarvedSplitSettings(SplitSettings):
    """Shares of the official training rows."""

    aux: Fraction = 0.1
    validation: Positive = 0.1

    @model_validator(mode="after")
    def _refuse_a_test_share(self) -> Self:
        self.require_defaults("test")
        return self


class AdultSettings(FeatureTaskSettings):
    content = "table"
    discriminator = (64, 64)
    originals = (
        _source(
            "adult",
            f"{_UCI}/adult",
            "adult.data",
            "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
        ),
        _source(
            "adult",
            f"{_UCI}/adult",
            "adult.test",
            "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
        ),
    )

    splits: CarvedSplitSettings = CarvedSplitSettings()
    other_label: Annotated[Literal["employer"] | None, AddedLater(old=None)] = None
    """A harmless second label, to see what else the embedding keeps."""


class GermanSplitSettings(SplitSettings):
    aux: Fraction = 0.1
    # One split of 1,000 rows would say more of that split than of a method.
    each_seed: Annotated[bool, AddedLater(old=False)] = True


class GermanSettings(FeatureTaskSettings):
    content = "table"
    discriminator = (64, 64)
    originals = (
        _source(
            "german",
            f"{_UCI}/statlog/german",
            "german.data",
            "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
        ),
    )

    splits: GermanSplitSettings = GermanSplitSettings()


class CifarSettings(FeatureTaskSettings):
    content = "image"
    image_shape = (3, 32, 32)
    discriminator = (256, 128)
    replication: ClassVar[dict[str, Any]] = {"predictor_layers": discriminator}

    splits: CarvedSplitSettings = CarvedSplitSettings()


class Cifar10Settings(CifarSettings):
    originals = (
        _source(
            "cifar10",
            _TORONTO,
            "cifar-10-binary.tar.gz",
            "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
        ),
    )


class Cifar100Settings(CifarSettings):
    originals = (
        _source(
            "cifar100",
            _TORONTO,
            "cifar-100-binary.tar.gz",
            "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
        ),
    )


SPLIT_FILE = "split.csv"
_YALE_ZIP = "CroppedYale.zip"


class YaleSettings(FeatureTaskSettings):
    content = "image"
    image_shape = (1, 24, 21)
    discriminator = (100, 100)
    replication: ClassVar[dict[str, Any]] = {"scored_on": "held-out"}
    originals = (
        Source(
            dataset="yaleb",
            file=_YALE_ZIP,
            url=YALE_URL,
        ),
    )

    file: str = Field(default=_YALE_ZIP, exclude=True, pattern=r"^\w[\w. -]*$")
    """The name of a repacked archive in the mirror."""
    split_file: LocalPath | None = Field(default=None, exclude=True)
    """A table with the columns `file` and `split`: train or test."""

    @property
    def sources(self) -> tuple[Source, ...]:
        (archive,) = super().sources
        if self.file != _YALE_ZIP:
            archive = Source(
                dataset=self.kind, file=self.file, sha256=archive.sha256, supplied=True
            )
        if self.split_file is None:
            return (archive,)
        return archive, supplied(self.kind, SPLIT_FILE, self.split_file)

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.splits.require_defaults("aux", "validation", "test")
        if self.file != _YALE_ZIP and not self.sha256:
            raise ValueError(f"{self.file} stands in for {_YALE_ZIP}, so give its sha256 too.")
        return self
