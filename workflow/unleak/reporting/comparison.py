"""What `unleak compare` found: a row for each name, and paired tests between the names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from unleak.reporting.differences import Scored
from unleak.reporting.tables.comparisons import (
    LEVEL,
    difference_columns,
    judged_pairs,
)
from unleak.selection.choices import over_seeds
from unleak.store.audit_records import Audit
from unleak.store.influence import Influence, influence_file, label_influence_file
from unleak.store.study_records import Origin

_SCORES = [
    *("leakage", "leakage_low", "leakage_high", "floor", "chance", "leakage_within"),
    *("leakage_pooled", "leakage_pooled_low", "leakage_pooled_high", "floor_pooled"),
    *("correlation", "reidentified", "reidentified_chance", "width"),
]
FURTHER = {
    "leakage_within": "within a label",
    "leakage_pooled": "group together",
    "correlation": "correlation",
    "reidentified": "reidentified",
}


@dataclass(frozen=True)
class Audited:
    """One embedding's audit, with what a paired test needs."""

    audit: Audit
    origin: Origin
    scores: Mapping[str, Scored]
    """Its leakage, and then its accuracy for each label, by their columns in the tables."""

    @classmethod
    def read(cls, folder: Path, audit: Audit, origin: Origin) -> "Audited":
        file = influence_file(folder, 0)
        scores = {"leakage": Scored(audit.leakage, Influence.read(file))}
        for place, (name, found) in enumerate(audit.other_labels.items()):
            shifts = Influence.read(label_influence_file(file, place))
            scores[f"accuracy.{name}" if place else "accuracy"] = Scored(found.accuracy, shifts)
        return cls(audit, origin, scores)


class Comparison:
    """Several embeddings of the same rows, side by side. Its text is a summary in plain words."""

    def __init__(self, audited: Mapping[str, Sequence[Audited]], baseline: str | None) -> None:
        self.audited, self.baseline = audited, baseline
        self.first = next(iter(audited.values()))[0]
        self.labels = dict(
            zip(list(self.first.scores)[1:], self.first.audit.other_labels, strict=True)
        )

    @property
    def audits(self) -> dict[str, list[Audit]]:
        """Each name's audits, one for each seed."""
        return {name: [each.audit for each in seeds] for name, seeds in self.audited.items()}

    @property
    def table(self) -> pd.DataFrame:
        """A row for each name, with its mean scores over seeds, and their worst verdict."""
        rows = pd.DataFrame(
            {name: getattr(each.audit, name) for name in (*_SCORES, "verdict", "attribute")}
            | {column: found.score for column, found in each.scores.items()}
            | {"method": name, "status": "ok"}
            for name, seeds in self.audited.items()
            for each in seeds
        )
        means = [*self.labels, *_SCORES]
        spreads = [f"{column}_sd" for column in (*self.labels, "leakage", *FURTHER)]
        table = over_seeds(rows, ["method"], means)
        return table[["method", "attribute", "seeds", "verdict", *means, *spreads]]

    @property
    def pairs(self) -> pd.DataFrame:
        """Paired differences `a` − `b`, with intervals and corrected p-values.

        With a baseline, each other name is set against it alone.
        """
        pairs = list(combinations(self.audited, 2))
        if self.baseline is not None:
            pairs = [(name, self.baseline) for name in self.audited if name != self.baseline]
        widths, rows = self.table.set_index("method")["width"], []
        for a, b in pairs:
            row: dict[str, object] = {"attribute": self.first.audit.attribute, "a": a, "b": b}
            row |= {"width_a": widths[a], "width_b": widths[b]}
            for column in self.first.scores:
                sides = ([each.scores[column] for each in self.audited[name]] for name in (a, b))
                row |= difference_columns(column, *sides)
            rows.append(row)
        families = {column: ["attribute"] for column in self.first.scores}
        return judged_pairs(pd.DataFrame(rows), families)

    @property
    def worse(self) -> list[str]:
        """The names that leak significantly more than the baseline.

        So does one that `leaks` where the baseline is cleared, whichever check shows it, and one
        of a higher leakage whose groups are too few to test.
        """
        if self.baseline is None:
            return []
        pairs, verdicts = self.pairs, self.table.set_index("method")["verdict"]
        is_worse = (pairs["leakage"] > 0) & ~(pairs["leakage_p"] >= LEVEL)
        if verdicts[self.baseline] == "no leak found":
            is_worse |= pairs["a"].map(verdicts) == "leaks"
        return pairs["a"][is_worse].tolist()

    # By name, as the page is made from this class.
    def __repr__(self) -> str:
        return str(resolve_name("unleak.reporting.pages.comparison:ComparisonPage")(self).as_text())
