"""Random batches with enough rows of each attribute value.

Batches are never sorted by length: that would match the values only at equal length, and length
itself can reveal the attribute.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from unleak.encoders.inputs import Indices
from unleak.settings.training import TrainingSettings
from unleak.training.corpus import Batch, Corpus
from unleak.training.state import State

OUTER_STREAM, INNER_STREAM, PENALTY_STREAM = 0, 1, 2
"""Added to the seed, these keep apart the batches of a step, its inner steps and its measure."""


class Sampler(Iterator[Indices]):
    """Endless batches of `rows`, whose attribute codes are `attribute[rows]`.

    Values come at their natural rates, except that each gets `min_rows_per_value` rows. Where the
    batch is too small for that, it holds a random subset of the values. Rows without an attribute
    come at their natural rate too, but never crowd out two values.
    """

    def __init__(
        self, rows: Indices, attribute: Indices, settings: TrainingSettings, seed: Sequence[int]
    ) -> None:
        self.settings = settings
        self.rng = np.random.default_rng(seed)
        codes = attribute[rows]
        values = np.unique(codes[codes >= 0])
        self.decks = [_Deck(rows[codes == value], self.rng) for value in (*values, -1)]
        self.sizes = np.array([len(deck.rows) for deck in self.decks[:-1]])

    def __next__(self) -> Indices:
        (*decks, unknown), sizes, least = self.decks, self.sizes, self.settings.min_rows_per_value
        size, without = self.settings.batch_size, len(unknown.rows)
        if without:
            drawn = self.rng.hypergeometric(without, sizes.sum(), min(size, without + sizes.sum()))
            without = min(drawn, size - 2 * least)
        room = min(len(decks), (size - without) // least)
        present = self.rng.choice(len(decks), room, replace=False, p=sizes / sizes.sum())
        counts = _counts(sizes[present], size - without, least, self.rng)
        hands = [decks[i].deal(n) for i, n in zip(present, counts, strict=True)]
        return np.concatenate([*hands, unknown.deal(without)])

    def state_dict(self) -> State:
        left = [torch.from_numpy(deck.left) for deck in self.decks]
        return {"random": self.rng.bit_generator.state, "left": left}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state = state["random"]
        for deck, left in zip(self.decks, state["left"], strict=True):
            deck.left = left.numpy()


class Batches(Iterator[Batch]):
    """Endless batches of one split."""

    def __init__(
        self, corpus: Corpus, split: str, settings: TrainingSettings, seed: Sequence[int]
    ) -> None:
        self.corpus = corpus
        self.sampler = Sampler(corpus.split(split), corpus.attribute, settings, seed)

    def __next__(self) -> Batch:
        return self.corpus.batch(next(self.sampler))


def _counts(sizes: Indices, total: int, fewest: int, rng: np.random.Generator) -> Indices:
    least = np.minimum(sizes, fewest)
    counts = np.maximum(rng.multivariate_hypergeometric(sizes, min(total, int(sizes.sum()))), least)
    for _ in range(counts.sum() - total):
        counts[np.argmax(counts - least)] -= 1
    return counts


class _Deck:
    """Deals rows in a random order, and shuffles again when too few are left for a hand."""

    def __init__(self, rows: Indices, rng: np.random.Generator) -> None:
        self.rows = rows
        self._rng = rng
        self.left = rows[:0]

    def deal(self, count: int) -> Indices:
        if len(self.left) < count:
            self.left = self._rng.permutation(self.rows)
        hand, self.left = self.left[:count], self.left[count:]
        return hand
