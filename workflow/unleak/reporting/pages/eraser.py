"""What `unleak erase` prints and writes: the audit, and what the erasure costs."""

import io
import textwrap
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from unleak.reporting.pages.audit import audit_page
from unleak.reporting.pages.audit_tables import AuditTables
from unleak.reporting.pages.rendering import render_markdown
from unleak.reporting.pages.statement import Statement
from unleak.reporting.tables.formats import interval, score
from unleak.settings.figures import FigureSettings
from unleak.store.audit_records import Audit, why_not_cleared
from unleak.store.eraser_records import LEACE, MATCHED, UNTOUCHED, Curve

_NAMES = {UNTOUCHED: "none", LEACE: "LEACE", MATCHED: "ours"}
_WITHHELD = "No eraser was written, as the one that validation rows chose is not cleared."
_ALL_ROWS = (
    "An eraser takes a sample of the rows. To score all that it was not fitted on, give its folder "
    "to unleak audit, with --table and --vectors."
)


@dataclass(frozen=True)
class EraserPage:
    curve: Curve
    audit: Audit
    is_withheld: bool = False
    """Whether the eraser was not written, as its audit does not clear it."""

    @property
    def said(self) -> Statement:
        point = self.curve.point
        return Statement(
            self.audit.by_attribute,
            self.curve.origin,
            "erased by LEACE" if point.method == LEACE else f"erased to rank {point.rank}",
            title="Erased vectors",
            way_out="If the vectors serve one label, unleak run --embeddings hides far more.",
            more_rows=_ALL_ROWS if self.curve.is_sample else "",
        )

    @property
    def outcome(self) -> str:
        """What was gained and lost, and whether that is what was asked for."""
        before, leace, *_ = self.curve.points
        changes = (
            f"from {score(reading.score)} to {score(self.audit.by_attribute[name].leakage)}"
            + f' for "{name}"' * (name != "attribute")
            + f" (LEACE leaves {score(leace.test.leakage[name].score)})"
            for name, reading in before.test.leakage.items()
        )
        return " ".join(
            [
                *([_WITHHELD] if self.is_withheld else []),
                f"The eraser keeps {self.curve.point.test.neighbours:.0%} of a row's ten nearest "
                f"neighbours, and leakage goes {', and '.join(changes)}.",
                *self._pooled,
                *self.misses,
                *self._price_of_hiding,
            ]
        )

    @property
    def _pooled(self) -> Iterator[str]:
        audits = self.audit.by_attribute.values()
        if pooled := [a.leakage_pooled for a in audits if a.linked and a.leakage_pooled]:
            yield f"From all rows of a group together it is {score(max(pooled))}."

    @property
    def misses(self) -> Iterator[str]:
        """What the user asked for and did not get, on test rows."""
        curve, least, most = self.curve, self.curve.min_neighbours, self.curve.max_leakage
        if least and curve.point.test.neighbours < least:
            yield f"That is under the {least:.0%} of neighbours that you asked for."
        if most and (why := why_not_cleared(self.audit.by_attribute.values(), most)):
            yield f"It is not cleared, as {why}."

    @property
    def _price_of_hiding(self) -> Iterator[str]:
        curve = self.curve
        if curve.is_within_budget(curve.point):
            return
        if not curve.is_within_budget(poorer := curve.points[curve.best(None)]):
            pooled = ", which covers a group's rows together" if poorer.validation.pooled else ""
            yield f"None of the erasers comes within the leakage budget{pooled}."
            return
        if curve.min_neighbours:
            yield (
                "None that keeps so many neighbours comes within the leakage budget. Without "
                "--min-neighbours, one is chosen that does so on validation rows, and keeps "
                f"{poorer.test.neighbours:.0%}."
            )

    @property
    def method(self) -> str:
        return (
            "An eraser keeps as many directions as its rank. Each was fitted on training rows, one "
            "was chosen on validation rows, and all are scored here on test rows, with 95% "
            f"intervals. Neighbours are by cosine among {self.curve.pool:,} rows, and a larger "
            "index keeps fewer. These scores come from a few probes. Only the chosen eraser had "
            "the full audit, which may find more."
        )

    @property
    def table(self) -> pd.DataFrame:
        rows = []
        for place, point in enumerate(self.curve.points):
            row = {
                "eraser": _NAMES[point.method] + " (chosen)" * (place == self.curve.chosen),
                "rank": str(point.rank),
                "neighbours kept": f"{point.test.neighbours:.0%}",
            }
            for name, r in point.test.leakage.items():
                row[f"leakage of {name}"] = f"{score(r.score)} ({interval(r.low, r.high)})"
                if pooled := point.test.pooled.get(name):
                    worst = max(pooled, key=lambda reading: reading.excess)
                    row[f"of {name} from a group's rows"] = score(worst.score)
            rows.append(row)
        return pd.DataFrame(rows)

    def as_text(self) -> str:
        return f"{textwrap.fill(self.outcome, 100)}\n\n{self.said.as_text()}"

    def report(self, name: str) -> str:
        from unleak.reporting.figures.job import styled  # Matplotlib takes a second to load.
        from unleak.reporting.figures.neighbours import draw

        with styled(FigureSettings()):
            draw(self.curve, self.audit).savefig(image := io.BytesIO(), format="png")
        figure = b64encode(image.getvalue()).decode()
        return audit_page(self.said, name, "eraser", page=self, figure=figure)

    def card(self, name: str, unit_length: bool, checksum: str, dimensions: Sequence[str]) -> str:
        return render_markdown(
            "eraser_card",
            name=name,
            page=self,
            said=self.said,
            audits={key: AuditTables.of(audit) for key, audit in self.said.audits.items()},
            unit_length=unit_length,
            checksum=checksum,
            dimensions=dimensions,
        )
