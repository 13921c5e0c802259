"""What every encoder takes and provides."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from unleak.devices import send


@dataclass(frozen=True)
class Tokens:
    ids: Tensor
    """(n, longest text), padded on the right with any valid id."""
    lengths: Tensor
    """(n,), on the CPU, where packing needs them."""

    @property
    def mask(self) -> Tensor:
        """(n, longest text): true at real tokens."""
        return send(torch.arange(self.ids.shape[1]) < self.lengths[:, None], self.ids.device)


@dataclass(frozen=True)
class EncoderInputs:
    """What earlier stages give an encoder to build itself from."""

    vocabulary_size: int
    pretrained: Path | None = None
    shape: tuple[int, ...] = ()
    """Of one row of a table, or one image."""
    keeps_window: bool = True
    """False for a model that was trained and audited without its encoder's sliding window."""


class Encoder(nn.Module):
    """Built as `Encoder(settings, inputs)`. A row's embedding does not depend on its batch."""

    width: int

    def forward(self, inputs: Any, /) -> Tensor:
        """(n, width), from `Tokens` or from features (n, *shape)."""
        raise NotImplementedError
