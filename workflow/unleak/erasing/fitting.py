"""Fit erasers from rich to poor, choose one on validation rows, and audit it on unseen rows."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field

from unleak.auditing.audit import own_torch_state, screening
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.rows import AuditRows
from unleak.auditing.submission import (
    Reading,
    Submission,
    audit_submission,
    each_attribute,
    probe_setup,
    require_groups_if_stated,
    split_anew,
)
from unleak.data.fitted_rows import FittedRows
from unleak.data.rare import people_of, stand_ins
from unleak.erasers.projection import Projection
from unleak.erasers.subspace import Moments
from unleak.erasing.neighbours import MOST_POOL, nearest, share_kept
from unleak.errors import InputError
from unleak.progress_bar import ProgressBar
from unleak.reading.vectors import in_float32
from unleak.settings.base import Settings, explained
from unleak.settings.probes import ProbeSettings
from unleak.settings.tasks import SplitSettings
from unleak.store.audit_records import Audit, why_not_cleared
from unleak.store.eraser_records import (
    LEACE,
    MATCHED,
    NEIGHBOURS_MARGIN,
    UNTOUCHED,
    Curve,
    Point,
    Standing,
)
from unleak.store.study_records import Origin

MOST_ROWS = 40_000
_UNIT = 0.02
"""How far from 1 the length of a unit vector may be, after rounding to a few digits."""
_GENTLE, _FIRM = (60, 400), 2000
_RANKS = (1 / 2, 1 / 3, 1 / 4, 1 / 6, 1 / 9, 1 / 16, 1 / 32, 1 / 96)
"""As shares of the directions. Two covariances can be made to agree in half of them at most."""
_AUDIT_SHARE = 0.45
"""Of the time."""


class _Limits(Settings):
    min_neighbours: Annotated[float, Field(ge=0, le=1)] | None
    max_leakage: Annotated[float, Field(gt=0, le=1)] | None


@dataclass(frozen=True)
class Goal:
    limits: _Limits
    setup: ProbeSetup

    @classmethod
    def of(
        cls,
        neighbours: float | None,
        leakage: float | None,
        seed: int,
        device: str,
        linked: bool | None,
    ) -> Self:
        with explained("erase"):
            limits = _Limits(min_neighbours=neighbours, max_leakage=leakage)
        return cls(limits, probe_setup(ProbeSettings().tolerance, seed, device, linked))


@dataclass(frozen=True)
class Erasure:
    projection: Projection
    curve: Curve
    audit: Audit
    reading: Reading
    dimensions: tuple[str, ...]
    fitted_rows: FittedRows

    @property
    def objection(self) -> str | None:
        return why_not_cleared(self.audit.by_attribute.values(), self.curve.max_leakage)

    def refusal(self, allow_over_budget: bool) -> str | None:
        """Why it is not handed over. Whoever asks for neighbours has chosen them over hiding."""
        is_chosen_knowingly = allow_over_budget or self.curve.min_neighbours is not None
        return None if is_chosen_knowingly else self.objection


def fit_eraser(given: Submission, origin: Origin, goal: Goal, shows_progress: bool) -> Erasure:
    require_groups_if_stated(given, setup := goal.setup)
    given = split_anew(_with_stand_ins(given), splits(setup.settings.seed))
    if in_float32(given.vectors)[1]:
        raise InputError("Erased vectors are float32, which would lose these. Centre them first.")
    with ProgressBar(shows_progress) as bar, own_torch_state(setup):
        bar.show(0, "reading the covariances")
        judge, moments = _Judge(given, setup), moments_of(given)
        plan = _ladder(moments, judge, goal.limits.min_neighbours or 0)
        width, values = given.vectors.shape[1], len(moments.values.unique())
        points = [judge.point(None, UNTOUCHED, width)]
        points.append(judge.point(moments.leace(), LEACE, width - values + 1))
        for rank, weight in plan:
            share = (1 - _AUDIT_SHARE) * len(points) / (len(plan) + 2)
            bar.show(share, f"trying an eraser of rank {rank}")
            points.append(judge.point(moments.matched(rank, weight), MATCHED, rank, weight))
        curve = Curve(
            points=tuple(points),
            chosen=0,
            **dict(goal.limits),
            tolerance=setup.settings.tolerance,
            pool=judge.pool,
            origin=origin,
            is_sample=given.is_sample,
        )

        def show(share: float, _: str) -> None:
            bar.show(1 - _AUDIT_SHARE * (1 - share), "auditing the chosen one")

        for place in _to_try(curve):
            curve = curve.model_copy(update={"chosen": place})
            # Fitting is quick and repeatable, and a dozen wide matrices would take gigabytes.
            rank, strength = curve.point.rank, curve.point.weight
            projection = moments.matched(rank, strength) if strength else moments.leace()
            audit = audit_submission(replace(given, vectors=projection(given.vectors)), setup, show)
            if not _leaks_on_validation_rows(audit, curve.max_leakage):
                break
    fitted = FittedRows.of(given.vectors, (given.table["split"] == "train").to_numpy())
    return Erasure(projection, curve, audit, given.reading, given.dimensions, fitted)


def _with_stand_ins(given: Submission) -> Submission:
    """The folder's audit names each attribute value."""
    people, attributes = people_of(given.table), dict(given.attributes)
    for name, values in given.attributes.items():
        if names := stand_ins(values, people):
            attributes[name] = values.replace(names).astype("str")
    return replace(given, attributes=attributes)


