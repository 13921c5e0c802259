"""The `probe` job: the audit of one model's selected snapshot, and a quick one of the others."""

from collections.abc import Callable
from importlib.metadata import version
from typing import TypeVar

from unleak.networks import choose_device
from unleak.probing.audit import full_audit, quick_audit
from unleak.probing.mlp import Kit
from unleak.probing.replication import replicate
from unleak.probing.rows import Rows
from unleak.storage.audit_records import Audit, Leakage, ProbeRecord
from unleak.storage.embeddings import Embeddings
from unleak.storage.model_records import SELECTED, ModelRecord
from unleak.study.jobs import Site
from unleak.study.paths import RECORD
from unleak.study.specs import ProbeSpec

Result = TypeVar("Result", bound=Leakage)


def probe(spec: ProbeSpec, site: Site) -> ProbeRecord:
    model_folder = site.folder(spec.model)
    kit = Kit(spec.probes, choose_device(site.device))
    outcome = ModelRecord.read(model_folder / RECORD).outcome
    files = {snapshot.name: model_folder / snapshot.file for snapshot in outcome.snapshots}

    def rows_of(name: str) -> Rows:
        stored = Embeddings.read(files[name])
        return Rows.of(stored.vectors, stored.rows, stored.scores, stored.sampled)

    def probed(name: str, audit: Callable[[Rows, Kit], Result], kind: type[Result]) -> Result:
        # Saved one by one, so that an interrupted job goes on where it stopped.
        saved = site.folder(spec) / f"{name}.json"
        if not saved.exists():
            print(f"probing {name}", flush=True)
            audit(rows_of(name), kit).write(saved)
        return kind.read(saved)

    even = {name: probed(name, quick_audit, Leakage) for name in files if name != SELECTED}
    selected = probed(SELECTED, full_audit, Audit) if SELECTED in files else None
    wanted = spec.probes.replication
    return ProbeRecord(
        even=even,
        selected=selected,
        replication=replicate(rows_of(SELECTED), wanted, kit) if selected and wanted else None,
        versions={name: version(name) for name in ("scikit-learn", "scipy")},
    )
