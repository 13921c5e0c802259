"""Which code made a study's tables, each figure and its report, so that other code redoes them.

Snakemake notices no change in an imported library. Such a job is cheap, so here any edit to the
modules behind it counts, where the store asks for a raised version. So do a figure's settings.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from unleak.reporting.outputs import FIGURES, STUDY_JOBS, TABLES
from unleak.settings.figures import FigureSettings
from unleak.store.files import sha256, write_text
from unleak.store.paths import PACKAGE, StudyPaths
from unleak.study.jobs import ordered_settings

_IMPORT = re.compile(
    r"(?m)^from (unleak\.(?:reporting|selection|store)[\w.]*) import (\([^)]*\)|.*)"
)
_TABLE_CODE = [code for table in TABLES.values() for code in (table.make, table.printable) if code]
_DATA_FILES = {"figure": "figures/*.mplstyle", "report": "pages/templates/*"}


def is_up_to_date(
    study: StudyPaths, rule: str, figure: str = "", settings: FigureSettings | None = None
) -> bool:
    stamp = study.code_stamp(rule, figure)
    return stamp.is_file() and stamp.read_bytes() == _stamp(rule, figure, settings).encode()


@contextmanager
def stamped(study: StudyPaths, rule: str, figure: str = "") -> Iterator[None]:
    stamp = study.code_stamp(rule, figure)
    stamp.unlink(missing_ok=True)
    content = _stamp(rule, figure, ordered_settings(study, figure) if figure else None)
    yield
    write_text(stamp, content)


def _stamp(rule: str, figure: str, settings: FigureSettings | None) -> str:
    """A style file counts by its content."""
    if settings is None:
        return _digest(rule, figure)
    style = sha256(settings.style) if settings.style else ""
    return _digest(rule, figure) + settings.model_dump_json(exclude={"style"}) + style


@cache
def _digest(rule: str, figure: str) -> str:
    named = [FIGURES[figure]] if figure else _TABLE_CODE
    files = _with_imports([entry.partition(":")[0] for entry in (STUDY_JOBS[rule], *named)])
    if rule in _DATA_FILES:
        files.update((PACKAGE / "reporting").glob(_DATA_FILES[rule]))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files)))
    for shown in FIGURES if rule == "report" else ():
        digest.update(_digest("figure", shown).encode())
    return digest.hexdigest()


def _with_imports(modules: list[str]) -> set[Path]:
    """Read from their text, as planning must not load pandas or matplotlib."""
    files = set()
    for module in modules:
        file = PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
        if file.is_file() and file not in files:
            files.add(file)
            for parent, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
                modules += [parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))]
    return files
