"""What every encoder takes and provides."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from unleak.compute.devices import send


@dataclass(frozen=True)
class Tokens:
    ids: Tensor
    """The token ids (n, longest text), padded on the right with any valid id."""
    lengths: Tensor
    """The texts' lengths (n,), on the CPU, where packing needs them."""

    @property
    def mask(self) -> Tensor:
        """A mask (n, longest text) that is true at real tokens."""
        return send(torch.arange(self.ids.shape[1]) < self.lengths[:, None], self.ids.device)


@dataclass(frozen=True)
class EncoderInputs:
    """What earlier stages give an encoder to build itself from."""

    vocabulary_size: int
    pretrained: Path | None = None
    shape: tuple[int, ...] = ()
    """The shape of one row of a table, or one image."""
    keeps_window: bool = True
    """False for a model that was trained and audited without its encoder's sliding window."""


class Encoder(nn.Module):
    """Built as `Encoder(settings, inputs)`. A row's embedding does not depend on its batch."""

    width: int

    def forward(self, inputs: Any, /) -> Tensor:
        """Give the embeddings (n, width) of `Tokens`, or of features (n, *shape)."""
        raise NotImplementedError
