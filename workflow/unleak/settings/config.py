"""config.yaml: which study to run, and where."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from unleak.settings.base import (
    Count,
    Integer,
    Number,
    Positive,
    Seeds,
    Settings,
    Weights,
    as_list,
    read_null,
)
from unleak.settings.figures import Figures
from unleak.settings.training import EVEN_SNAPSHOTS

Device = Literal["auto", "cpu", "cuda"]
CHECKPOINT_MINUTES = 10.0

AXES = ("tasks", "encoders", "regularizers", "weights", "seeds", "steps", "max_leakage")
_LIST = BeforeValidator(as_list)


class SlurmSettings(Settings):
    """What differs from one cluster to the next."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    account: str | None = None
    """The Slurm account that every job is charged to. By default it is the cluster's own choice."""
    partition: str | None = None
    """The partition that jobs are sent to. By default it is the cluster's own choice."""
    gpu_partition: str | None = None
    """The partition for jobs with a GPU. By default it is `partition`."""
    # Snakemake's Slurm plugin refuses any other character, but only when it submits a job.
    gpu_model: str | None = Field(default=None, pattern=r"^[a-zA-Z0-9_.]+$")
    """The type of GPU to ask for, such as `a100`: letters, digits, `_` and `.`."""
    gpu_option: Literal["gpus", "gres"] = "gpus"
    """How a job asks for its GPU: with `--gpus=1`, or with `--gres=gpu:1`."""
    models_per_gpu: Count = 1
    """How many small models train side by side on one GPU."""
    max_hours: Positive = 24
    """The longest time limit that a job asks for, in hours."""
    max_memory_gb: Positive = 64
    """The most memory that a job asks for, in GB."""

    _read_null = field_validator(
        "account", "partition", "gpu_partition", "gpu_model", mode="before"
    )(read_null)


class Config(Settings):
    """config.yaml, under the words after `--config`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    study: str = "demo"
    """The name of a shipped study, or the path of a study file."""
    results: Path = Path("results")
    """The folder that holds the store, and one folder for each study."""
    mirror: Path | None = None
    """A folder laid out as `<data set>/<file>`, whose files are used in place of downloads."""
    paths_from: Path = Path()
    """The folder that relative paths in `tasks`, `encoders` and `regularizers` start from."""
    device: Device = "auto"
    """Where models are trained and probed. `auto` uses a GPU if there is one."""
    jobs_per_gpu: Count = 4
    """The most local jobs that use one GPU at a time. Only one of them may run a large encoder."""
    checkpoint_minutes: Positive = CHECKPOINT_MINUTES
    """Minutes between two checkpoints of a model in training."""
    slurm: SlurmSettings = SlurmSettings()
    """What the cluster needs to know. Nothing there changes a result or reruns a job."""
    figures: Figures = Field(default={})
    """[Settings](#figures) of all figures, and under a figure's name those of that one alone."""
    tasks: Annotated[tuple[Any, ...], _LIST] | None = None
    """Tasks to run in place of the study's. A name means the study's entry, or else a built-in
    one."""
    encoders: Annotated[tuple[Any, ...], _LIST] | None = None
    """Encoders to run in place of the study's, named as in `tasks`."""
    regularizers: Annotated[tuple[Any, ...], _LIST] | None = None
    """Methods to run in place of the study's, named as in `tasks`."""
    weights: Weights | None = None
    """Values of λ to use for every method, in place of the study's."""
    seeds: Seeds | None = None
    """Seeds to run in place of the study's."""
    steps: Integer | None = Field(default=None, ge=EVEN_SNAPSHOTS)
    """Number of training steps of every model, in place of the study's."""
    max_leakage: Number | None = Field(default=None, gt=0, le=1)
    """The leakage budget of the recommended model, in place of the study's."""

    def for_whole(self, study: str) -> Self:
        """The same for `study` as its file has it, with no axis narrowed or replaced."""
        return self.model_copy(update={"study": study} | dict.fromkeys(AXES))

    _read_null = field_validator("mirror", *AXES, mode="before")(read_null)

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
