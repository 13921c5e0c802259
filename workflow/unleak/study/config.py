"""config.yaml: which study to run, and where."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, field_validator

from unleak.study.settings.base import Seeds, Settings, Weights, as_list

Device = Literal["auto", "cpu", "cuda"]

_LIST = BeforeValidator(as_list)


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
