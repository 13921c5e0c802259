"""One model's records, under the names that its study gives it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unleak.reporting.columns import CANDIDATE, MODEL
from unleak.storage.audit_records import Audit, Leakage, ProbeRecord
from unleak.storage.model_records import SELECTED, ModelRecord, Snapshot
from unleak.study.grid import GridEntry
from unleak.study.paths import RECORD


@dataclass(frozen=True)
class Result:
    entry: GridEntry
    folder: Path
    model: ModelRecord
    probed: ProbeRecord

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
    def audit(self) -> Audit | None:
        return self.probed.selected

    def snapshots(self) -> list[tuple[dict[str, Any], Snapshot, Leakage]]:
        """Each probed snapshot: the start of its table row, its record and its leakage."""
        found = self.probed.even | ({SELECTED: self.audit} if self.audit else {})
        return [
            (self.key | {"snapshot": each.name, "step": each.step}, each, found[each.name])
            for each in self.model.outcome.snapshots
        ]


def first_seeds(candidates: pd.DataFrame, results: list[Result]) -> Iterator[Result]:
    """One model of each candidate, in the study's order."""
    wanted = set(candidates[CANDIDATE].itertuples(index=False, name=None))
    for result in results:
        candidate = tuple(result.key[column] for column in CANDIDATE)
        if candidate in wanted:
            wanted.remove(candidate)
            yield result
