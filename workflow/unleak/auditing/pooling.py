"""What a probe learns from all rows of a group together, as small leaks add up.

Each row is guessed from all the rows of its group. So a group counts as much as it has rows, and
need not have one attribute value.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unleak.auditing.checks import Evidence, Question
from unleak.probes.groups import GROUP_PROBES, Groups, guesses_of_rows
from unleak.probes.guesses import FittedProbe, Guesses
from unleak.probes.in_turn import guesses_in_turn
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import Trial
from unleak.probes.rows import AuditRows
from unleak.reading.vectors import Mask
from unleak.store.check_records import Check

_LEAST_SIZES = (2, 8, 32, 128, 512, 2048)
_NARROWER = 0.9
"""A tier gets a check of its own if it has at most this share of the rows of the one before."""
_FEW_ROWS, _FAR_LARGER = 0.05, 10
_ONE_VALUE_EACH = 0.9


@dataclass(frozen=True)
class Tier:
    """The groups of `least` rows or more. Among smaller ones, their leak would be diluted."""

    least: int
    chosen: Mask
    required: bool
    """Whether the tier must be cleared.

    Any uneven table has a few largest groups, so they must be only if they are a kind apart.
    """


def tiers(rows: AuditRows) -> Iterator[Tier]:
    """Name the sizes of group that get a check of their own. The first tier has all groups."""
    sizes = np.bincount(rows.units)[rows.units]
    yield (last := Tier(1, sizes > 0, required=True))
    for least in _LEAST_SIZES:
        chosen = sizes >= least
        if 0 < chosen.sum() <= _NARROWER * last.chosen.sum():
            are_apart = sizes[chosen].mean() >= _FAR_LARGER * sizes[~chosen].mean()
            required = bool(are_apart and chosen.mean() >= _FEW_ROWS)
            yield (last := Tier(int(sizes[chosen].min()), chosen, required))


def is_testable(tier: Tier, rows: AuditRows) -> bool:
    held_out = (rows.within(split) & tier.chosen for split in ("validation", "test"))
    return all(rows.counts(part).all() for part in held_out)


def pooled_checks(found: Evidence) -> Iterator[Check]:
    """Ask of each tier what a group's rows give away together, beyond what their labels do."""
    rows, trial, probes, floor, setup = (
        found.rows,
        found.trial,
        found.further,
        found.floor,
        found.setup,
    )
    if not rows.has_people:
        return
    pool = partial(_pooled, rows=rows)
    names = [*GROUP_PROBES, *(["group_contrast"] if rows.agreement < _ONE_VALUE_EACH else [])]
    candidates = [probe.changed(pool) for probe in probes] + [
        trial.cross_fitted(partial(_on_groups, name, setup), setup) for name in names
    ]
    in_turn = guesses_in_turn(trial)
    for tier in tiers(rows):
        if is_testable(tier, rows):
            among = partial(Guesses.among, chosen=tier.chosen)
            # Calibrated anew, as a bias too small to matter for one row decides the mean of many.
            base = floor and floor.changed(pool).changed(among).calibrated()
            subject = f"{tier.least:,}" if tier.least > 1 else ""
            table = in_turn and among(pool(in_turn))
            question = Question(rows, "pooled", subject, setup.settings.tolerance, base, table)
            yield question.check([c.changed(among).calibrated() for c in candidates], tier.required)


def _pooled(guesses: Guesses, rows: AuditRows) -> Guesses:
    groups = Groups(guesses.logits, guesses.truth, rows.units[guesses.rows])
    return replace(guesses, logits=groups.means[groups.of_row])


def _on_groups(name: str, setup: ProbeSetup, trial: Trial) -> FittedProbe:
    parts = [
        Groups(sample.vectors, sample.attribute, trial.rows.units[part])
        for sample, part in zip(trial.samples("whitened_logistic"), trial.parts, strict=True)
    ]
    return trial.fitted(name, guesses_of_rows(name, parts, setup))
