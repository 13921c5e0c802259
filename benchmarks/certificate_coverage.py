"""How often the certificate holds where groups differ in size.

    python benchmarks/certificate_coverage.py

Each group leans to its value's codes in its own measure, and the larger ones lean more.
"""

from collections.abc import Callable

import numpy as np
from harness import record
from numpy.random import Generator

from unleak.auditing.certificate import group_bounds

Design = Callable[[Generator], np.ndarray]
"""Gives the number of rows of each group."""
DESIGNS: dict[str, Design] = {
    "200 groups of 20": lambda rng: np.full(200, 20),
    "3,000 of 1 and 100 of 60": lambda rng: np.repeat([1, 60], [3000, 100]),
    "1,000 of 1 and 12 of 200": lambda rng: np.repeat([1, 200], [1000, 12]),
    "500 of 4 and 2 of 1,000": lambda rng: np.repeat([4, 1000], [500, 2]),
    "400 log-normal": lambda rng: np.ceil(rng.lognormal(1.5, 1.2, 400)).astype(int),
    "400 by Zipf's law": lambda rng: 1000 // np.arange(1, 401),
}


def simulate(design: Design, trials: int, rng: Generator, codes: int = 8) -> dict[str, float]:
    """The share of trials in which each bound is over the best rule's true score, and its slack."""
    slacks = []
    for _ in range(trials):
        sizes = design(rng)
        group = np.arange(len(sizes)).repeat(sizes)
        s, lean = group % 2, 0.55 + 0.3 * np.log(sizes) / np.log(sizes.max())
        is_own = rng.random(len(s)) < rng.beta(2 * lean, 2 * (1 - lean))[group]
        code = 2 * rng.integers(codes // 2, size=len(s)) + np.where(is_own, s, 1 - s)
        truth = np.mean([lean[group][s == value].mean() for value in (0, 1)])
        slacks.append(np.array(group_bounds(s, code, group)) - truth)
    covered, slack = np.mean(np.array(slacks) >= 0, axis=0), np.mean(slacks, axis=0)
    names = ("guaranteed", "approximate", "guaranteed_slack", "approximate_slack")
    return dict(zip(names, map(float, (*covered, *slack)), strict=True))


if __name__ == "__main__":
    for name, design in DESIGNS.items():
        record({f"certificate, {name}": simulate(design, 2000, np.random.default_rng(0))})
