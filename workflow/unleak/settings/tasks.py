"""Settings of tasks: a data set, what to predict in it, and what to hide."""

import re
from abc import abstractmethod
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from unleak.errors import InputError, unknown
from unleak.settings.base import (
    AddedLater,
    Component,
    Count,
    Fraction,
    LocalPath,
    Positive,
    Seed,
    Settings,
    origin_of,
)
from unleak.settings.fingerprint import CountsAs, SupersededBy
from unleak.settings.user_code import USER_KIND, UserComponent
from unleak.store.checksums import checksum, files_in
from unleak.store.paths import OTHER_LABEL, PATH_VARIABLE

SPLITS = ("train", "aux", "validation", "test")
Content = Literal["text", "table", "image"]
LADDER_SHARES = {"aux": 0.1, "validation": 0.1, "test": 0.4}
"""The splits' shares of the rows of a ladder. Its test rows both choose and give the verdict, so it
needs few validation rows. Of 2,000 people, 800 are then scored, which the pooled check takes."""
_OWN_KINDS = ("table", USER_KIND)
_UNLESS_VERIFIED = SupersededBy("sha256")
# With no known checksum, this file's identity is its first address.
_DEAD_YALE_URL = "http://vision.ucsd.edu/extyaleb/CroppedYaleBZip/CroppedYale.zip"
YALE_URL = f"https://web.archive.org/web/20220127084451id_/{_DEAD_YALE_URL}"


class Source(Settings):
    """One file or folder of a data set. A mirror holds it as `<dataset>/<file>`."""

    dataset: str
    file: str
    sha256: str | None = None
    url: Annotated[str | None, _UNLESS_VERIFIED, CountsAs(YALE_URL, _DEAD_YALE_URL)] = None
    megabytes: Annotated[float | None, _UNLESS_VERIFIED] = None
    """The file's published size, which tells a stand-in from an original that has no known
    checksum."""
    supplied: Annotated[bool, _UNLESS_VERIFIED] = False
    """Whether it cannot be downloaded, so that the user must provide it."""
    path: Annotated[str | None, _UNLESS_VERIFIED] = None
    """Where the user provides it, if not under its name in the mirror."""

    @property
    def is_users_own(self) -> bool:
        """Whether it is read where it lies, and never copied into the store."""
        return self.dataset in _OWN_KINDS

    def local_copy(self, mirror: Path | None) -> Path | None:
        path = Path(self.path) if self.path else mirror and mirror / self.dataset / self.file
        return path if path and files_in(path) else None


class SplitSettings(Settings):
    """Shares of the rows, before balancing. `train` gets the rest."""

    aux: Fraction = 0.15
    """The share of rows that the encoder never trains on, for inner loops and probes."""
    validation: Positive = 0.15
    """The share of rows that choose steps, probes and λ, before balancing."""
    test: Positive = 0.2
    """The share of rows that are only scored, before balancing. `train` gets the rest."""
    seed: Seed = 0
    """Seed of the random split."""
    each_seed: Annotated[bool, AddedLater(old=False)] = False
    """Split anew for each of the study's seeds. A row may then both choose and be tested."""

    @property
    def shares(self) -> dict[str, float]:
        held_out = {"aux": self.aux, "validation": self.validation, "test": self.test}
        return {"train": 1 - sum(held_out.values()), **held_out}

    def require_defaults(self, *splits: str) -> None:
        """Refuse a share for a split that the data set settles itself."""
        for split in splits:
            if getattr(self, split) != type(self).model_fields[split].default:
                raise InputError(
                    f"This data set has {split} rows of its own. Remove {split} from splits."
                )

    @model_validator(mode="after")
    def _leave_rows_to_train_on(self) -> Self:
        if self.shares["train"] < 1e-9:
            raise ValueError("aux, validation and test must add up to less than 1.")
        return self


