"""`unleak export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import unleak
from unleak.cli.gate import FailOnOption
from unleak.cli.table_options import keywords


def export(
    context: Context,
    study: Annotated[Path, Argument(help="A study's folder, such as results/reviews.")],
    folder: Annotated[Path, Argument(help="Where to write the model. New or empty.")],
    regularizer: Annotated[
        str | None, Option(help="A method in place of the recommended one.")
    ] = None,
    weight: Annotated[float | None, Option(help="That method's λ.")] = None,
    seed: Annotated[
        int | None, Option(help="The seed. By default the best on validation rows.")
    ] = None,
    task: Annotated[str | None, Option(help="The task, if the study has several.")] = None,
    encoder: Annotated[str | None, Option(help="The encoder, if the study has several.")] = None,
    allow_over_budget: Annotated[
        bool, Option("--allow-over-budget", help="Export it even if it is not cleared.")
    ] = False,
    allow_outdated: Annotated[
        bool, Option("--allow-outdated", help="Export it even if the study has changed since.")
    ] = False,
    fail_on: FailOnOption = None,
    onnx: Annotated[bool, Option("--onnx", help="Add a graph for ONNX Runtime.")] = False,
    sentence_transformers: Annotated[
        bool, Option("--sentence-transformers", help="Make it load with SentenceTransformer.")
    ] = False,
) -> None:
    """Write a study's recommended model as a folder of its own, with a model card."""
    unleak.export(**keywords(context))
