"""The nearest of many rows, exactly."""

import numpy as np
import torch
from numpy.typing import NDArray

from unleak.compute.products import linear
from unleak.store.embeddings import Matrix

_BLOCK, _BUNDLE = 256, 8


def nearest_rows(known: Matrix, x: Matrix, count: int) -> tuple[Matrix, NDArray[np.int64]]:
    """Find the squared distances and places of the `count` nearest rows to each row of `x`, in
    order.

    Choosing among the distances costs more than computing them. The nearest rows lie in the
    `count` bundles of rows whose own nearest is nearest, so only those are looked through.
    """
    bundle = _BUNDLE if len(known) >= 2 * _BUNDLE * count else 1
    rows = torch.from_numpy(np.pad(known, [(0, -len(known) % bundle), (0, 0)]))
    offsets = rows.square().sum(dim=1)
    offsets[len(known) :] = torch.inf
    bundles = len(rows) // bundle
    members = bundles * np.arange(bundle)[:, None]
    # Filled in place, for the reason in products.py.
    distances = torch.empty(len(x), count, dtype=rows.dtype)
    places = torch.empty(len(x), count, dtype=torch.int64)
    for start in range(0, len(x), _BLOCK):
        own = slice(start, start + _BLOCK)
        block = torch.tensor(x[own])
        apart = linear(-2 * block, rows, offsets)
        chosen = _least(apart.view(-1, bundle, bundles).amin(dim=1).numpy(), count)
        near = torch.from_numpy(chosen[:, None] + members).flatten(1)
        near = near.gather(1, torch.from_numpy(_least(apart.gather(1, near).numpy(), count)))
        values, order = apart.gather(1, near).sort(stable=True)
        distances[own] = (values + block.square().sum(dim=1, keepdim=True)).clip(min=0)
        places[own] = near.gather(1, order)
    return distances.numpy(), places.numpy()


def _least(values: Matrix, count: int) -> NDArray[np.int64]:
    return np.argpartition(values, count - 1, axis=1)[:, :count]
