"""What can be refused before any job starts."""

from unleak.data.pretrained import find_model
from unleak.pipeline.runs import pending
from unleak.settings.config import Config
from unleak.store.paths import DONE
from unleak.study.grid import Grid
from unleak.study.specs import PretrainedSpec
from unleak.study.supplied import require_supplied_data


def require_inputs(grid: Grid, config: Config) -> None:
    specs = pending(grid, config.results)
    require_supplied_data(specs, config.mirror and config.mirror.resolve())
    for spec in specs:
        if isinstance(spec, PretrainedSpec):
            require_model(spec, config)


def require_model(spec: PretrainedSpec, config: Config) -> None:
    if not (config.results / spec.folder / DONE).exists():
        find_model(spec, config.mirror)
