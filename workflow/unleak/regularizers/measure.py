"""How a measure between two samples becomes a penalty on a batch."""

from itertools import combinations

import torch
from torch import Tensor

from unleak.compute.devices import full_precision, send
from unleak.errors import InputError
from unleak.regularizers.base import Penalty
from unleak.settings.regularizers import MeasureSettings

MIN_ROWS = 2
"""An unbiased variance or MMD needs two rows of each side."""


def require_batch(z: Tensor, s: Tensor) -> None:
    if z.ndim != 2 or s.shape != z.shape[:1]:
        raise InputError(
            "A penalty takes embeddings (n, d) and an attribute (n,), "
            f"not {tuple(z.shape)} and {tuple(s.shape)}."
        )


class SimilarityMeasure(Penalty):
    """The mean of `between` over all pairs of attribute values: with two, the paper's formula."""

    sorts_rows_on_host = True

    def __init__(self, settings: MeasureSettings) -> None:
        super().__init__()
        self.within_label = settings.within_label

    def between(self, p: Tensor, q: Tensor) -> Tensor:
        """The measure between samples (m, d) and (n, d), each of two rows or more."""
        raise NotImplementedError

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        require_batch(z, s)
        # Half precision makes the Sinkhorn divergence wrong by a factor of two, or NaN.
        z = z.to(torch.promote_types(z.dtype, torch.float32))
        pairs, compared_rows = [], 0
        s = s.cpu()
        for stratum in self._strata(s, label):
            places = ((stratum & (s == value)).nonzero()[:, 0] for value in s[stratum].unique())
            sides = [z.index_select(0, send(p, z.device)) for p in places if len(p) >= MIN_ROWS]
            pairs += list(combinations(sides, 2))
            compared_rows += sum(map(len, sides)) if len(sides) > 1 else 0
        # A function of all of z, so that backward() always works and a broken row always shows.
        zero = (z * 0).sum()
        if not pairs:
            self.skipped += 1
            return zero
        self.partial += compared_rows < len(z)
        with full_precision(z.device):
            return zero + torch.stack([self.between(p, q) for p, q in pairs]).mean()

    def _strata(self, s: Tensor, label: Tensor | None) -> list[Tensor]:
        if not self.within_label:
            return [torch.ones_like(s, dtype=torch.bool)]
        if label is None:
            raise InputError("With within_label, call the penalty as penalty(z, s, label).")
        label = label.cpu()
        return [label == value for value in label.unique()]
