"""A batch encoded in a few pieces of like length, which spares a CPU most of the padding.

The embeddings are joined again in the batch's order, so a penalty sees the same random batch.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from unleak.encoders.base import Tokens

_COST_OF_A_PIECE = 100
"""What a piece costs, in tokens. Each reads all weights again, and adds to all their gradients."""


def in_pieces(encode: Callable[[Tokens], Tensor], tokens: Tokens) -> Tensor:
    lengths, order = tokens.lengths.sort(descending=True, stable=True)
    pieces = zip(*(x.tensor_split(cuts(lengths.tolist())) for x in (order, lengths)), strict=True)
    parts = [encode(Tokens(tokens.ids[rows, : int(sizes[0])], sizes)) for rows, sizes in pieces]
    return torch.cat(parts)[order.argsort()]


def cuts(lengths: list[int]) -> list[int]:
    """Where to cut falling `lengths` so that the padded pieces cost least."""
    starts = np.flatnonzero(np.diff(lengths, prepend=-1)).tolist()
    cheapest: dict[int, tuple[int, list[int]]] = {len(lengths): (0, [])}
    for start in reversed(starts):
        cheapest[start] = min(
            (_COST_OF_A_PIECE + (end - start) * lengths[start] + cost, [end, *later])
            for end, (cost, later) in cheapest.items()
        )
    return cheapest[0][1][:-1]
