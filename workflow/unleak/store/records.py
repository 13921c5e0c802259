"""JSON records. A job writes its record last, so a folder that has one is complete."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from unleak.errors import InputError
from unleak.store.files import (
    FORMAT_VERSION,
    REMAKE,
    damaged,
    require_known_format,
    require_stored,
    write_text,
)


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Record(Part):
    remedy: ClassVar[str] = REMAKE
    """What to do about a damaged one."""

    format: int = FORMAT_VERSION

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        require_stored(path)
        try:
            content = json.loads(path.read_bytes())
            require_known_format(path, content["format"])
            return cls.model_validate(content)
        except InputError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
        except (ValueError, KeyError, TypeError):
            cause = "it is not the JSON that unleak wrote"
        raise damaged(path, cause, cls.remedy)


class Attempt(Record):
    """The record of a job that has started, and not ended well."""

    host: str
    slurm_job: str | None
    failure: str | None = None
    """The error that ended it. A job that a signal ends leaves none."""
