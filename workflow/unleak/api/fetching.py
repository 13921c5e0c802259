"""`unleak.fetch` and `unleak.example`, which are also the commands of those names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from unleak.pipeline.current import current_grid
from unleak.pipeline.jobs import run_store_job
from unleak.pipeline.shown import require_own_place
from unleak.store.paths import DONE, SPEC, Place, as_path
from unleak.study.jobs import StoreOrder
from unleak.study.loading import configured
from unleak.study.specs import Spec
from unleak.study.supplied import keep_private, require_supplied_data

_RULES = ("download", "fetch_model")


def example(folder: Place = ".") -> None:
    """Write a table of real sentences and their vectors into `folder`, to try unleak on."""
    from unleak.data.builtin.example import TABLE, VECTORS, write_example  # It loads scikit-learn.

    rows = write_example(path := as_path(folder))
    print(f"{path / TABLE}: {rows:,} sentences of State of the Union addresses.")
    print(f"{path / VECTORS}: a vector for each.")


def fetch(
    study: Place | None = None,
    *,
    out: Place | None = None,
    mirror: Place | None = None,
    task: str | Sequence[str] = (),
    config: Mapping[str, Any] | None = None,
) -> None:
    """Put a study's data and pretrained models in the store, so that its jobs need no network."""
    settings = configured(
        config, out, study=study and str(study), mirror=mirror, tasks=task or None
    )
    grid = current_grid(settings)
    require_own_place(grid, settings)
    models = (entry.probe.model for entry in grid.entries)
    pending = {spec.folder: spec for spec in _unfinished(models, settings.results)}
    mirror = settings.mirror and settings.mirror.resolve()
    require_supplied_data(pending.values(), mirror)
    for spec in (spec for spec in pending.values() if spec.rule in _RULES):
        print(f"{spec.rule} {spec.id}", flush=True)
        folder = settings.results / spec.folder
        order = StoreOrder(spec=spec.model_dump(mode="json"), device=settings.device, mirror=mirror)
        order.write(folder / SPEC)
        keep_private(grid, settings.results, mirror)
        run_store_job(spec.rule, folder / DONE)
    print(f"{grid.study} has nothing left to download into {settings.results}.")


def _unfinished(specs: Iterable[Spec], results: Path) -> Iterator[Spec]:
    """As Snakemake plans: the inputs of a finished artefact are needed no longer."""
    for spec in specs:
        if not (results / spec.folder / DONE).exists():
            yield spec
            yield from _unfinished(spec.inputs, results)
