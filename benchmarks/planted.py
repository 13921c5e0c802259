"""Invented embeddings with a planted leak, or with none. Each gives `unleak.audit`'s arguments."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

Case = dict[str, Any]
ROWS, WIDTH = 6000, 32


def _clean(rng: Generator, rows: int = ROWS, values: int = 2) -> tuple[np.ndarray, np.ndarray]:
    return rng.normal(size=(rows, WIDTH)), rng.integers(values, size=rows)


def _rotated(rng: Generator, x: np.ndarray, s: np.ndarray, **more: Any) -> Case:
    rotation = np.linalg.qr(rng.normal(size=(x.shape[1],) * 2))[0]
    return {"embeddings": (x @ rotation).astype(np.float32), "attribute": s} | more


def _given_split(rows: int) -> np.ndarray:
    return np.repeat(["train", "validation", "test"], [rows * 3 // 5, rows // 5, rows // 5])


def norm(rng: Generator) -> Case:
    """Unequal variances, and a length of 1 ± 0.01 that is 2% more for one value."""
    x, s = _clean(rng)
    x *= np.geomspace(1, 0.1, WIDTH)
    lengths = 1 + 0.01 * rng.normal(size=ROWS) + 0.02 * s
    return _rotated(rng, x * (lengths / np.linalg.norm(x, axis=1))[:, None], s)


def few_rows_of_each_author(rng: Generator) -> Case:
    """150 authors of 40 rows, of which 5% reveal the value."""
    author = np.arange(ROWS) // 40
    x, s = _clean(rng)[0], author % 2
    x[:, 0] += 6 * (2 * s - 1) * (rng.random(ROWS) < 0.05)
    return _rotated(rng, x, s, group=author)


def one_value_of_many(rng: Generator) -> Case:
    x, s = _clean(rng, values=30)
    x[:, 0] += 6 * (s == 7)
    return _rotated(rng, x, s, categorical=True)


def few_rows(rng: Generator) -> Case:
    """5% of the rows reveal the value with certainty."""
    x, s = _clean(rng)
    x[:, 0] += 6 * (2 * s - 1) * (rng.random(ROWS) < 0.05)
    return _rotated(rng, x, s)


def lopsided_labels(rng: Generator) -> Case:
    """40% of the rows lie in eight labels that are 95:5, and the attribute is plain there."""
    x, s = _clean(rng)
    label = np.where(rng.random(ROWS) < 0.4, rng.integers(1, 9, size=ROWS), 0)
    s = np.where(label > 0, (label + (rng.random(ROWS) < 0.05)) % 2, s)
    x[:, 0] += 3 * (2 * s - 1) * (label > 0)
    x[np.arange(ROWS), 1 + label] += 3
    return _rotated(rng, x, s, label=label)


def unseen_rows(rng: Generator) -> Case:
    """A given split with no `aux`, whose training rows are equalised."""
    (x, s), split = _clean(rng), _given_split(ROWS)
    x[:, 0] += s * (split != "train")
    return _rotated(rng, x, s, split=split)


def two_modes(rng: Generator) -> Case:
    """Against one mode, with the same mean and variance."""
    x, s = _clean(rng)
    x[:, 0] = np.where(s, 0.95 * rng.choice([-1, 1], ROWS) + 0.312 * x[:, 0], x[:, 0])
    return _rotated(rng, x, s)


def telling_label(rng: Generator) -> Case:
    """Half the rows lie in labels that have one attribute value. Nothing else leaks."""
    x, s = _clean(rng)
    label = np.where(rng.random(ROWS) < 0.5, 2 + s, rng.integers(2, size=ROWS))
    x[np.arange(ROWS), label] += 6
    return _rotated(rng, x, s, label=label)


def rounding(rng: Generator) -> Case:
    """One value's rows were stored as float16."""
    case = _rotated(rng, *_clean(rng))
    x, s = case["embeddings"], case["attribute"]
    x[s == 1] = x[s == 1].astype(np.float16)
    return case


def wild_lengths(rng: Generator) -> Case:
    """A shift of 1σ, under lengths that vary a millionfold."""
    x, s = _clean(rng)
    x[:, 0] += s - 0.5
    return _rotated(rng, x * np.exp(4 * rng.normal(size=(ROWS, 1))), s)


