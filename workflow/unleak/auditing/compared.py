"""The audits behind `unleak compare`: one split for all embeddings, and a job for each."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from unleak.auditing.attributes import audit_rows
from unleak.auditing.audit import full_audit
from unleak.compute.devices import choose_device
from unleak.data.dataset import Rows
from unleak.data.submission import Submission
from unleak.data.submission_splits import split_for_audit
from unleak.errors import InputError
from unleak.probes.mlp import ProbeSetup
from unleak.probes.rows import AuditRows, Column
from unleak.settings.probes import ProbeSettings
from unleak.store.audit_records import Audit
from unleak.store.influence import influence_file
from unleak.store.parquet import read_frame, write_frame
from unleak.store.paths import OTHER_LABEL, RECORD, ROWS
from unleak.study.jobs import JobContext
from unleak.study.specs import AuditSpec

_VECTORS = "vectors.safetensors"
_OTHER_COPIES = (
    "This embedding has other copies than the first, whose split it shares. Copies that lie in "
    "several splits let a probe know a row again."
)


@dataclass(frozen=True)
class SharedSplit:
    """The split that `unleak audit` gives the first embedding. No later one changes it."""

    given: pd.DataFrame
    rows: Rows
    settings: ProbeSettings
    label: str
    """The name of the first label, whose accuracy is measured as that of any further one."""

    @classmethod
    def of(cls, first: Submission, label: str, settings: ProbeSettings) -> Self:
        if len(first.attributes) > 1:
            raise InputError("A comparison is about one attribute. Make one for each.")
        rows = split_for_audit(first.on(*next(iter(first.attributes.items()))), settings)
        # It refuses too few rows now, and not in a job.
        AuditRows.of(np.empty((len(rows.table), 0), np.float32), rows.table, None)
        return cls(first.table, rows, settings, label)

    def stage(self, given: Submission, results: Path) -> tuple[AuditSpec, tuple[str, ...]]:
        """Leave what one embedding's job reads, unless its audit is there, and give its notes."""
        own = self.rows
        if given.table is not self.given:
            if not given.table.reset_index(drop=True).equals(self.given.reset_index(drop=True)):
                raise InputError(
                    "its rows differ from those of the first embedding, or are in another order. "
                    "Pair each with one table, by a column of ids."
                )
            given = replace(given, table=self.given)
            own = split_for_audit(given.on("", self.given["attribute"]), self.settings)
        vectors = np.ascontiguousarray(given.vectors[self.given.index.isin(self.rows.table.index)])
        content = hashlib.sha256(self._as_text + str(vectors.dtype).encode())
        content.update(vectors.data)
        spec = AuditSpec(
            content=content.hexdigest(),
            width=vectors.shape[1],
            has_many_copies=self.rows.has_many_copies or own.has_many_copies,
            probes=self.settings,
        )
        if not ((folder := results / spec.folder) / RECORD).exists():
            write_frame(folder / ROWS, self._stored)
            save_file({"vectors": vectors}, folder / _VECTORS)
        return spec, (*own.notes, *([] if own.table.equals(self.rows.table) else [_OTHER_COPIES]))

    @cached_property
    def _as_text(self) -> bytes:
        return self._stored.to_csv().encode()

    @cached_property
    def _stored(self) -> pd.DataFrame:
        """Categories keep their order in it, and so give the audit that they would in memory."""
        table = self.rows.table.copy()
        if "label" in table:
            table.insert(0, f"{OTHER_LABEL}.{self.label}", table["label"])
        for name in table.filter(regex=f"^(attribute$|label$|{OTHER_LABEL})"):
            column = Column.of(table[name])
            table[name] = pd.Categorical.from_codes(column.codes, pd.Index(column.names))
        return table.reset_index(drop=True)


def audit_staged(spec: AuditSpec, context: JobContext) -> Audit:
    """The `audit` job."""
    setup = ProbeSetup(spec.probes, choose_device(context.device), n_jobs=-1)
    return audit_in(context.folder(spec), spec, setup)


def audit_in(
    folder: Path,
    spec: AuditSpec,
    setup: ProbeSetup,
    progress: Callable[[float, str], None] | None = None,
) -> Audit:
    table, vectors = read_frame(folder / ROWS), load_file(folder / _VECTORS)["vectors"]
    given = Submission(vectors, table, {}, is_split=True, has_many_copies=spec.has_many_copies)
    rows, notes = audit_rows(given, spec.probes)
    return full_audit(
        rows, setup, None, notes, influence_file(folder, 0), progress, stands_alone=True
    )


def remove_staged(results: Path) -> None:
    """Remove the copies of a user's rows and vectors. The audits stay."""
    for name in (ROWS, _VECTORS):
        for file in (results / AuditSpec.stage_folder).glob(f"*/{name}"):
            file.unlink()
