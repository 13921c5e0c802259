"""One model's records, under the names that its study gives it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from unleak.selection.columns import CANDIDATE, MODEL
from unleak.settings.table_task import TableSettings
from unleak.store.audit_records import Audit, Findings, Leakage, ProbeRecord
from unleak.store.check_records import WORST_FIRST, Verdict
from unleak.store.influence import Influence, influence_file
from unleak.store.model_records import SELECTED, ModelRecord, Snapshot
from unleak.store.paths import RECORD
from unleak.store.study_records import Origin
from unleak.study.grid import GridEntry

Score = Literal["leakage", "accuracy"]


@dataclass(frozen=True)
class Result:
    entry: GridEntry
    folder: Path
    model: ModelRecord
    probed: ProbeRecord
    shown: str | None = None
    """The attribute that stands for the model. By default its only one, or the intersection."""
    standing: Mapping[str, float] = field(default_factory=dict)
    """How it stands against the budget, at its worst attribute."""

    @classmethod
    def read(cls, entry: GridEntry, results: Path) -> Self:
        folder = results / entry.probe.model.folder
        probed = ProbeRecord.read(results / entry.probe.folder / RECORD)
        return cls(entry, folder, ModelRecord.read(folder / RECORD), probed)

    @property
    def key(self) -> dict[str, Any]:
        entry, spec = self.entry, self.entry.probe.model
        values = (entry.task, entry.encoder, entry.regularizer, spec.weight, spec.seed)
        return dict(zip(MODEL, values, strict=True))

    @property
    def by_attribute(self) -> dict[str, Findings]:
        names = self.entry.probe.model.tokens.data.task.attribute_names
        return {" × ".join(names): self.probed, **self.probed.further}

    @cached_property
    def audits(self) -> dict[str, Audit]:
        return {
            name: found.selected.model_copy(update={"attribute": name})
            for name, found in self.by_attribute.items()
            if found.selected
        }

    @property
    def attribute(self) -> str:
        return self.shown or next(iter(self.by_attribute))

    @property
    def audit(self) -> Audit | None:
        return self.audits.get(self.attribute)

    @property
    def verdict(self) -> Verdict | None:
        """The worst of all its attributes."""
        return min((a.verdict for a in self.audits.values()), key=WORST_FIRST.index, default=None)

    def influence(self, score: Score) -> Influence:
        place = list(self.by_attribute).index(self.attribute) if score == "leakage" else None
        probes = self.folder / self.entry.probe.folder.name
        return Influence.read(influence_file(probes, place))

    def each_attribute(self) -> list[Self]:
        return [replace(self, shown=name) for name in self.by_attribute]

    def snapshots(self) -> list[tuple[dict[str, Any], Snapshot, Leakage]]:
        """Each probed snapshot: the start of its table row, its record and its leakage."""
        found = self.by_attribute[self.attribute].even | (
            {SELECTED: self.audit} if self.audit else {}
        )
        key = self.key | {"attribute": self.attribute}
        return [
            (key | {"snapshot": each.name, "step": each.step}, each, found[each.name])
            for each in self.model.outcome.snapshots
        ]

    @property
    def candidate(self) -> tuple[Any, ...]:
        return tuple(self.key[column] for column in CANDIDATE)

    @property
    def origin(self) -> Origin:
        data = self.entry.probe.model.tokens.data
        sources = [download.source for download in data.downloads]
        files = {Path(source.path or source.file).name: source.sha256 for source in sources}
        if not isinstance(task := data.task, TableSettings):
            return Origin(files=files, label=getattr(task, "label", None))
        inputs = (*task.text, *task.features)
        return Origin(files=files, inputs=inputs, label=task.label, group=task.group)

    def before(self, results: Sequence["Result"]) -> Mapping[str, Audit]:
        """The audits of the widest model without a regulariser, at its own seed if there is one."""
        baselines = [
            other
            for other in results
            if other.candidate[:2] == self.candidate[:2] and other.audits and other.is_unprotected
        ]
        seed = self.key["seed"]
        best = max(baselines, key=lambda r: (r.model.width, r.key["seed"] == seed), default=self)
        return {} if best.key == self.key else best.audits

    @property
    def is_unprotected(self) -> bool:
        method = self.entry.probe.model.regularizer
        return method.is_baseline and not method.codes


def first_seeds(candidates: pd.DataFrame, results: list[Result]) -> Iterator[Result]:
    """One model of each candidate, in the study's order."""
    wanted = set(candidates[CANDIDATE].itertuples(index=False, name=None))
    for result in results:
        if result.candidate in wanted:
            wanted.remove(result.candidate)
            yield result
