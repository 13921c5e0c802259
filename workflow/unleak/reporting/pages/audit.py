"""What `unleak audit` prints and writes."""

import tempfile
import textwrap
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from unleak import __version__
from unleak.errors import InputError
from unleak.reporting.pages.audit_tables import AuditTables, printable_cells
from unleak.reporting.pages.findings import DISAGREEMENT
from unleak.reporting.pages.rendering import LIMITS, render
from unleak.reporting.tables.formats import UNDEFINED, interval, plain_text, score
from unleak.store.audit_records import Audit
from unleak.store.files import write_text

_PACKAGES = ("torch", "scikit-learn", "scipy", "numpy")


def audit_summary(audit: Audit) -> str:
    figures = AuditTables.of(audit).figures
    why = figures["meaning"].where(figures["value"] == UNDEFINED, figures["95% interval"])
    table = plain_text(figures[["figure", "value"]].assign(**{"95% interval": why}))
    opening = [f"Verdict: {audit.verdict}. {audit.reason}", " ".join(_answer(audit))]
    texts = [*map(_wrapped, opening), table, *map(_wrapped, (*audit.notes, LIMITS))]
    return "\n\n".join(texts)


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 100)


def _answer(audit: Audit) -> Iterator[str]:
    yield (
        f"The strongest probe, {audit.probe}, reads the attribute at {score(audit.leakage)} (95% "
        f"interval {interval(audit.leakage_low, audit.leakage_high)}), where chance is "
        f"{score(audit.chance)}."
    )
    if score(audit.floor) != score(audit.chance):
        yield f"The label alone gives {score(audit.floor)}."
    missed = audit.leakage - audit.leakage_paper_balanced >= DISAGREEMENT
    yield (
        f"The paper's probe finds {'only ' * missed}{score(audit.leakage_paper_balanced)}, by the "
        "same balanced accuracy."
    )
    if audit.leakage_pooled is not None:
        yield f"From all rows of a group together, a probe reads {score(audit.leakage_pooled)}."
    if audit.collapsed:
        yield "The classifier is collapsed: it does not clearly beat guessing the commonest label."


def require_writable(folder: Path) -> None:
    """Before the minutes that an audit takes."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"--out {folder} is no folder to write in: {error.strerror}.") from None


def write_audit(audit: Audit, name: str, folder: Path) -> Path:
    """Return the page's path."""
    audit.write(folder / "audit.json")
    page = render(
        "audit",
        name=name,
        tables=AuditTables.of(audit),
        answer=" ".join(_answer(audit)),
        cells=printable_cells(audit.cells),
        versions={"unleak": [__version__]} | {name: [version(name)] for name in _PACKAGES},
    )
    write_text(folder / "report.html", page)
    return folder / "report.html"
