"""The `probe` job: the audit of one model's selected snapshot, and a quick one of the others."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from unleak.auditing.audit import full_audit, paper_attempts, quick_audit
from unleak.auditing.diagnosis import diagnose
from unleak.auditing.intervals import influence
from unleak.auditing.replication import replicate
from unleak.compute.devices import choose_device
from unleak.probes.guesses import FittedProbe
from unleak.probes.mlp import ProbeSetup
from unleak.probes.rows import AuditRows, groups_of
from unleak.store.audit_records import Audit, Findings, Leakage, ProbeRecord
from unleak.store.embeddings import FURTHER_ATTRIBUTE, Embeddings, number_column
from unleak.store.influence import Influence, influence_file
from unleak.store.model_records import SELECTED, ModelRecord
from unleak.store.parquet import read_table
from unleak.store.paths import NUMBER, OTHER_LABEL, RECORD
from unleak.study.jobs import JobContext
from unleak.study.specs import ProbeSpec

Result = TypeVar("Result", bound=Leakage)
Auditor = Callable[[AuditRows, ProbeSetup, FittedProbe], Result]


def probe(spec: ProbeSpec, context: JobContext) -> ProbeRecord:
    model_folder = context.folder(spec.model)
    device = choose_device(context.device, context.gpu_claims, context.jobs_per_gpu)
    setup = ProbeSetup(spec.probes, device, n_jobs=-1)
    model = ModelRecord.read(model_folder / RECORD)
    files = {snapshot.name: model_folder / snapshot.file for snapshot in model.outcome.snapshots}
    # Snapshots of one size have the same rows, and their probes train as one batch. On some
    # processors that rounds differently, so the selected one is alone, as in `unleak audit`.
    batches = {name: (name == SELECTED, _split_sizes(file)) for name, file in files.items()}
    others = spec.model.tokens.data.task.other_labels
    named = {column: f"{OTHER_LABEL}.{name}" for column, name in others.items()}

    def rows_of(name: str, column: str = "attribute") -> AuditRows:
        stored = Embeddings.read(files[name])
        stored = replace(stored, rows=stored.rows.rename(columns=named))
        rows = _rows(stored, column, model.tokens.data.labels)
        return replace(rows, has_many_copies=model.tokens.data.has_many_copies)

    def findings(column: str, place: int) -> Findings:
        suffix = f"-attribute-{place}" if place else ""
        whole = partial(full_audit, influence_file=influence_file(context.folder(spec), place))
        saved = {name: context.folder(spec) / f"{name}{suffix}.json" for name in files}
        papers: dict[str, FittedProbe] = {}

        def probed(name: str, audit: Auditor[Result], kind: type[Result]) -> Result:
            # Saved one by one, so that an interrupted job goes on where it stopped.
            if not saved[name].exists():
                print(f"probing {name}{suffix}", flush=True)
                if name not in papers:
                    alike = [other for other in files if batches[other] == batches[name]]
                    attempts = paper_attempts((rows_of(n, column) for n in alike), setup)
                    papers.update(zip(alike, attempts, strict=True))
                audit(rows_of(name, column), setup, papers.pop(name)).write(saved[name])
            return kind.read(saved[name])

        return Findings(
            even={name: probed(name, quick_audit, Leakage) for name in files if name != SELECTED},
            selected=probed(SELECTED, whole, Audit) if SELECTED in files else None,
        )

    if SELECTED in files:
        on_accuracy = _influence_on_accuracy(files[SELECTED], model.tokens.data.labels)
        on_accuracy.write(influence_file(context.folder(spec), None))
    names, wanted = spec.model.tokens.data.task.attribute_names, spec.probes.replication
    budget = spec.probes.diagnosis
    return ProbeRecord(
        **dict(findings("attribute", 0)),
        further={
            name: findings(f"{FURTHER_ATTRIBUTE}{name}", place)
            for place, name in enumerate(names if len(names) > 1 else (), 1)
        },
        replication=replicate(rows_of(SELECTED), wanted, setup) if files and wanted else None,
        diagnosis=diagnose(rows_of(SELECTED), budget, setup) if files and budget else None,
        versions={name: version(name) for name in ("scikit-learn", "scipy")},
    )


def _influence_on_accuracy(file: Path, labels: tuple[str, ...]) -> Influence:
    """It is of all test rows, as the model's accuracy is: also those that lack the attribute."""
    stored = Embeddings.read(file)
    is_test = (stored.rows["split"] == "test").to_numpy()
    rows = stored.rows[is_test]
    correct = stored.scores[is_test].argmax(axis=1) == pd.Categorical(rows["label"], labels).codes
    groups = groups_of(rows)
    units = np.arange(len(rows)) if groups is None else groups
    return influence(correct, np.zeros(len(rows), np.int64), units)


def _split_sizes(file: Path) -> Counter[str]:
    return Counter(read_table(file, ["split"])["split"].to_pylist())


def _rows(stored: Embeddings, column: str, labels: tuple[str, ...]) -> AuditRows:
    """Those that have the attribute. They may lack a rare label, which the scores still have."""
    table = stored.rows.assign(
        attribute=stored.rows[column], label=pd.Categorical(stored.rows["label"], labels)
    )
    if number_column(column) in table:
        table[NUMBER] = table[number_column(column)]
    known = table["attribute"].notna().to_numpy()
    chosen = slice(None) if known.all() else known
    sampled = None if stored.sampled is None else stored.sampled[chosen]
    return AuditRows.of(stored.vectors[chosen], table[known], stored.scores[chosen], sampled)
