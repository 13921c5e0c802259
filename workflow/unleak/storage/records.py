"""JSON records. A job writes its record last, so a folder that has one is complete."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from unleak.storage.files import FORMAT_VERSION, require_known_format, require_stored, write_text


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Record(Part):
    format: int = FORMAT_VERSION

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        require_stored(path)
        content = json.loads(path.read_text(encoding="utf-8"))
        require_known_format(path, content["format"])
        return cls.model_validate(content)
