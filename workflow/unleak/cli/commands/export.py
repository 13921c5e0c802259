"""`unleak export`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from unleak.cli.gate import FAILED_VERDICT, FailOnOption, fails


def export(
    study: Annotated[Path, Argument(help="A study's folder, such as results/reviews.")],
    folder: Annotated[Path, Argument(help="Where to write the model. New or empty.")],
    regularizer: Annotated[str | None, Option(help="In place of the recommended one.")] = None,
    weight: Annotated[float | None, Option(help="Its λ.")] = None,
    seed: Annotated[int | None, Option(help="By default the best on validation rows.")] = None,
    task: Annotated[str | None, Option(help="If the study has several.")] = None,
    encoder: Annotated[str | None, Option(help="If the study has several.")] = None,
    allow_over_budget: Annotated[
        bool, Option("--allow-over-budget", help="Even if the audit does not clear it.")
    ] = False,
    allow_outdated: Annotated[
        bool, Option("--allow-outdated", help="Even if the study's data or settings have moved on.")
    ] = False,
    fail_on: FailOnOption = None,
    onnx: Annotated[bool, Option("--onnx", help="Add a graph for ONNX Runtime.")] = False,
    sentence_transformers: Annotated[
        bool, Option("--sentence-transformers", help="Make it load with SentenceTransformer.")
    ] = False,
) -> None:
    """Write a study's recommended model as a folder of its own, with a model card."""
    from unleak.exporting.card import describe
    from unleak.exporting.choice import Chosen
    from unleak.store.paths import StudyPaths

    wanted = {
        "task": task,
        "encoder": encoder,
        "regularizer": regularizer,
        "weight": weight,
        "seed": seed,
    }
    chosen = Chosen.of(StudyPaths(study.absolute()), wanted, allow_outdated)
    if fails(chosen.audit.verdict, fail_on):
        refusal = (
            f"{describe(chosen.result)} was not exported. Its verdict: {chosen.audit.verdict}."
        )
        print(refusal, chosen.audit.reason, file=sys.stderr)
        raise Exit(FAILED_VERDICT)
    chosen.export(
        folder,
        allow_over_budget=allow_over_budget,
        onnx=onnx,
        sentence_transformers=sentence_transformers,
    )
