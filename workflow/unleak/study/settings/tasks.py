"""Settings of tasks: a data set, what to predict in it, and what to hide."""

from abc import abstractmethod
from typing import Literal, Self

from pydantic import model_validator

from unleak.study.settings.base import Component, Count, Fraction, Positive, Seed, Settings

SPLITS = ("train", "aux", "validation", "test")


class Source(Settings):
    """One file of a data set. A mirror holds it as `<dataset>/<file>`."""

    dataset: str
    file: str
    sha256: str


class SplitSettings(Settings):
    """Shares of the rows, before balancing. `train` gets the rest."""

    aux: Fraction = 0.15
    validation: Positive = 0.15
    test: Positive = 0.2
    seed: Seed = 0

    @property
    def shares(self) -> dict[str, float]:
        held_out = {"aux": self.aux, "validation": self.validation, "test": self.test}
        return {"train": 1 - sum(held_out.values()), **held_out}

    @model_validator(mode="after")
    def _leave_rows_to_train_on(self) -> Self:
        if self.shares["train"] < 1e-9:
            raise ValueError("aux, validation and test must add up to less than 1.")
        return self


class TaskSettings(Component):
    splits: SplitSettings = SplitSettings()
    balance: bool = True
    """Cut the label × attribute cells of each split to the size of its smallest."""
    max_rows: Count | None = None
    """Keep a seeded sample of at most this many rows."""

    @property
    @abstractmethod
    def sources(self) -> tuple[Source, ...]: ...

    @property
    def slug(self) -> str:
        """The readable part of folder names."""
        return self.kind


class SotuSettings(TaskSettings):
    label: Literal["person", "era"] = "person"
    attribute: Literal["era", "party"] = "era"

    @property
    def sources(self) -> tuple[Source, ...]:
        checksum = "c1c909c1e7983f69b9b054c9da68f74c2c398126d3c129b9cc34c56795e18ef3"
        return (Source(dataset="sotu", file="addresses.jsonl", sha256=checksum),)

    @property
    def slug(self) -> str:
        return f"{self.label}-{self.attribute}"

    @model_validator(mode="after")
    def _hide_something_else(self) -> Self:
        if self.label == self.attribute:
            raise ValueError('label and attribute are both "era". Did you mean attribute "party"?')
        return self
