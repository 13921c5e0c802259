"""An MLP with its gradient written out, as autograd would cost a small probe more than its sums.

All weights lie in one vector. With a further first dimension, on the weights and on the rows,
several networks learn as a batch.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from unleak.compute.products import linear

_SLOPE = 0.01
_STARTS = 2**17
DRIFT = 0.1
"""How fast the directions learn, relative to the layers above them."""

Layers = list[Tensor]
"""Each layer's weight and bias, as views. The change of the directions comes last, if any."""


class Dropout:
    """Deals dropout's masks as stretches of one long draw.

    A new draw for each mask would take a sixth of a small probe's step.
    """

    def __init__(self, rate: float, most: int, seed: int, device: torch.device) -> None:
        """`most` is the size of the largest mask."""
        self._rng = np.random.default_rng(seed)
        is_kept = self._rng.random(most + _STARTS, np.float32) >= rate
        self._drawn = torch.tensor(is_kept / (1 - rate), dtype=torch.float32, device=device)

    def mask(self, shape: Sequence[int]) -> Tensor:
        """Give what torch's dropout would multiply by."""
        start = int(self._rng.integers(_STARTS))
        return self._drawn[start : start + math.prod(shape)].view(*shape)


class Network:
    """An MLP like `networks.mlp`. With `directions` (widths[0], d), it reads only those."""

    def __init__(
        self,
        widths: Sequence[int],
        dropout: float = 0,
        directions: Tensor | None = None,
    ) -> None:
        self.widths, self.dropout, self.directions = widths, dropout, directions
        self.shapes: list[tuple[int, ...]] = [
            s for i, o in pairwise(widths) for s in ((o, i), (o,))
        ]
        self.shapes += [] if directions is None else [tuple(directions.shape)]

    def first_weights(self, generator: torch.Generator) -> Tensor:
        """Draw the weights as `nn.Linear` would."""
        weights = torch.zeros(sum(map(math.prod, self.shapes)), dtype=torch.float32)
        layers = self.layers(weights)
        for place, inputs in enumerate(self.widths[:-1]):
            for part in layers[2 * place : 2 * place + 2]:
                part.uniform_(-(inputs**-0.5), inputs**-0.5, generator=generator)
        return weights

    def layers(self, weights: Tensor) -> Layers:
        parts = weights.detach().split([math.prod(shape) for shape in self.shapes], dim=-1)
        return [part.unflatten(-1, shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def logits(self, layers: Layers, x: Tensor) -> Tensor:
        """Give the logits of one network, without dropout."""
        return torch.cat([self._forward(layers, part, None)[0][-1] for part in x.split(1024)])

    def gradient(
        self, layers: Layers, x: Tensor, truth: Tensor, shares: Tensor, dropout: Dropout | None
    ) -> Tensor:
        """Give the gradient of the cross-entropy with one-hot `truth`, summed over the rows by
        `shares` (rows, 1)."""
        states, masks = self._forward(layers, x, dropout)
        error = states.pop().softmax(dim=-1).sub_(truth).mul_(shares)
        parts: list[Tensor] = []
        for place in reversed(range(len(states))):
            parts[:0] = linear(error.mT, states[place].mT).flatten(-2), error.sum(dim=-2)
            if place or self.directions is not None:
                error = linear(error, layers[2 * place].mT)
            if place:
                error = error.mul_(masks.pop()) if masks else error
                error = torch.ops.aten.leaky_relu_backward.default(
                    error, states[place], _SLOPE, True
                )
        if self.directions is not None:
            parts.append(linear(error.mT, x.mT).flatten(-2).mul_(DRIFT))
        return torch.cat(parts, dim=-1)

    def _forward(
        self, layers: Layers, x: Tensor, dropout: Dropout | None
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The input of each layer and the logits, and the dropout that all networks share."""
        if self.directions is not None:
            x = linear(x, self.directions.add(layers[-1], alpha=DRIFT))
        states, masks = [x], []
        for place in range(len(self.widths) - 1):
            if place:
                leaky_relu_(x, _SLOPE)
                if dropout:
                    masks.append(dropout.mask(x.shape[-2:]))
                    x.mul_(masks[-1])
            states.append(x := linear(x, layers[2 * place], layers[2 * place + 1]))
        return states, masks
