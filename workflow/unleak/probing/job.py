"""The `probe` job: all probes on all snapshots of one model."""

from unleak.networks import choose_device
from unleak.probing.panel import run_panel
from unleak.storage.audit_records import ProbeRecord, SnapshotScores
from unleak.storage.embeddings import Embeddings
from unleak.storage.model_records import SELECTED, ModelRecord
from unleak.study.jobs import Site
from unleak.study.paths import RECORD
from unleak.study.specs import ProbeSpec


def probe(spec: ProbeSpec, site: Site) -> ProbeRecord:
    model_folder = site.folder(spec.model)
    device = choose_device(site.device)
    results = []
    for snapshot in ModelRecord.read(model_folder / RECORD).outcome.snapshots:
        # Saved one by one, so that an interrupted job goes on where it stopped.
        saved = site.folder(spec) / f"{snapshot.name}.json"
        if not saved.exists():
            print(f"probing {snapshot.name}", flush=True)
            embeddings = Embeddings.read(model_folder / snapshot.file)
            scores = run_panel(embeddings, spec.probes, device, full=snapshot.name == SELECTED)
            SnapshotScores(snapshot=snapshot.name, scores=scores).write(saved)
        results.append(SnapshotScores.read(saved))
    return ProbeRecord(snapshots=tuple(results))
