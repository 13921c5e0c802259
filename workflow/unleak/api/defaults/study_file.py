"""The study file of a table, which its user may edit and run again."""

import hashlib
import json
import re
from dataclasses import asdict
from pathlib import Path

import yaml

from unleak.api.defaults.choices import Choices
from unleak.api.defaults.ladder import Entry
from unleak.errors import InputError
from unleak.pipeline.slurm import UNFIT_IN_NAME
from unleak.settings.table_task import TableSettings
from unleak.store.files import sha256, write_text
from unleak.store.migrations import without_later_options
from unleak.store.ownership import WRITTEN_BY_RUN
from unleak.store.paths import STORE

_UNFIT = r"[/\\{}\x00-\x1f]|^[-.~\s]+|\s+$|<(?=[a-z][a-z0-9_]*>)"


def study_name(table: Path, given: str | None) -> str:
    if given is not None:
        if not given or re.search(_UNFIT, given) or given.lower() == STORE.name:
            raise InputError(
                f'--name "{given}" cannot name a folder of results. Choose one other than '
                f'"{STORE}", with no slash, brace or <word>, and no dot or dash at its start.'
            )
        return given
    name = re.sub(f"{_UNFIT}|{UNFIT_IN_NAME}", "_", Path(table.name.removesuffix(".gz")).stem)
    return f"{name}_" if name.lower() in ("", STORE.name) else name


def first_line(task: TableSettings, choices: Choices) -> str:
    """Tells whether a file answers the same command on the same rows."""
    sources = [source.model_dump(mode="json") for source in task.sources]
    places = [str(task.path), str(task.embeddings)]
    columns, chosen = map(without_later_options, (task.model_dump(mode="json"), asdict(choices)))
    request = json.dumps([columns, sources, places, chosen])
    digest = hashlib.sha256(request.encode()).hexdigest()
    return f"{WRITTEN_BY_RUN}, for request {digest[:12]}.\n"


def answers(path: Path, request: str) -> bool:
    return path.is_file() and path.read_bytes().splitlines()[:1] == [request.rstrip().encode()]


def as_text(request: str, study: Entry) -> str:
    advice = "# You may edit it: the same command, or `unleak run --study` on this file, runs it.\n"
    body = yaml.safe_dump(study, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return request + advice + body


def save(path: Path, text: str) -> Path | None:
    """Write the study file, and return where an earlier one has gone, as that may hold edits."""
    is_other = path.is_file() and path.read_bytes() != text.encode()
    earlier = path.with_name(f"study-{sha256(path)[:8]}.yaml") if is_other else None
    try:
        if earlier:
            path.replace(earlier)
        write_text(path, text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return earlier
