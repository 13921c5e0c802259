"""What `unleak compare` prints and writes."""

import textwrap
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from unleak.reporting.comparison import FURTHER, Comparison
from unleak.reporting.pages.audit import library_versions
from unleak.reporting.pages.audit_tables import AuditTables
from unleak.reporting.pages.rendering import LIMITS, render
from unleak.reporting.pages.statement import Statement
from unleak.reporting.tables.comparisons import LEVEL, printable_pairs
from unleak.reporting.tables.formats import interval, plain_text, score, write_table
from unleak.settings.figures import FigureSettings
from unleak.store.audit_records import worst_audit
from unleak.store.files import write_text
from unleak.store.paths import FIGURE_FORMATS, StudyPaths

_TABLE, _PAIRS, _FIGURE = "methods", "pairs", "tradeoff"
_OF_PAIRS = (
    "Differences are A minus B, with 95% intervals that cover the scored rows or groups, and the "
    "seeds or else the fitting of the probes. Each p is corrected by Holm's method for all pairs "
    "here. A winner leaks less at p < 0.05, and is neither narrower nor clearly less "
    "accurate."
)


def remove_outputs(folder: Path) -> None:
    """Remove the tables, figure and page of an earlier comparison, and no file beside them."""
    paths, ends = StudyPaths(folder), ("parquet", "csv", "md", "tex")
    tables = (paths.table(name, end) for name in (_TABLE, _PAIRS) for end in ends)
    for file in (paths.report, *tables, *(paths.figure(_FIGURE, end) for end in FIGURE_FORMATS)):
        file.unlink(missing_ok=True)


@dataclass(frozen=True)
class ComparisonPage:
    found: Comparison

    @property
    def _titles(self) -> dict[str, str]:
        labels = self.found.labels
        return {
            column: f"accuracy for {name}" if len(labels) > 1 else "accuracy"
            for column, name in labels.items()
        }

    @property
    def table(self) -> pd.DataFrame:
        table = self.found.table

        def written(column: str) -> list[str]:
            return list(map(score, table[column], table[f"{column}_sd"]))

        texts = table[["method"]].assign(width=table["width"].map("{:g}".format))
        if table["seeds"].max() > 1:
            texts["seeds"] = table["seeds"].astype(str)
        for column, title in (self._titles | {"leakage": "leakage"}).items():
            texts[title] = written(column)
        texts["95% interval"] = list(map(interval, table["leakage_low"], table["leakage_high"]))
        for column, title in FURTHER.items():
            if table[column].notna().any():
                texts[title] = written(column)
        texts["verdict"] = table["verdict"]
        texts.attrs["notes"] = [" ".join(self._legend)]
        return texts

    @property
    def _legend(self) -> Iterator[str]:
        audit = self.found.first.audit
        yield (
            f"Leakage is the balanced accuracy of the strongest probe on {audit.scored_rows:,} "
            f"unseen rows, and is {score(audit.floor)} with no leak."
        )
        if self.found.labels:
            yield "Accuracy is the balanced accuracy of a probe for the label."
        if audit.reidentified_chance:
            yield (
                "Reidentified is the share of the groups that half of their rows pick out, which "
                f"is {score(audit.reidentified_chance)} by chance."
            )
        if audit.unlinked:
            yield "The verdicts are of single rows."
        if any(len(seeds) > 1 for seeds in self.found.audited.values()):
            yield "Scores are means ± standard deviations over seeds, and a verdict is their worst."

    @property
    def pairs(self) -> pd.DataFrame:
        titles = {"leakage": "leakage"} | self._titles
        return printable_pairs(self.found.pairs, ["a", "b"], titles, _OF_PAIRS)

    @property
    def conclusions(self) -> Iterator[str]:
        """The ranking, and sentences that name every difference that is real, and no other."""
        pairs, is_any_clear = self.found.pairs, False
        ranked = self.found.table.sort_values("leakage", kind="stable")["method"]
        yield f"From the least leakage to the most, as measured: {', '.join(ranked)}."
        phrases = {"leakage": (-1, "leaks less than")} | {
            column: (1, f'predicts "{name}" better than')
            for column, name in self.found.labels.items()
        }
        for column, (sign, phrase) in phrases.items():
            clear = pairs[pairs[f"{column}_p"] < LEVEL]
            a_is_better = sign * clear[column] > 0
            better, other = (clear["a"].where(w, clear["b"]) for w in (a_is_better, ~a_is_better))
            for name, others in other.groupby(better, sort=False):
                is_any_clear = True
                yield f"{name} {phrase} {' and '.join(others)}."
        scope = "" if self.found.baseline is None else f" from {self.found.baseline}"
        yield f"No {'other ' if is_any_clear else ''}difference{scope} is clear on these rows."
        if worse := self.found.worse:
            yield f"Worse than the baseline: {', '.join(worse)}."
        if single := [name for name, seeds in self.found.audited.items() if len(seeds) == 1]:
            yield (
                f"What is found of a lone embedding ({', '.join(single)}) holds for it alone. "
                "Another seed of its method may differ."
            )

    @property
    def notes(self) -> list[str]:
        """Each note once, under the names that it is about unless it is about all."""
        names: dict[str, dict[str, None]] = {}
        for name, audits in self.found.audits.items():
            for note in (note for audit in audits for note in audit.notes):
                names.setdefault(note, {})[name] = None
        everyone = len(self.found.audited)
        return [n if len(own) == everyone else f"{', '.join(own)}: {n}" for n, own in names.items()]

    def as_text(self) -> str:
        table = self.table
        legend, conclusions, *rest = (
            textwrap.fill(text, 100)
            for text in (*table.attrs["notes"], " ".join(self.conclusions), *self.notes, LIMITS)
        )
        return "\n\n".join([plain_text(table), legend, plain_text(self.pairs), conclusions, *rest])

    def write(self, folder: Path) -> None:
        """Write the tables, the figure and the page."""
        from unleak.reporting.figures.comparison import draw  # Matplotlib takes a second to load.
        from unleak.reporting.figures.job import save_figure, styled

        paths = StudyPaths(folder)
        write_table(paths, _TABLE, self.found.table, self.table)
        write_table(paths, _PAIRS, self.found.pairs, self.pairs)
        with styled(FigureSettings()):
            save_figure(draw(self.found), paths, _FIGURE)
        statements = {}
        for name, seeds in self.found.audited.items():
            audit = worst_audit(each.audit for each in seeds)
            origin = next(each.origin for each in seeds if each.audit is audit)
            said = Statement(audit.by_attribute, origin, title=name)
            statements[name] = said, AuditTables.of(audit)
        page = render(
            "comparison",
            page=self,
            attribute=self.found.first.audit.attribute,
            figure=b64encode(paths.figure(_FIGURE, "png").read_bytes()).decode(),
            statements=statements,
            limits=LIMITS,
            versions=library_versions(),
        )
        write_text(paths.report, page)
