"""`unleak.export`, which is also the command `unleak export`."""

from pathlib import Path

from unleak.errors import NotClearedError
from unleak.exporting.card import describe
from unleak.exporting.choice import Chosen
from unleak.selection.gate import Gate, fails
from unleak.store.paths import Place, StudyPaths, as_path


def export(
    study: Place,
    folder: Place,
    *,
    regularizer: str | None = None,
    weight: float | None = None,
    seed: int | None = None,
    task: str | None = None,
    encoder: str | None = None,
    allow_over_budget: bool = False,
    allow_outdated: bool = False,
    fail_on: Gate | None = None,
    onnx: bool = False,
    sentence_transformers: bool = False,
) -> Path:
    """Write the recommended model of the finished `study` into a new `folder`, with its card.

    The keywords are the options of `unleak export`. A model that is not cleared raises
    `NotClearedError`.
    """
    wanted = {
        "task": task,
        "encoder": encoder,
        "regularizer": regularizer,
        "weight": weight,
        "seed": seed,
    }
    chosen = Chosen.of(StudyPaths(as_path(study).absolute()), wanted, allow_outdated)
    if fails((audit := chosen.audit).verdict, fail_on):
        raise NotClearedError(
            f"{describe(chosen.result)} was not exported. Its verdict: {audit.verdict}. "
            f"{audit.reason}",
            audit,
        )
    chosen.export(
        path := as_path(folder),
        allow_over_budget=allow_over_budget,
        onnx=onnx,
        sentence_transformers=sentence_transformers,
    )
    return path