def _to_try(curve: Curve) -> list[int]:
    """The full audit may find what the curve's few probes missed, and a poorer one is then next."""
    best = [curve.best(curve.min_neighbours)]
    return best if curve.min_neighbours else curve.cleared() or best


def _leaks_on_validation_rows(audit: Audit, max_leakage: float | None) -> bool:
    """Whether some probe clearly reads something there, and that may be over the budget."""
    return any(
        check.validation.excess_low > 0
        and check.validation.high > (max_leakage or check.validation.base + check.allowance)
        for each in audit.by_attribute.values()
        for check in each.budgeted(max_leakage)
    )


def splits(seed: int) -> SplitSettings:
    """An eraser equalises its own rows by rote, so probes need many that it has not seen."""
    return SplitSettings(aux=0.25, validation=0.15, test=0.2, seed=seed)


def moments_of(given: Submission) -> Moments:
    lengths = np.linalg.norm(given.vectors, axis=1)
    # A vendor gives zeros for an empty text.
    unit_length = bool(lengths.any() and (np.abs(lengths[lengths > 0] - 1) < _UNIT).all())
    training = (given.table["split"] == "train").to_numpy()
    # What hides every combination of values hides each attribute too.
    values = pd.factorize(given.combinations[training], sort=True)[0]
    return Moments(given.vectors[training], values, unit_length)


def _ladder(moments: Moments, judge: "_Judge", least: float) -> list[tuple[int, float]]:
    """Each eraser's rank and weight. One has the lowest rank that keeps `least` neighbours."""
    ranks = {max(1, round(share * moments.directions)) for share in _RANKS}
    half = max(ranks)
    rich = max(1, 3 * moments.directions // 4)

    def weight(rank: int) -> float:
        return _FIRM if rank <= half else _GENTLE[rank < rich]

    def keeps_enough(rank: int) -> bool:
        return judge.kept(moments.matched(rank, weight(rank)))[0] >= least + NEIGHBOURS_MARGIN

    if least:
        low, high = (1, half) if keeps_enough(half) else (half + 1, moments.directions - 1)
        tried = range(low, high + 1, max(1, half // 64))
        ranks |= set(tried[bisect_left(tried, True, key=keeps_enough) :][:1])
    plan = {(rich, _GENTLE[0]), (half, _GENTLE[1]), *((rank, weight(rank)) for rank in ranks)}
    return sorted(plan, key=lambda eraser: (-eraser[0], eraser[1]))


class _Judge:
    """Measures each eraser on the same validation and test rows."""

    def __init__(self, given: Submission, setup: ProbeSetup) -> None:
        self.given, self.setup = given, setup
        self.audited: Mapping[str, AuditRows] = {
            name: rows for name, (rows, _) in each_attribute(given, setup.settings).items()
        }
        splits = [np.flatnonzero(given.table["split"] == s) for s in ("validation", "test")]
        self.pool = min(MOST_POOL, *map(len, splits))
        rng = np.random.default_rng(setup.settings.seed)
        self.pools = [rng.permutation(rows)[: self.pool] for rows in splits]
        self.nearest = [nearest(given.vectors[rows]) for rows in self.pools]

    def kept(self, erase: Projection) -> list[float]:
        """The share of neighbours, among validation rows and among test rows."""
        return [
            share_kept(before, nearest(erase(self.given.vectors[rows])))
            for rows, before in zip(self.pools, self.nearest, strict=True)
        ]

    def point(
        self, erase: Projection | None, method: str, rank: int, weight: float | None = None
    ) -> Point:
        vectors, kept = self.given.vectors.astype(np.float32, copy=False), [1.0, 1.0]
        if erase:
            # In their own few dimensions the distances are the same, and probes are faster.
            vectors, kept = erase.narrowed(rank)(self.given.vectors), self.kept(erase)
        checks = {
            name: screening(
                replace(rows, vectors=vectors[self.given.attributes[name].notna()]), self.setup
            )
            for name, rows in self.audited.items()
        }

        def standing(neighbours: float, split: str) -> Standing:
            readings = {name: [getattr(c, split) for c in own] for name, own in checks.items()}
            return Standing(
                neighbours=neighbours,
                leakage={name: own[0] for name, own in readings.items()},
                pooled={name: tuple(own[1:]) for name, own in readings.items() if own[1:]},
            )

        return Point(
            method=method,
            rank=rank,
            weight=weight,
            validation=standing(kept[0], "validation"),
            test=standing(kept[1], "test"),
        )
