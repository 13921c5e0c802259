"""Probes that read a group's rows together.

Each is linear in means over a group's rows or pairs of rows. Those do not grow with the number of
rows, which is no part of the embedding, and must not pass for a leak of it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from unleak.probes.classical import fit_logistic
from unleak.probes.mlp import ProbeSetup
from unleak.probes.samples import Codes, Logits, Sample, count_pairs, renumbered
from unleak.store.embeddings import Matrix

_WIDEST, _DIRECTIONS = 512, 4


class Groups:
    """The rows of one split, by group."""

    def __init__(self, vectors: Logits, attribute: Codes, group: Codes) -> None:
        self.vectors, self.attribute, self.of_row = vectors, attribute, renumbered(group)
        self.sizes = np.bincount(self.of_row)

    def mean_of(self, values: Logits) -> Logits:
        shares, rows = 1 / self.sizes[self.of_row], np.arange(len(values))
        shape = len(self.sizes), len(rows)
        return np.asarray(
            csr_array((shares.astype(values.dtype), (self.of_row, rows)), shape) @ values
        )

    @cached_property
    def means(self) -> Logits:
        return self.mean_of(self.vectors)

    @cached_property
    def commonest(self) -> Codes:
        """Each group's attribute value."""
        shape = len(self.sizes), int(self.attribute.max()) + 1
        return np.asarray(count_pairs(self.of_row, self.attribute, shape).argmax(axis=1))

    def moments(self, x: Logits) -> tuple[Logits, Logits]:
        """Give the variance of a group's rows and the mean product of two of them, by group and
        column."""
        squares, squared_mean = self.mean_of(np.square(x)), np.square(self.mean_of(x))
        sizes = self.sizes[:, None]
        variance = (squares - squared_mean) * sizes / (sizes - 1).clip(min=1)
        return variance, squares - variance


View = Callable[[Groups], Logits]


def _means(fitting: Groups) -> View:
    return lambda groups: groups.means


def _spread(fitting: Groups) -> View:
    """How alike a group's rows are, in all directions together."""

    def view(groups: Groups) -> Logits:
        order = groups.of_row.argsort(kind="stable")
        x, group = groups.vectors[order], groups.of_row[order]
        # On a log scale, so that repeated rows show, and a few wild ones do not decide.
        steps = np.log(np.square(x[1:] - x[:-1]).mean(axis=1) + 1e-6) * (group[1:] == group[:-1])
        apart = np.bincount(group[1:], steps, len(groups.sizes)) / (groups.sizes - 1).clip(min=1)
        return np.column_stack([apart, *(m.mean(axis=1) for m in groups.moments(groups.vectors))])

    return view


def _pairs(fitting: Groups) -> View:
    """The same along the few directions in which the values differ most in it."""
    x, means, sizes = fitting.vectors[:, :_WIDEST], fitting.means[:, :_WIDEST], fitting.sizes
    products = []
    for value in np.unique(fitting.commonest[sizes > 1]):
        own = (fitting.commonest == value) & (sizes > 1)
        weights = own / (sizes - 1).clip(min=1) / sizes[own].sum()
        of_sums = (means.T * (weights * sizes**2).astype(x.dtype)) @ means
        products.append(of_sums - (x.T * weights[fitting.of_row].astype(x.dtype)) @ x)
    gaps = np.array(products) - np.mean(products, axis=0)
    directions = np.linalg.eigh(np.sum(gaps @ gaps, axis=0))[1][:, -_DIRECTIONS:]
    return lambda groups: np.hstack(groups.moments(groups.vectors[:, :_WIDEST] @ directions))


GROUP_PROBES: dict[str, Callable[[Groups], View]] = {
    "group_logistic": _means,
    "group_spread": _spread,
    "group_pairs": _pairs,
}


def guesses_of_rows(name: str, parts: Sequence[Groups], setup: ProbeSetup) -> list[Logits]:
    """Fit a probe of groups, and guess at the validation and the test rows.

    `parts` start with the fitting rows.
    """
    if name == "group_contrast":
        return _by_contrast(parts, setup)
    fitting, validation, _ = parts
    values = int(fitting.attribute.max()) + 1
    if any(len(np.unique(part.commonest[part.sizes > 1])) < values for part in parts[:2]):
        return [np.zeros((len(part.of_row), values)) for part in parts[1:]]
    seen = list(map(GROUP_PROBES[name](fitting), parts))
    known = seen[0][fitting.sizes > 1]
    mean, spread = known.mean(axis=0), known.std(axis=0).clip(min=1e-6)
    # A group of one row is left to the probes of rows.
    scaled: list[Matrix] = [
        np.where(part.sizes[:, None] > 1, (x - mean) / spread, 0).astype(np.float32)
        for x, part in zip(seen, parts, strict=True)
    ]
    samples = (
        Sample(x[part.sizes > 1], part.commonest[part.sizes > 1])
        for x, part in zip(scaled, (fitting, validation), strict=False)
    )
    predict = fit_logistic(next(samples), next(samples), setup)
    return [predict(x)[part.of_row] for x, part in zip(scaled[1:], parts[1:], strict=True)]


def _by_contrast(parts: Sequence[Groups], setup: ProbeSetup) -> list[Logits]:
    """Where a group has several values, its mean may be what hides them in each row."""
    samples = [
        Sample(np.asarray(part.vectors - part.means[part.of_row], np.float32), part.attribute)
        for part in parts
    ]
    predict = fit_logistic(samples[0], samples[1], setup)
    return [predict(sample.vectors) for sample in samples[1:]]
