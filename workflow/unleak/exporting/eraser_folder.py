"""Writing a fitted eraser as a folder: its tensors, its audit, a card and a report."""

from pathlib import Path

from unleak.compute.tensors import write_tensors
from unleak.erasers.fitting import Erasure
from unleak.exporting.card import metadata
from unleak.reporting.pages.eraser import EraserPage
from unleak.reporting.pages.rendering import is_our_page
from unleak.serving.manifest import (
    CARD,
    CURVE,
    ERASER,
    FITTED_ROWS,
    MANIFEST,
    Columns,
    ExportedAudits,
    Manifest,
)
from unleak.store.data_records import FeaturesRecord
from unleak.store.files import new_folder, require_new_folder, sha256, write_text
from unleak.store.paths import AUDIT, REPORT


def require_room(folder: Path) -> None:
    """Refuse a folder that cannot be written, before the minutes that fitting takes."""
    require_new_folder(folder, replaces=_report_alone(folder))


def _report_alone(folder: Path) -> list[Path]:
    """What `write_report` left there, so that the command can be given again."""
    return [folder / REPORT] if is_our_page(folder / REPORT, "An eraser for") else []


def write_report(erasure: Erasure, folder: Path, name: str) -> None:
    """Write the report of an eraser that is not handed over."""
    page = EraserPage(erasure.curve, erasure.audit, is_withheld=True)
    with new_folder(folder, replaces=_report_alone(folder)) as partial:
        write_text(partial / REPORT, page.report(name))


def write_eraser(erasure: Erasure, folder: Path, name: str) -> None:
    """Write an eraser's folder. `name` is the title of its pages."""
    tensors, rules, curve = vars(erasure.eraser), erasure.rules, erasure.curve
    with new_folder(folder, replaces=_report_alone(folder)) as partial:
        write_tensors(partial / ERASER, tensors)
        manifest = Manifest(
            labels=(),
            reads="embeddings",
            encoder={"kind": "eraser"},
            method={"kind": curve.point.method, "rank": curve.point.rank},
            vocabulary_size=0,
            text=(),
            features=FeaturesRecord(shape=(erasure.width,)),
            missing=tuple(map(str, rules.missing)),
            dimensions=erasure.dimensions,
            files={ERASER: sha256(partial / ERASER)},
            columns=Columns(
                attributes=tuple(curve.point.test.leakage),
                group=curve.origin.group,
                edges={key: tuple(map(float, cuts)) for key, cuts in rules.edges.items()},
                categorical=tuple(rules.categorical),
                no_group=rules.no_group,
            ),
        )
        manifest.write(partial / MANIFEST)
        curve.write(partial / CURVE)
        erasure.fitted_rows.write(partial / FITTED_ROWS)
        ExportedAudits.of(erasure.audit.by_attribute).write(partial / AUDIT)
        page = EraserPage(curve, erasure.audit)
        header = metadata(library_name="unleak", tags=["unleak", "concept-erasure"])
        unit_length = bool(tensors.get("unit_length"))
        card = page.card(name, unit_length, manifest.files[ERASER], erasure.dimensions)
        write_text(partial / CARD, header + card)
        write_text(partial / REPORT, page.report(name))
