"""Which code made a study's tables, each figure and its report, so that other code redoes them.

Snakemake notices no change in an imported library. Such a job is cheap, so here any edit to the
modules behind it counts, where the store asks for a raised version.
"""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from unleak.reporting.outputs import FIGURES, STUDY_JOBS, TABLES
from unleak.store.files import write_text
from unleak.store.paths import PACKAGE, StudyPaths

_IMPORT = re.compile(r"(?m)^from (unleak\.reporting[\w.]*) import (\([^)]*\)|.*)")
_DATA_FILES = {"figure": "figures/*.mplstyle", "report": "pages/templates/*"}


def is_up_to_date(study: StudyPaths, rule: str, figure: str = "") -> bool:
    stamp = study.code_stamp(rule, figure)
    return stamp.is_file() and stamp.read_bytes() == _digest(rule, figure).encode()


@contextmanager
def stamped(study: StudyPaths, rule: str, figure: str = "") -> Iterator[None]:
    stamp, digest = study.code_stamp(rule, figure), _digest(rule, figure)
    stamp.unlink(missing_ok=True)
    yield
    write_text(stamp, digest)


@cache
def _digest(rule: str, figure: str) -> str:
    named = [FIGURES[figure]] if figure else [table.module for table in TABLES.values()]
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
