"""Random batches with enough rows of each attribute value.

Batches are never sorted by length: that would match the values only at equal length, and length
itself can reveal the attribute.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from unleak.study.settings.training import TrainingSettings
from unleak.training.corpus import Indices


def draw_batches(
    rows: Indices, attribute: Indices, settings: TrainingSettings, seed: Sequence[int]
) -> Iterator[Indices]:
    """Endless batches of `rows`, whose attribute codes are `attribute[rows]`.

    Values come at their natural rates, except that each gets `min_rows_per_value` rows. Where the
    batch is too small for that, it holds a random subset of the values.
    """
    rng = np.random.default_rng(seed)
    codes = attribute[rows]
    decks = [_Deck(rows[codes == value], rng) for value in np.unique(codes)]
    sizes = np.array([len(deck.rows) for deck in decks])
    room = min(len(decks), settings.batch_size // settings.min_rows_per_value)
    while True:
        present = rng.choice(len(decks), room, replace=False, p=sizes / sizes.sum())
        counts = _counts(sizes[present], settings, rng)
        yield np.concatenate([decks[i].deal(n) for i, n in zip(present, counts, strict=True)])


def _counts(sizes: Indices, settings: TrainingSettings, rng: np.random.Generator) -> Indices:
    least = np.minimum(sizes, settings.min_rows_per_value)
    natural = rng.multivariate_hypergeometric(sizes, min(settings.batch_size, int(sizes.sum())))
    counts = np.maximum(natural, least)
    for _ in range(counts.sum() - settings.batch_size):
        counts[np.argmax(counts - least)] -= 1
    return counts


class _Deck:
    """Deals rows in a random order, and shuffles again when too few are left for a hand."""

    def __init__(self, rows: Indices, rng: np.random.Generator) -> None:
        self.rows = rows
        self._rng = rng
        self._left = rows[:0]

    def deal(self, count: int) -> Indices:
        if len(self._left) < count:
            self._left = self._rng.permutation(self.rows)
        hand, self._left = self._left[:count], self._left[count:]
        return hand
