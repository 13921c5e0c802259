"""Which models train side by side on one GPU of a cluster.

Their `share_gpu` job runs the `train` command of each. Every model still has its own `train` job
after that, which finds it finished, or else retries it alone. A Snakemake group would fail, and
lose the markers of all its models, whenever one of them fails.
"""

from collections import defaultdict
from collections.abc import Iterable
from uuid import uuid4

from unleak.study.resources import is_small, training_seconds
from unleak.study.specs import ModelSpec, Spec


def share_gpus(specs: Iterable[Spec], most: int) -> dict[str, tuple[ModelSpec, ...]]:
    """By an id that starts with their number, and is new in every run."""
    by_inputs = defaultdict(list)
    for spec in specs:
        if isinstance(spec, ModelSpec) and spec.rule == "train" and is_small(spec):
            by_inputs[tuple(needed.id for needed in spec.inputs)].append(spec)
    shared = {}
    for models in by_inputs.values():
        # Those of like length end together, and leave no part of the GPU idle.
        models.sort(key=training_seconds, reverse=True)
        for start in range(0, len(models), most):
            if len(together := tuple(models[start : start + most])) > 1:
                shared[f"{len(together)}-models-{uuid4().hex[:12]}"] = together
    return shared


def models_in(shared_id: str) -> int:
    return int(shared_id.partition("-")[0])
