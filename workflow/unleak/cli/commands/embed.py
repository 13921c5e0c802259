"""`unleak embed`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from unleak.cli.model_options import KeepOption, ModelArgument, RowsArgument, TextOption
from unleak.cli.table_options import DeviceOption, EncodingOption, SheetOption


def embed(
    model: ModelArgument,
    table: RowsArgument,
    out: Annotated[
        Path | None,
        Option(help="A .npy, .csv, .tsv, .jsonl or .parquet file. By default CSV is printed."),
    ] = None,
    text: TextOption = None,
    keep: KeepOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    device: DeviceOption = None,
) -> None:
    """Give each row's embedding, as it was audited."""
    from unleak.exporting.predicting import Request, write_embeddings

    write_embeddings(
        Request(model, table, out, text or (), keep or (), sheet, device or "auto", encoding)
    )
