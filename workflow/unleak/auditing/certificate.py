"""An upper bound for every probe, on an embedding that takes few distinct values.

With c[s, k] rows of the attribute value s and the code k, the best rule on those same rows scores
T = mean over s of the share of its rows in codes where s is the likeliest. No fixed rule scores
more there, the truly best one included, so a bound for one fixed rule that is applied to T holds
for all. docs/concepts/audit.md has the three bounds.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaln, logsumexp, stdtrit, xlogy

from unleak.auditing.intervals import effective_rows, influence
from unleak.probes.rows import AuditRows
from unleak.probes.samples import Codes, count_pairs, renumbered
from unleak.reading.vectors import Mask
from unleak.store.audit_records import Certificate

RISK = 0.05
_MANY_CODES = 32
_LOPSIDED = 0.5
_LEAST_FOR_STUDENT = 5
"""Equal groups of each value. Fewer tell too little of their own spread."""

Counts = NDArray[np.number]
"""Numbers of rows, as (attribute values, codes)."""


def certificate(rows: AuditRows, seed: int) -> Certificate:
    """Bound what any probe reads. An embedding of many values gets no bound."""
    # Where we drew the split, no row was set aside for anything but probes, which need none here.
    scored = rows.within("test") if rows.fold is None else ~rows.within("validation")
    if not rows.has_few_codes:
        return Certificate()
    codes = rows.codes

    def bounds(chosen: Mask) -> tuple[float, float]:
        """The one that is guaranteed, and the approximate one."""
        if len(np.unique(rows.attribute.codes[chosen])) < 2:
            return 0, 0
        s, k = renumbered(rows.attribute.codes[chosen]), codes[chosen]
        test, validation = scored[chosen], rows.within("validation")[chosen]
        if len(np.unique(s[test])) <= s.max():
            return 1, 1
        if rows.group is not None:
            return group_bounds(s[test], k[test], rows.group[chosen][test])
        shape = s.max() + 1, codes.max() + 1
        counts = (count_pairs(s[part], k[part], shape) for part in (test, validation))
        return (row_bound(next(counts), next(counts), np.random.default_rng(seed)),) * 2

    certified, approximate = bounds(np.ones_like(scored))
    within = max((bounds(rows.labels == y)[0] for y in np.unique(rows.labels)), default=0)
    return Certificate(
        codes=int(codes.max()) + 1,
        certified=certified,
        certified_within=within if rows.label and within else None,
        certified_approximate=None if rows.group is None else approximate,
    )


def plug_in(counts: Counts) -> float:
    return float((counts / counts.sum(axis=1, keepdims=True)).max(axis=0).sum() / len(counts))


def hoeffding_bound(counts: Counts) -> float:
    margin = np.sqrt(np.log(1 / RISK) / 2 * np.sum(1 / counts.sum(axis=1))) / len(counts)
    return min(1.0, plug_in(counts) + float(margin))


def binomial_bound(counts: Counts) -> float:
    """Clopper and Pearson's bound, for equally many rows of each value."""
    rows, hits = counts.sum(), counts.max(axis=0).sum()
    return 1.0 if hits == rows else float(betaincinv(hits + 1, rows - hits, 1 - RISK))


def chi_square_bound(counts: Counts) -> float:
    """A bound on the χ² distance, for two values that are as if tossed for each row.

    Its noise grows slowly with the codes.
    """
    gamma = round(min(1, (3 / counts.shape[1]) ** 0.5), 2)
    sizes = counts.sum(axis=0)
    statistic = np.sum(np.square(counts[0] - counts[1]) / sizes.clip(min=1))
    slack = sum(_log_moment(int(size), gamma) for size in sizes if size)
    rate = 1 - np.exp(-gamma / (1 + 2 * gamma))
    square = max(0, gamma * statistic + slack + np.log(1 / RISK)) / (sizes.sum() * rate)
    return min(1.0, 0.5 + 0.5 * float(np.sqrt(square)))


@cache
def _log_moment(rows: int, gamma: float) -> float:
    lean, j = np.linspace(0, 1, 101)[:, None] ** 2, np.arange(rows + 1)
    log_binomial = gammaln(rows + 1) - gammaln(j + 1) - gammaln(rows - j + 1)
    log_binomial = log_binomial + xlogy(j, (1 + lean) / 2) + xlogy(rows - j, (1 - lean) / 2)
    moments = logsumexp(log_binomial - gamma * (2 * j - rows) ** 2 / rows, axis=1)
    return float(np.max(gamma / (1 + 2 * gamma) * rows * lean[:, 0] ** 2 + moments))


def row_bound(test: Counts, validation: Counts, rng: np.random.Generator) -> float:
    """The bound for independent rows.

    The numbers of rows and the validation rows alone choose the bound.
    """
    sizes = test.sum(axis=1)
    # Evening lopsided counts drops so many rows that the cruder bound on all of them is tighter.
    if sizes.min() <= _LOPSIDED * sizes.mean():
        return hoeffding_bound(test)
    if len(test) == 2 and test.shape[1] >= _MANY_CODES:
        return min((_evened, _tossed), key=lambda bound: bound(validation, rng))(test, rng)
    return _evened(test, rng)


def _drawn(counts: Counts, sizes: list[int], rng: np.random.Generator) -> Counts:
    pairs = zip(counts.astype(np.int64), sizes, strict=True)
    return np.array([rng.multivariate_hypergeometric(row, size) for row, size in pairs])


def _evened(counts: Counts, rng: np.random.Generator) -> float:
    return binomial_bound(_drawn(counts, [int(counts.sum(axis=1).min())] * len(counts), rng))


def _tossed(counts: Counts, rng: np.random.Generator) -> float:
    sizes = counts.sum(axis=1)
    rows = max(0, int(2 * sizes.min() - 3 * np.sqrt(2 * sizes.min())))
    first = int(rng.binomial(rows, 0.5))
    if not rows or first > sizes[0] or rows - first > sizes[1]:
        return 1.0
    return chi_square_bound(_drawn(counts, [first, rows - first], rng))


def group_bounds(s: Codes, codes: Codes, groups: Codes) -> tuple[float, float]:
    """Bound the score for a row, as leakage is, so that a group counts by its share of the rows.

    The first bound is Hoeffding's, and the second Student's.
    """
    values, groups = int(s.max()) + 1, renumbered(groups)
    counts = count_pairs(s, codes, (values, codes.max() + 1))
    shares = counts / counts.sum(axis=1, keepdims=True)
    score, weights = plug_in(counts), 1 / counts.sum(axis=1)[s]
    reach = np.sum(np.square(np.bincount(groups, weights) / values))
    guaranteed = min(1.0, score + float(np.sqrt(np.log(1 / RISK) / 2 * reach)))
    if (fewest := effective_rows(s, weights, groups).min()) < _LEAST_FOR_STUDENT:
        return guaranteed, guaranteed
    error = influence(shares.argmax(axis=0)[codes] == s, s, groups).variance ** 0.5
    return guaranteed, min(guaranteed, score + float(stdtrit(fewest - 1, 1 - RISK) * error))
