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
from unleak.reporting.pages.statement import Statement, kept_in_words
from unleak.reporting.tables.formats import interval, score
from unleak.selection.budget import why_not_cleared
from unleak.selection.erasers import best_eraser, is_within_budget
from unleak.settings.erasers import ERASERS, LEACE, UNTOUCHED
from unleak.settings.figures import FigureSettings
from unleak.store.audit_records import Audit, Kept
from unleak.store.eraser_records import Curve, Point

_WITHHELD = "No eraser was written, as not even the poorest is cleared."
_FEWER_NEIGHBOURS = "Without --min-neighbours, balanced codes hide far more."
_MORE_PEOPLE = "Codes are better balanced when they are fitted on more people."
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
            f"erased by {_name(point)}",
            title="Erased vectors",
            way_out=_FEWER_NEIGHBOURS if self.curve.min_neighbours else _MORE_PEOPLE,
            more_rows=_ALL_ROWS if self.curve.is_sample else "",
        )

    @property
    def outcome(self) -> str:
        """What was gained and lost, and whether that is what was asked for."""
        before, point = self.curve.points[0], self.curve.point
        leace = [each.test.leakage for each in self.curve.points if each.method == LEACE]
        changes = (
            f"from {score(reading.score)} to {score(self.audit.by_attribute[name].leakage)}"
            + (f' for "{name}"' if name != "attribute" else "")
            + "".join(f" (LEACE leaves {score(each[name].score)})" for each in leace)
            for name, reading in before.test.leakage.items()
        )
        return " ".join(
            [
                *([_WITHHELD] if self.is_withheld else []),
                f"With {_name(point)}, leakage goes {', and '.join(changes)}.",
                *self._pooled,
                *kept_in_words(Kept(**dict(point.test), index_rows=self.curve.pool)),
                *self._other_labels,
                *self._people,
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
    def _other_labels(self) -> Iterator[str]:
        after = next(iter(self.audit.by_attribute.values())).other_labels
        for name, before in self.curve.other_labels.items():
            yield (
                f'A probe reads "{name}" at {score(after[name].accuracy)}, against '
                f"{score(before.accuracy)} before."
            )

    @property
    def _people(self) -> Iterator[str]:
        before, after = self.curve.reidentified, next(iter(self.audit.by_attribute.values()))
        if before is not None and after.reidentified is not None:
            yield (
                f"Half of their rows pick out {after.reidentified:.1%} of the people, against "
                f"{before:.1%} before."
            )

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
        if not curve.min_neighbours or is_within_budget(curve, curve.point):
            return
        if not is_within_budget(curve, poorer := curve.points[best_eraser(curve, None)]):
            pooled = ", which covers a group's rows together" if poorer.validation.pooled else ""
            yield f"None of the erasers comes within the leakage budget{pooled}."
            return
        yield (
            "None that keeps so many neighbours comes within the leakage budget. Without "
            f"--min-neighbours, one that keeps {poorer.test.neighbours:.0%} may be cleared."
        )

    @property
    def method(self) -> str:
        choice = (
            "Validation rows chose one for the full audit"
            if self.curve.min_neighbours
            else "Some had the full audit, from the poorest up to the first that was not cleared"
        )
        return (
            "Each eraser was fitted on training rows, and is scored here on test rows by a few "
            f"probes, with 95% intervals. {choice}. That audit may find more, and gives the "
            f"verdict. Neighbours are by cosine among {self.curve.pool:,} rows, and a larger index "
            "keeps fewer. Rebuilt is the share of the vectors' variance that a linear map recovers."
        )

    @property
    def table(self) -> pd.DataFrame:
        rows = []
        for place, point in enumerate(self.curve.points):
            row = {
                "eraser": _name(point) + (" (chosen)" if place == self.curve.chosen else ""),
                "rebuilt": f"{point.test.rebuilt:.0%}",
                "neighbours kept": f"{point.test.neighbours:.0%}",
            }
            for name, r in point.test.leakage.items():
                row[f"leakage of {name}"] = f"{score(r.score)} ({interval(r.low, r.high)})"
                if pooled := point.test.pooled.get(name):
                    worst = max(pooled, key=lambda reading: reading.excess)
                    row[f"of {name} from a group's rows"] = score(worst.score)
            rows.append(row | {"verdict": point.verdict or ""})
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
            kind=self.curve.point.method,
            has_guide=ERASERS[self.curve.point.method].has_guide,
            unit_length=unit_length,
            checksum=checksum,
            dimensions=dimensions,
        )


def _name(point: Point) -> str:
    return (
        point.method
        if point.method == UNTOUCHED
        else ERASERS[point.method].title.format(rank=point.rank)
    )
