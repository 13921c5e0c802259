"""Rows that are almost the same, such as a text with one word changed or a vector with noise.

A row's near-copies lie far nearer to it than its other neighbours do, and nearer than chance would
put them in a cloud of that many dimensions. So no distance has to be set.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_WIDTH, _BLOCK_ROWS, _TRIES = 96, 1000, 3
_SAMPLED_BLOCKS = 4
_CHANCE, _MOST_RATIO = 1e-4, 0.5

Points = NDArray[np.float32]
Places = NDArray[np.int64]


class Neighbourhood:
    """Finds the near-copies among distinct rows, each of which is taken to have under `most`."""

    def __init__(self, content: pd.DataFrame, most: int) -> None:
        self._index, self._most, self._rng = content.index, most, np.random.default_rng(0)
        self._blocks: list[Places] = []
        if len(content) >= 10 * most:
            is_text, rows = "text" in content, np.arange(len(content))
            self._points = (
                _of_texts(content["text"]) if is_text else _of_vectors(content, self._rng)
            )
            for _ in range(_TRIES if len(rows) > _BLOCK_ROWS else 1):
                self._blocks += _blocks(self._points, rows, self._rng)

    def copies(self) -> Places:
        """One number for all near-copies of a row."""
        return self._linked(self._blocks, self._most)

    def crowds(self) -> Iterator["pd.Series[int]"]:
        """The same for a sample of the rows, if a row had far more near-copies than `most`."""
        of_one_try = self._blocks[: -(-len(self._blocks) // _TRIES)]
        blocks = of_one_try[:: max(1, len(of_one_try) // _SAMPLED_BLOCKS)]
        for most in (4 * self._most, 16 * self._most):
            if blocks and min(map(len, blocks)) > 3 * most:
                rows = np.concatenate(blocks)
                yield pd.Series(self._linked(blocks, most)[rows], self._index[rows])

    def _linked(self, blocks: list[Places], most: int) -> Places:
        from scipy.sparse import coo_array, csgraph  # With scikit-learn, it takes a second to load.

        if not blocks:
            return np.arange(len(self._index))
        pairs = np.concatenate([block[_near_pairs(self._points[block], most)] for block in blocks])
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(self._index),) * 2)
        return np.asarray(csgraph.connected_components(links, directed=False)[1], np.int64)


def _of_texts(texts: "pd.Series[str]") -> Points:
    """Pairs of words, hashed: texts that share no phrase are then all about equally far apart."""
    from sklearn.feature_extraction.text import HashingVectorizer

    hashing = HashingVectorizer(n_features=_WIDTH, ngram_range=(1, 2), token_pattern=r"\w+")
    parts = (texts.iloc[start : start + 50_000] for start in range(0, len(texts), 50_000))
    return np.concatenate([hashing.transform(part).astype(np.float32).toarray() for part in parts])


def _of_vectors(content: pd.DataFrame, rng: np.random.Generator) -> Points:
    width, vectors = content.shape[1], content.to_numpy()
    some = vectors[rng.permutation(len(vectors))[:10_000]].astype(np.float64)
    mean, spread = some.mean(axis=0), some.std(axis=0)
    sketch = np.eye(width) if width <= _WIDTH else rng.normal(size=(width, _WIDTH))
    sketch /= np.where(spread > 0, spread, 1)[:, None]
    parts = np.array_split(vectors, 1 + len(vectors) // 10_000)
    return np.concatenate([((part - mean) @ sketch).astype(np.float32) for part in parts])


def _blocks(points: Points, rows: Places, rng: np.random.Generator) -> Iterator[Places]:
    """Halved along random directions, which seldom part near-copies, until all pairs are few."""
    if len(rows) <= _BLOCK_ROWS:
        yield rows
        return
    order = rows[np.argsort(points[rows] @ rng.standard_normal(points.shape[1], np.float32))]
    for half in np.array_split(order, 2):
        yield from _blocks(points, half, rng)


def _near_pairs(points: Points, most: int) -> Places:
    x = points - points.mean(axis=0, dtype=np.float64)
    lengths = np.square(x).sum(axis=1)
    squared = (lengths + lengths[:, None] - 2 * x @ x.T).clip(min=1e-30)
    nearest = np.sort(np.partition(squared, 2 * most, axis=1)[:, : 2 * most + 1], axis=1)
    usual = nearest[:, most]
    # Twice the neighbours lie within 2^(1/d) times the distance.
    dimensions = 2 * np.log(2) / max(1e-6, np.median(np.log(nearest[:, 2 * most] / usual)))
    ratio = min(_MOST_RATIO, _CHANCE ** (1 / dimensions))
    return np.argwhere(np.triu(squared < ratio**2 * np.minimum(usual, usual[:, None]), 1))
