"""What an encoder reads of each row: a text's tokens, or a table's or an image's features."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unleak.compute.devices import send
from unleak.encoders.base import Tokens
from unleak.store.data_records import Scaling
from unleak.store.embeddings import Matrix

Indices = NDArray[np.int64]

_INFERENCE_ROWS, _INFERENCE_TOKENS = 1024, 2048
_SMALL_ENCODER, _SMALL_ENCODER_TOKENS = 1_000_000, 8192
"""With so few parameters, larger batches save time. With more, they only take memory."""


def by_length(lengths: Indices, encoder: nn.Module) -> list[Indices]:
    """Positions in batches of like length, for inference: padding changes no embedding."""
    is_small = sum(parameter.numel() for parameter in encoder.parameters()) < _SMALL_ENCODER
    tokens = _SMALL_ENCODER_TOKENS if is_small else _INFERENCE_TOKENS
    order = np.argsort(-lengths, kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = np.clip(tokens // max(1, lengths[order[start]]), 8, _INFERENCE_ROWS)
        batches.append(order[start : start + size])
        start += size
    return batches


class Texts:
    shape = ()

    def __init__(self, ids: pa.Array, device: torch.device) -> None:
        self.device = device
        self._ids = torch.tensor(ids.values.to_numpy(), device=device)
        self._starts = ids.offsets.to_numpy()
        self.lengths: Indices = np.diff(self._starts).astype(np.int64)

    def take(self, rows: Indices) -> Tokens:
        lengths = self.lengths[rows]
        # Padding repeats a text's last token, which is a valid id under any tokenizer.
        positions = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        places = send(torch.from_numpy(self._starts[rows, None] + positions), self.device)
        return Tokens(self._ids[places].long(), torch.from_numpy(lengths))

    def as_lists(self, rows: Indices) -> list[list[int]]:
        ids = self._ids.cpu().numpy()
        return [ids[self._starts[row] : self._starts[row + 1]].tolist() for row in rows]


class Features:
    def __init__(
        self, values: NDArray[np.number], device: torch.device, channels: Sequence[Scaling] = ()
    ) -> None:
        """`values` is (n, *shape)."""
        self.device = device
        self._values = torch.from_numpy(np.require(values, requirements="W")).to(device)
        self.shape = values.shape[1:]
        self.lengths: Indices = np.ones(len(values), np.int64)
        scalings = [(channel.mean, channel.std) for channel in channels]
        self._channels = (
            torch.tensor(scalings, dtype=torch.float32, device=device).T[..., None, None]
            if scalings
            else None
        )

    def take(self, rows: Indices) -> Tensor:
        values = self._values[send(torch.tensor(rows), self.device)].float()
        if self._channels is None:
            return values
        mean, std = self._channels
        return values.sub(mean).div(std)


def in_batches(
    forward: Callable[[Tokens | Tensor], Sequence[Tensor]],
    encoder: nn.Module,
    inputs: Texts | Features,
    rows: Indices,
    mapping: Callable[..., Iterable[Any]] = map,
) -> list[Matrix]:
    """Each output of `forward` for all `rows`, in their order. `mapping` may use threads."""

    @torch.no_grad()
    def outputs(batch: Indices) -> list[Matrix]:
        return [output.cpu().numpy() for output in forward(inputs.take(rows[batch]))]

    batches = by_length(inputs.lengths[rows], encoder)
    whole: list[Matrix] = []
    # Filled in place, for the reason in products.py.
    for batch, parts in zip(batches, mapping(outputs, batches), strict=True):
        whole = whole or [np.empty((len(rows), *part.shape[1:]), part.dtype) for part in parts]
        for matrix, part in zip(whole, parts, strict=True):
            matrix[batch] = part
    return whole
