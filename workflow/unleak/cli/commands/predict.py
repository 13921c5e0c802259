"""`unleak predict`"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

import unleak
from unleak.cli.model_options import KeepOption, ModelArgument, RowsArgument, TextOption
from unleak.cli.table_options import (
    DeviceOption,
    EmbeddingOption,
    EncodingOption,
    SheetOption,
    keywords,
)


def predict(
    context: Context,
    model: ModelArgument,
    table: RowsArgument,
    out: Annotated[
        Path | None,
        Option(help="A .csv, .tsv, .jsonl or .parquet file. By default CSV is printed."),
    ] = None,
    text: TextOption = None,
    embedding: EmbeddingOption = None,
    keep: KeepOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    device: DeviceOption = None,
) -> None:
    """Predict each row's label, with the probability of every label."""
    unleak.predict(**keywords(context))
