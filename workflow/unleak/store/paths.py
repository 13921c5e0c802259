"""Where things lie under the results folder."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

PACKAGE = Path(__file__).parents[1]
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile and all that it reads: inside a wheel, or else the checkout."""

STORE = Path("store")
RUNS = STORE / "runs"
CACHE = STORE / "cache"
GPU_CLAIMS = CACHE / "gpus"
SHARED_JOBS = CACHE / "share_gpu"
OTHER_LABEL = "other_label"
"""The start of the name of each harmless further label's stored column."""
NUMBER = "number"
"""The column of a numeric attribute's exact numbers. With several, the start of each one's name."""
PATH_VARIABLE = "<[a-z][a-z0-9_]*>"
"""Snakemake fills this in wherever it stands in a path, as it does with braces."""

# In every artefact's folder.
SPEC = "spec.json"
RECORD = "record.json"
LOCK = ".lock"
LOG = "job.log"
DONE = "done"
"""The only output that Snakemake knows of, and so the only file that it can delete."""

ROWS = "rows.parquet"
TOKENS = "tokens.parquet"
TOKENIZER = "tokenizer.json"
PRETRAINED_FILES = "files"
SENTENCE_MODULES = "modules.json"
"""The file that marks a sentence-transformers model."""
EMBEDDINGS = "embeddings.parquet"
SNAPSHOTS = "snapshots"
GUIDE = "guide.safetensors"
WEIGHTS = "weights.safetensors"
HISTORY = "history.parquet"
EVALUATIONS = "evaluations.parquet"
EARLY = "early"
CURVES = "tensorboard"

# In an artefact's folder, until it is finished.
ATTEMPT = "attempt.json"
PROGRESS = "progress.json"
CHECKPOINT = "checkpoint"
SHARED_LOG = "shared.log"

# In the folder of an audit, an exported model or an eraser. A study has a report too.
AUDIT = "audit.json"
REPORT = "report.html"

# In a study's state folder.
TABULATED = "tabulated"
CORRELATED = "correlated"

FIGURE_FORMATS = ("pdf", "png", "svg")


Place = str | PathLike[str]


def as_path(place: Place) -> Path:
    """The path that a user has named, with any `~` expanded."""
    return Path(place).expanduser()


def format_weight(weight: float) -> str:
    """λ as folder names, tables and figures write it."""
    return f"{weight:g}"


@dataclass(frozen=True)
class StudyPaths:
    folder: Path

    @classmethod
    def of_marker(cls, marker: Path) -> Self:
        return cls(marker.parents[2])

    @property
    def states(self) -> Path:
        """The folder that holds one named by the fingerprint of the grid that the tables show."""
        return self.folder / ".state"

    @property
    def started(self) -> Path:
        """A file that keeps the folder from being empty, as Snakemake removes empty folders."""
        return self.folder / ".started"

    @property
    def config(self) -> Path:
        """What `unleak run` hands to Snakemake."""
        return self.folder / ".config.json"

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def summary(self) -> Path:
        return self.folder / "summary.txt"

    @property
    def description(self) -> Path:
        return self.folder / "study.json"

    @property
    def study_file(self) -> Path:
        """Where `unleak run` saves the study of a table."""
        return self.folder / "study.yaml"

    @property
    def rows(self) -> Path:
        """Where `unleak.run` saves a frame or an array."""
        return self.folder / ".rows"

    def code_stamp(self, rule: str, figure: str) -> Path:
        return self.folder / ".made_by" / f"{rule}-{figure}".rstrip("-")

    def figure_order(self, name: str) -> Path:
        return self.code_stamp("figure", name).with_suffix(".json")

    def table(self, name: str, extension: str = "parquet") -> Path:
        return self.folder / "tables" / f"{name}.{extension}"

    def figure(self, name: str, extension: str) -> Path:
        return self.folder / "figures" / f"{name}.{extension}"

    def log(self, rule: str, figure: str = "") -> Path:
        return self.folder / "logs" / (f"{rule}-{figure}.log" if figure else f"{rule}.log")