def many_clusters(rng: Generator) -> Case:
    """300 clusters, each with its own 80:20 mix."""
    cluster = rng.integers(300, size=ROWS)
    x = rng.normal(size=(300, WIDTH))[cluster] + 0.3 * _clean(rng)[0]
    return _rotated(rng, x, (cluster + (rng.random(ROWS) < 0.2)) % 2)


def skew(rng: Generator) -> Case:
    """Mirrored exponentials, with the same mean and variance."""
    x, s = _clean(rng)
    x[:, 0] = (2 * s - 1) * (rng.exponential(size=ROWS) - 1)
    return _rotated(rng, x, s)


def one_label_of_four(rng: Generator) -> Case:
    """It alone leaks, at 0.62."""
    (x, s), label = _clean(rng), rng.integers(4, size=ROWS)
    x[:, 0] += 0.6 * (s - 0.5) * (label == 2)
    return _rotated(rng, x, s, label=label)


def swapped_twins(rng: Generator) -> Case:
    """Each row has a near-copy with the other value, and the leak is the shift between them."""
    x, s = np.tile(_clean(rng, ROWS // 2)[0], (2, 1)), np.arange(ROWS) // (ROWS // 2)
    x[:, 0] += 0.6 * s
    return _rotated(rng, x, s)


def parity(rng: Generator) -> Case:
    """The product of three signs."""
    x, s = _clean(rng)
    x[:, 2] = np.abs(x[:, 2]) * np.sign(x[:, 0] * x[:, 1]) * (2 * s - 1)
    return _rotated(rng, x, s)


def stripes(rng: Generator) -> Case:
    """The value alternates every third of a σ along one direction."""
    x = _clean(rng)[0]
    return _rotated(rng, x, np.floor(3 * x[:, 0]).astype(int) % 2)


def _people(rng: Generator, sizes: Any, width: int = 8) -> tuple[np.ndarray, ...]:
    """Noise, each row's value and each row's person, for people of so many rows."""
    person = np.arange(len(sizes)).repeat(sizes)
    return rng.normal(size=(len(person), width)), person % 2, person


def pooled(rng: Generator) -> Case:
    """100 people of 400 rows, with a shift that one row shows at 0.536."""
    x, s, person = _people(rng, [400] * 100)
    x[:, 0] += 0.18 * s
    return _rotated(rng, x, s, group=person)


def diluted(rng: Generator, few: int = 1) -> Case:
    """120 people of 200 rows, among 8,000 of one."""
    x, s, person = _people(rng, [200] * 120 + [few] * 8000)
    x[:, 0] += 0.16 * s
    return _rotated(rng, x, s, group=person)


def diluted_by_threes(rng: Generator) -> Case:
    return diluted(rng, 3)


def spread(rng: Generator) -> Case:
    """A person's five rows correlate at 0.45 for one value, and at 0.15 for the other."""
    x, s, person = _people(rng, [5] * 3000, 16)
    shared = np.where(s, 0.45, 0.15)[:, None]
    x = np.sqrt(shared) * rng.normal(size=(3000, 16))[person] + np.sqrt(1 - shared) * x
    return _rotated(rng, x, s, group=person)


def spread_by_direction(rng: Generator) -> Case:
    """A person's rows agree along one direction, and the value says along which of two."""
    x, s, person = _people(rng, [5] * 2000, 16)
    rows = np.arange(len(s))
    x[rows, s] = 0.8 * rng.normal(size=2000)[person] + 0.6 * x[rows, s]
    return _rotated(rng, x, s, group=person)


def masked_by_habits(rng: Generator) -> Case:
    """A group has rows of both values, and its own offset drowns the shift between them."""
    x, _, person = _people(rng, [20] * 400)
    s = rng.integers(2, size=len(x))
    x[:, 0] += s
    return _rotated(rng, x + 30 * rng.normal(size=(400, 8))[person], s, group=person)


def unequal_groups(rng: Generator) -> Case:
    """3,000 people have one of 8 codes. 100 have 60 rows, 90% of them in their value's 4."""
    _, s, person = _people(rng, [1] * 3000 + [60] * 100)
    is_telling = (person >= 3000) & (rng.random(len(s)) < 0.8)
    code = np.where(is_telling, 4 * s + rng.integers(4, size=len(s)), rng.integers(8, size=len(s)))
    return {"embeddings": rng.normal(size=(8, 8))[code], "attribute": s, "group": person}


def shared_vectors(rng: Generator) -> Case:
    """16,000 people share 4,000 vectors, each of which tells the value at 99%."""
    (x, tells), shared = _clean(rng, 4000), rng.integers(4000, size=16_000)
    s = tells[shared] ^ (rng.random(len(shared)) < 0.01)
    return {"embeddings": x[shared].astype(np.float32), "attribute": s, "group": np.arange(len(s))}


def shared_vectors_with_no_group(rng: Generator) -> Case:
    return shared_vectors(rng) | {"group": None}


def four_decimals(rng: Generator, decimals: int = 4) -> Case:
    """One value's rows were printed with so many."""
    x, s = _clean(rng, 4000)
    x = np.where(s[:, None], (x / 6).round(decimals), x / 6)
    return {"embeddings": x.astype(np.float32), "attribute": s}


def six_decimals(rng: Generator) -> Case:
    return four_decimals(rng, 6)


def two_labels(rng: Generator) -> Case:
    (x, s), label = _clean(rng, 10_000), rng.integers(2, size=10_000)
    x[:, 0] += 2 * label
    return _rotated(rng, x, s, label=label)


def two_labels_in_a_given_split(rng: Generator) -> Case:
    return two_labels(rng) | {"split": _given_split(10_000)}


def no_label(rng: Generator) -> Case:
    return _rotated(rng, *_clean(rng, 2500))


def authors(rng: Generator) -> Case:
    """100 of them, each with habits and a favourite label of their own."""
    author = np.arange(3000) // 30
    x = _clean(rng, 3000)[0] + 0.5 * rng.normal(size=(100, WIDTH))[author]
    label = (rng.random(3000) < rng.beta(2, 2, 100)[author]).astype(int)
    x[:, 0] += 2 * label
    return _rotated(rng, x, author % 2, label=label, group=author)


def five_copies(rng: Generator) -> Case:
    x, s = _clean(rng, ROWS // 5)
    return _rotated(rng, x.repeat(5, axis=0) + 0.05 * _clean(rng)[0], s.repeat(5))


def many_people(rng: Generator, sizes: Any = (5,) * 3000) -> Case:
    """3,000 of five rows, each with habits of their own."""
    x, s, person = _people(rng, sizes, 16)
    return _rotated(rng, x + 0.5 * rng.normal(size=(len(sizes), 16))[person], s, group=person)


def uneven_people(rng: Generator) -> Case:
    """4,000, with a log-normal number of rows that is 5 on average."""
    return many_people(rng, np.ceil(rng.lognormal(1, 1, 4000)).astype(int))


def talkative_value(rng: Generator) -> Case:
    """People of one value have two rows, and those of the other eight."""
    return many_people(rng, [2, 8] * 1500)


def mixed_groups(rng: Generator) -> Case:
    """60 groups of 100 rows, each with both values."""
    return many_people(rng, [100] * 60) | {"attribute": rng.integers(2, size=6000)}


def few_heavy_people(rng: Generator) -> Case:
    """120 people of 100 rows, among 4,000 of one."""
    return many_people(rng, [100] * 120 + [1] * 4000)


def many_copies(rng: Generator) -> Case:
    """200 rows, each with 20 near-copies."""
    x, s = _clean(rng, 200)
    return _rotated(rng, x.repeat(21, axis=0) + 0.05 * _clean(rng, 4200)[0], s.repeat(21))


Plant = Callable[[Generator], Case]
LEAKS: list[Plant] = [
    *(norm, few_rows_of_each_author, one_value_of_many, few_rows, lopsided_labels, unseen_rows),
    *(two_modes, rounding, wild_lengths, many_clusters, skew, one_label_of_four, swapped_twins),
    *(parity, stripes, pooled, diluted, diluted_by_threes, spread, spread_by_direction),
    *(masked_by_habits, unequal_groups, shared_vectors, shared_vectors_with_no_group),
    *(four_decimals, six_decimals),
]
CLEAN: list[Plant] = [
    *(two_labels, two_labels_in_a_given_split, no_label, authors, five_copies, telling_label),
    *(many_people, uneven_people, talkative_value, mixed_groups, few_heavy_people, many_copies),
]
