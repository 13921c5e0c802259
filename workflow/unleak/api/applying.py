"""`unleak.predict` and `unleak.embed`, which are also the commands of those names."""

from typing import Any

from unleak.serving.predicting import Request, write_embeddings, write_predictions
from unleak.settings.config import Device
from unleak.store.paths import Place


def predict(
    model: Place,
    table: Place,
    out: Place | None = None,
    *,
    text: Any = (),
    embedding: str | None = None,
    keep: Any = (),
    sheet: str | None = None,
    encoding: str | None = None,
    device: Device | None = None,
) -> None:
    """Predict each row's label with an exported model, and give the probability of every label.

    It reads the file `table` a part at a time, and writes the file `out`, or else prints CSV.
    For rows in memory, use `unleak.load`.
    """
    write_predictions(Request.of(model, table, out, text, keep, sheet, device, encoding, embedding))


def embed(
    model: Place,
    table: Place,
    out: Place | None = None,
    *,
    text: Any = (),
    embedding: str | None = None,
    keep: Any = (),
    sheet: str | None = None,
    encoding: str | None = None,
    device: Device | None = None,
) -> None:
    """Give each row's embedding by an exported model or an eraser.

    It reads the file `table` a part at a time, and writes the file `out`, or else prints CSV.
    For rows in memory, use `unleak.load`.
    """
    write_embeddings(Request.of(model, table, out, text, keep, sheet, device, encoding, embedding))