class TaskSettings(Component):
    content: ClassVar[Content] = "text"
    image_shape: ClassVar[tuple[int, ...]] = ()
    """Channels, height and width."""

    splits: SplitSettings = SplitSettings()
    """How the rows are divided into `train`, `aux`, `validation` and `test`."""
    balance: bool = True
    """Cut the label × attribute cells of each split to the size of its smallest."""
    max_rows: Count | None = None
    """Keep a seeded sample of at most this many rows. Of your own table, it takes whole groups."""

    @property
    def other_labels(self) -> dict[str, str]:
        """The harmless further labels, by their columns among the stored rows."""
        names = getattr(self, "other_label", None) or ()
        if isinstance(names, str):
            return {OTHER_LABEL: names}
        return {f"{OTHER_LABEL}.{name}": name for name in names}

    @property
    @abstractmethod
    def sources(self) -> tuple[Source, ...]: ...

    @property
    def is_users_own(self) -> bool:
        """Whether its rows are the user's, and not those of a published data set."""
        return self.kind in _OWN_KINDS

    @property
    def attribute_names(self) -> tuple[str, ...]:
        return (getattr(self, "attribute", "attribute"),)

    @property
    def probe_defaults(self) -> dict[str, Any]:
        """How the task's own paper probes."""
        return {}

    def for_seed(self, seed: int) -> Self:
        if not self.splits.each_seed:
            return self
        changes = {"seed": (self.splits.seed + seed) % 2**32, "each_seed": False}
        return self.model_copy(update={"splits": self.splits.model_copy(update=changes)})


class PublishedTaskSettings(TaskSettings):
    """Settings of a built-in data set.

    Its `sha256` and `url` reach fingerprints through its sources.
    """

    originals: ClassVar[tuple[Source, ...]]

    sha256: dict[str, str] = Field(default={}, exclude=True)
    """The checksum of a file that stands in for the original, or `file: checksum` for each."""
    url: str | None = Field(default=None, exclude=True)
    """The address of a folder to download from, in place of the publisher's. Without `sha256`, the
    address identifies the files."""

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(map(self._as_configured, self.originals))

    def _as_configured(self, source: Source) -> Source:
        changes: dict[str, object] = {"sha256": self.sha256.get(source.file, source.sha256)}
        if self.url is not None:
            folder = self.url.removesuffix(f"/{source.file}").rstrip("/")
            changes |= {"url": f"{folder}/{source.file}", "megabytes": None, "supplied": False}
        return source.model_copy(update=changes)

    @field_validator("sha256", mode="before")
    @classmethod
    def _read_checksums(cls, given: object) -> dict[str, str]:
        files = [source.file for source in cls.originals]
        if not isinstance(given, dict) and len(files) > 1:
            raise ValueError(f"should hold `file: checksum`, for any of {', '.join(files)}.")
        checksums = given if isinstance(given, dict) else {files[0]: given}
        for file, value in checksums.items():
            if file not in files:
                raise ValueError(unknown("file", file, files))
            if not re.fullmatch("[0-9a-fA-F]{64}", str(value)):
                raise ValueError(f"should be 64 hexadecimal digits, not {value!r}.")
        return {file: str(value).lower() for file, value in checksums.items()}

    @field_validator("url")
    @classmethod
    def _require_http(cls, url: str | None) -> str | None:
        if url is not None and not re.match("https?://[^/]", url):
            raise ValueError("should start with http:// or https://. Put local files in a mirror.")
        return url


class SotuSettings(PublishedTaskSettings):
    originals = (
        Source(
            dataset="sotu",
            file="addresses.jsonl",
            sha256="c1c909c1e7983f69b9b054c9da68f74c2c398126d3c129b9cc34c56795e18ef3",
        ),
    )

    label: Literal["person", "era"] = "person"
    """The label that the model predicts."""
    attribute: Literal["era", "party"] = "era"
    """The attribute that the embedding should hide."""
    other_label: Annotated[Literal["modal"] | None, AddedLater(old=None)] = None
    """A harmless second label, to see what else the embedding keeps."""

    @property
    def slug(self) -> str:
        return f"{self.label}-{self.attribute}"

    @model_validator(mode="after")
    def _hide_something_else(self) -> Self:
        if self.label == self.attribute:
            raise ValueError('label and attribute are both "era". Did you mean attribute "party"?')
        return self


class DialSplitSettings(SplitSettings):
    validation: Positive = 0.1
    test: Positive = 0.1


class DialSettings(PublishedTaskSettings):
    originals = (
        Source(
            dataset="dial",
            file="TwitterAAE-full-v1.zip",
            url="http://slanglab.cs.umass.edu/TwitterAAE/TwitterAAE-full-v1.zip",
            megabytes=5500,
        ),
    )

    label: Literal["sentiment", "mention"] = "sentiment"
    """The label that the model predicts."""
    splits: DialSplitSettings = DialSplitSettings()
    # `train` and `aux` then have the 166,000 rows that Elazar and Goldberg train on.
    max_rows: Count | None = 207_500
    cell_rows: Count = 80_000
    """The most tweets of each label × dialect cell that are held while the corpus is read."""

    @property
    def slug(self) -> str:
        return f"dial-{self.label}"


