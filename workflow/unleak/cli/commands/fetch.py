"""`unleak fetch`: a study's downloads, for clusters whose compute nodes have no network."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unleak.cli.configured import OutOption, StudyOption, read_config

if TYPE_CHECKING:
    from unleak.study.specs import Spec

_RULES = ("download", "fetch_model")


def fetch(
    study: StudyOption = None,
    out: OutOption = None,
    mirror: Annotated[Path | None, typer.Option(help="A folder of local copies.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Only this task. Repeatable.")] = None,
) -> None:
    """Put a study's data and pretrained models in the store.

    Its jobs then need no network. Options default to the values in ./config.yaml.
    """
    from unleak.pipeline.current import current_grid
    from unleak.pipeline.jobs import run_store_job
    from unleak.pipeline.shown import require_own_place
    from unleak.store.paths import DONE, SPEC
    from unleak.study.jobs import StoreOrder
    from unleak.study.supplied import keep_private, require_supplied_data

    config = read_config(study=study, results=out, mirror=mirror, tasks=task or None)
    grid = current_grid(config)
    require_own_place(grid, config)
    models = (entry.probe.model for entry in grid.entries)
    pending = {spec.folder: spec for spec in _unfinished(models, config.results)}
    mirror = config.mirror and config.mirror.resolve()
    require_supplied_data(pending.values(), mirror)
    for spec in (spec for spec in pending.values() if spec.rule in _RULES):
        print(f"{spec.rule} {spec.id}", flush=True)
        folder = config.results / spec.folder
        order = StoreOrder(spec=spec.model_dump(mode="json"), device=config.device, mirror=mirror)
        order.write(folder / SPEC)
        keep_private(grid, config.results, mirror)
        run_store_job(spec.rule, folder / DONE)
    print(f"{grid.study} has nothing left to download into {config.results}.")


def _unfinished(specs: Iterable["Spec"], results: Path) -> Iterator["Spec"]:
    """As Snakemake plans: the inputs of a finished artefact are needed no longer."""
    from unleak.store.paths import DONE

    for spec in specs:
        if not (results / spec.folder / DONE).exists():
            yield spec
            yield from _unfinished(spec.inputs, results)
