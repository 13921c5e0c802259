"""What `unleak audit` prints and writes."""

import textwrap
from importlib.metadata import version
from pathlib import Path

from unleak import __version__
from unleak.errors import InputError
from unleak.reporting.pages.audit_tables import AuditTables, printable_cells
from unleak.reporting.pages.rendering import LIMITS, is_our_page, render
from unleak.reporting.pages.statement import Statement
from unleak.reporting.tables.formats import UNDEFINED, plain_text
from unleak.store.audit_records import Audit
from unleak.store.files import require_writable
from unleak.store.paths import AUDIT, REPORT

_PACKAGES = ("torch", "scikit-learn", "scipy", "numpy")


def audit_summary(said: Statement) -> str:
    figures = AuditTables.of(said.audit).figures
    table = plain_text(figures.loc[figures["value"] != UNDEFINED, figures.columns[:3]])
    of = f'All scores of "{said.audit.attribute}":\n' if len(said.audits) > 1 else ""
    notes = [textwrap.fill(note, 100) for note in (*said.audit.notes, LIMITS)]
    return "\n\n".join([said.as_text(), of + table, *notes])


def require_room(folder: Path) -> None:
    """Refuse a folder that cannot be written, before the minutes that an audit takes.

    It replaces the files of an earlier audit alone.
    """
    require_writable(folder, folder)
    record, page = folder / AUDIT, folder / REPORT
    for file, is_ours in ((record, _is_audit(record)), (page, is_our_page(page, "Audit of"))):
        if file.exists() and not is_ours:
            raise InputError(
                f"--out {folder} would replace {file}, which no earlier audit wrote. Name another "
                "folder."
            )


def _is_audit(file: Path) -> bool:
    try:
        Audit.read(file)
    except InputError:
        return False
    return True


def library_versions() -> dict[str, list[str]]:
    return {"unleak": [__version__]} | {name: [version(name)] for name in _PACKAGES}


def audit_page(said: Statement, name: str, template: str = "audit", **more: object) -> str:
    return render(
        template,
        name=name,
        said=said,
        audits={name: AuditTables.of(audit) for name, audit in said.audits.items()},
        cells={name: printable_cells(audit.cells) for name, audit in said.audits.items()},
        versions=library_versions(),
        **more,
    )