class PanSettings(PublishedTaskSettings):
    attribute: Literal["gender", "age"] = "gender"
    """The attribute that the embedding should hide."""
    other_label: Annotated[Literal["link"] | None, AddedLater(old=None)] = None
    """A harmless second label, to see what else the embedding keeps."""
    folder: LocalPath | None = Field(default=None, exclude=True)
    """The folder of the unpacked data. By default it is the data set's folder in the mirror."""

    @property
    def sources(self) -> tuple[Source, ...]:
        if self.folder is None:
            return super().sources
        declared = next(iter(self.sha256.values()), None)
        return (supplied(self.kind, "authors", self.folder, declared),)

    @property
    def slug(self) -> str:
        return f"{self.kind}-{self.attribute}"

    @field_validator("folder")
    @classmethod
    def _look_in_mirror(cls, folder: Path | None, info: ValidationInfo) -> Path | None:
        mirror, original = origin_of(info).mirror, cls.originals[0]
        if folder is not None or mirror is None or info.data.get("url"):
            return folder
        folder = (mirror / original.dataset).resolve()
        is_unpacked = any(file.name == "truth.txt" for file in files_in(folder))
        return folder if is_unpacked and not (folder / original.file).is_file() else None


class Pan15Settings(PanSettings):
    originals = (
        Source(
            dataset="pan15",
            file="pan15-english.tar.gz",
            sha256="7e06a418ec2373cc5751892de4f841e757b20cdf714fe13aa2e92a222f1a81ba",
            supplied=True,
        ),
    )


class Pan16Settings(PanSettings):
    # No two hydrated copies are alike, so there is no original to verify.
    originals = (Source(dataset="pan16", file="authors", supplied=True),)


def _on_hub(dataset: str, name: str, revision: str, files: dict[str, float]) -> tuple[Source, ...]:
    folder = f"https://huggingface.co/datasets/{name}/resolve/{revision}/data"
    return tuple(
        Source(dataset=dataset, file=file, url=f"{folder}/{file}", megabytes=megabytes)
        for file, megabytes in files.items()
    )


class OfficialSplitTaskSettings(PublishedTaskSettings):
    @model_validator(mode="after")
    def _refuse_other_shares(self) -> Self:
        self.splits.require_defaults("validation", "test")
        return self


class MojiSettings(OfficialSplitTaskSettings):
    originals = _on_hub(
        "moji",
        "LabHC/moji",
        "e26fb5bc07f2c23c7999b13624a3dc7ffe97da3d",
        {
            "train-00000-of-00001-2756ccf240657650.parquet": 67.3,
            "dev-00000-of-00001-f7cf4a15c269f017.parquet": 7.5,
            "test-00000-of-00001-459dcd4343afc28b.parquet": 18.7,
        },
    )


class BiosSettings(OfficialSplitTaskSettings):
    originals = _on_hub(
        "bios",
        "LabHC/bias_in_bios",
        "052f01de644dba841176e0449528b41f27d94a61",
        {
            "train-00000-of-00001-0ab65b32c47407e8.parquet": 64.9,
            "dev-00000-of-00001-e6551072fff26949.parquet": 10.0,
            "test-00000-of-00001-5598c840ce8de1ee.parquet": 24.9,
        },
    )

    balance: bool = False


class UserTaskSettings(UserComponent, TaskSettings):
    files: Annotated[
        tuple[Path, ...],
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field(default=(), exclude=True)
    """The files and folders that its code reads."""

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple(supplied(self.kind, path.name, path) for path in self.files)

    @field_validator("files")
    @classmethod
    def _locate(cls, files: tuple[Path, ...], info: ValidationInfo) -> tuple[Path, ...]:
        for name, count in Counter(path.name for path in files).items():
            if count > 1 or re.search(rf"^$|^\.|[{{}}]|{PATH_VARIABLE}", name):
                raise ValueError(
                    f'"{name}" cannot name a file. Each needs a name of its own, '
                    "with no brace, leading dot or <word>."
                )
        # A link keeps its own name, by which the code asks for it.
        return tuple(origin_of(info).resolve(path.parent) / path.name for path in files)


def supplied(dataset: str, file: str, path: Path, declared: str | None = None) -> Source:
    """Missing data has no checksum. It can be planned, but not run."""
    sha256 = declared or (checksum(path) if files_in(path) else None)
    return Source(dataset=dataset, file=file, sha256=sha256, supplied=True, path=str(path))
