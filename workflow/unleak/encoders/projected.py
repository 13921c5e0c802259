"""Linear maps on top of any encoder: to a chosen width, or by an eraser."""

from typing import Any

import torch
from torch import Tensor, nn

from unleak.encoders.base import Encoder


class Projected(Encoder):
    def __init__(self, trunk: Encoder, width: int) -> None:
        super().__init__()
        self.trunk = trunk
        self.projection = nn.Linear(trunk.width, width)
        self.width = width

    def forward(self, inputs: Any) -> Tensor:
        embedding: Tensor = self.projection(self.trunk(inputs))
        return embedding


class Erased(Encoder):
    """An encoder with an eraser on top.

    It is in float64, as float32 rounding keeps the attribute.
    """

    mean: Tensor
    eraser: Tensor

    def __init__(self, trunk: nn.Module, width: int) -> None:
        super().__init__()
        self.trunk = trunk
        self.width = width
        self.register_buffer("mean", torch.zeros(width, dtype=torch.float64))
        self.register_buffer("eraser", torch.eye(width, dtype=torch.float64))

    def forward(self, inputs: Any) -> Tensor:
        z: Tensor = self.trunk(inputs)
        return (self.mean + (z.double() - self.mean) @ self.eraser).float()
