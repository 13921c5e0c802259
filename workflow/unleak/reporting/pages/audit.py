"""What `unleak audit` prints and writes."""

import textwrap
from importlib.metadata import version
from pathlib import Path

from unleak import __version__
from unleak.errors import InputError
from unleak.reporting.pages.audit_tables import AuditTables, printable_cells
from unleak.reporting.pages.rendering import LIMITS, render
from unleak.reporting.pages.statement import Statement
from unleak.reporting.tables.formats import UNDEFINED, plain_text
from unleak.store.audit_records import Audit
from unleak.store.files import require_writable

AUDIT_FILE, AUDIT_PAGE = "audit.json", "report.html"
_PACKAGES = ("torch", "scikit-learn", "scipy", "numpy")


def audit_summary(said: Statement) -> str:
    figures = AuditTables.of(said.audit).figures
    table = plain_text(figures.loc[figures["value"] != UNDEFINED, figures.columns[:3]])
    of = f'All scores of "{said.audit.attribute}":\n' * (len(said.audits) > 1)
    notes = [textwrap.fill(note, 100) for note in (*said.audit.notes, LIMITS)]
    return "\n\n".join([said.as_text(), of + table, *notes])


def require_room(folder: Path) -> None:
    """Before the minutes that an audit takes. It replaces the files of an earlier audit alone."""
    require_writable(folder, folder)
    try:
        is_ours = bool(Audit.read(folder / AUDIT_FILE))
    except InputError:
        is_ours = False
    taken = [file for file in (folder / AUDIT_FILE, folder / AUDIT_PAGE) if file.exists()]
    if taken and not is_ours:
        raise InputError(
            f"--out {folder} would replace {taken[0]}, which no earlier audit wrote. Name another "
            "folder."
        )


def audit_page(said: Statement, name: str, template: str = "audit", **more: object) -> str:
    return render(
        template,
        name=name,
        said=said,
        audits={name: AuditTables.of(audit) for name, audit in said.audits.items()},
        cells={name: printable_cells(audit.cells) for name, audit in said.audits.items()},
        versions={"unleak": [__version__]} | {name: [version(name)] for name in _PACKAGES},
        **more,
    )
