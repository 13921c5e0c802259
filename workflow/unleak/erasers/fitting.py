"""Measure erasers from rich to poor, choose one, and audit it on rows that it has not seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Annotated, Self

import numpy as np
import pandas as pd
import torch
from pydantic import Field

from unleak.auditing.attributes import (
    audit_submission,
    each_attribute,
    probe_setup,
    require_groups_if_stated,
)
from unleak.auditing.audit import own_torch_state, read_other_labels, screening
from unleak.auditing.kept import Account
from unleak.auditing.reidentifying import reidentification
from unleak.compute.progress_bar import ProgressBar
from unleak.data.columns import Rules
from unleak.data.fitted_rows import FittedRows
from unleak.data.rare import people_of, stand_ins
from unleak.data.submission import Submission
from unleak.data.submission_splits import split_anew
from unleak.erasers.base import Candidate, FittedEraser, Material
from unleak.erasers.guide import FittingRows
from unleak.erasers.projection import in_blocks
from unleak.errors import InputError
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import largest_trial
from unleak.probes.rows import AuditRows
from unleak.reading.vectors import in_float32
from unleak.selection.budget import why_not_cleared
from unleak.selection.erasers import NEIGHBOURS_MARGIN, best_eraser, ladder
from unleak.settings.base import Settings, explained
from unleak.settings.erasers import ERASERS, UNTOUCHED
from unleak.settings.probes import ProbeSettings
from unleak.settings.tasks import LADDER_SHARES, SplitSettings
from unleak.store.audit_records import Audit
from unleak.store.embeddings import Matrix
from unleak.store.eraser_records import Curve, Point, Standing
from unleak.store.study_records import Origin

MOST_ROWS = 40_000
_FOR_NEIGHBOURS = {"aux": 0.2, "validation": 0.1, "test": 0.2}
"""An eraser that keeps them is seldom near its budget, so rows do more good in fitting it."""
_OF_GIVEN_TRAINING = {"aux": 0.25}
_SPANNING_ROWS = 10_000
_UNIT = 0.02
"""How far from 1 the length of a unit vector may be, after rounding to a few digits."""
_AUDIT_SHARE = 0.5
"""The full audit's share of the time."""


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
        n_jobs: int | None = None,
    ) -> Self:
        with explained("erase"):
            limits = _Limits(min_neighbours=neighbours, max_leakage=leakage)
        return cls(limits, probe_setup(ProbeSettings().tolerance, seed, device, linked, n_jobs))


@dataclass(frozen=True)
class Erasure:
    eraser: FittedEraser
    width: int
    curve: Curve
    audit: Audit
    rules: Rules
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
    given = split_for(given, goal)
    with ProgressBar(shows_progress) as bar, own_torch_state(setup):
        bar.show(0, "fitting erasers")
        judge, least = _Judge(given, setup), goal.limits.min_neighbours
        keeps_enough = judge.keeping(least + NEIGHBOURS_MARGIN) if least else None
        points = [judge.point(UNTOUCHED, None)]
        tried = _candidates(given, setup.settings.seed, keeps_enough)
        for method, candidate in tried:
            bar.show((1 - _AUDIT_SHARE) * len(points) / (len(tried) + 1), "measuring each eraser")
            points.append(judge.point(method, candidate))
        before = next(iter(judge.audited.values()))
        curve = Curve(
            points=tuple(points),
            chosen=0,
            **dict(goal.limits),
            tolerance=setup.settings.tolerance,
            pool=len(judge.accounts["test"].index),
            other_labels=read_other_labels(before, setup),
            reidentified=reidentification(largest_trial(before), setup.settings.seed).reidentified,
            origin=origin,
            is_sample=given.is_sample,
        )
        del judge, keeps_enough, before  # The full audit needs their memory.
        rungs = [best_eraser(curve, least)] if least else ladder(curve)
        chosen: tuple[int, FittedEraser, Audit] | None = None
        # A fixed order that ends at the first failure is no likelier to clear a leak than one test.
        for done, place in enumerate(rungs):

            def show(share: float, _: str, done: int = done) -> None:
                bar.show(1 - _AUDIT_SHARE * (1 - (done + share) / len(rungs)), "auditing")

            eraser = tried[place - 1][1].fit()
            audit = audit_submission(
                replace(given, vectors=eraser.erase(given.vectors)), setup, show
            )
            points[place] = points[place].model_copy(update={"verdict": audit.verdict})
            objection = why_not_cleared(audit.by_attribute.values(), curve.max_leakage)
            if chosen is None or not objection:
                chosen = place, eraser, audit
            if objection:
                break
    assert chosen is not None
    place, eraser, audit = chosen
    curve = curve.model_copy(update={"points": tuple(points), "chosen": place})
    fitted = FittedRows.of(given.vectors, (given.table["split"] == "train").to_numpy())
    width = given.vectors.shape[1]
    return Erasure(eraser, width, curve, audit, given.rules, given.dimensions, fitted)


def _candidates(
    given: Submission, seed: int, keeps_enough: Callable[[FittedEraser], bool] | None
) -> list[tuple[str, Candidate]]:
    trains = (given.table["split"] == "train").to_numpy()
    own, lengths = given.among(trains), np.linalg.norm(given.vectors, axis=1)
    material = Material(
        FittingRows.of(own.vectors, pd.DataFrame(own.attributes), people_of(own.table)),
        # A vendor gives zeros for an empty text.
        unit_length=bool(lengths.any() and (np.abs(lengths[lengths > 0] - 1) < _UNIT).all()),
        other_rows=int((given.has_attribute & ~trains).sum()),
        seed=seed,
        keeps_enough=keeps_enough,
    )
    return [
        (name, candidate)
        for name, kind in ERASERS.items()
        for candidate in resolve_name(kind.code).candidates(material)
    ]


def split_for(given: Submission, goal: Goal) -> Submission:
    """The rows in their splits. An eraser learns its own by rote, so probes need `aux`."""
    # A row that lacks both its attribute and its vector is of no use, and no cause to stop.
    is_usable = given.has_attribute | np.isfinite(given.vectors).all(axis=1)
    given = _with_stand_ins(given if is_usable.all() else given.among(is_usable))
    shares = _FOR_NEIGHBOURS if goal.limits.min_neighbours else LADDER_SHARES
    if "split" in given.table:
        shares = _OF_GIVEN_TRAINING
    given = split_anew(
        given, SplitSettings.model_validate(shares | {"seed": goal.setup.settings.seed})
    )
    if in_float32(given.vectors)[1]:
        raise InputError("Erased vectors are float32, which would lose these. Centre them first.")
    return given


def _with_stand_ins(given: Submission) -> Submission:
    """The folder's audit names each attribute value."""
    people, attributes = people_of(given.table), dict(given.attributes)
    for name, values in given.attributes.items():
        if names := stand_ins(values, people):
            attributes[name] = values.replace(names).astype("str")
    return replace(given, attributes=attributes)


class _Judge:
    """Measures each eraser on the same validation and test rows."""

    def __init__(self, given: Submission, setup: ProbeSetup) -> None:
        self.given, self.setup = given, setup
        self.audited: Mapping[str, AuditRows] = {
            name: rows for name, (rows, _) in each_attribute(given, setup.settings).items()
        }
        # No eraser learns from `aux`, and with those rows the choice errs less.
        unseen = given.table["split"].replace("aux", "validation")
        self.accounts = {
            split: Account(given.vectors.__getitem__, unseen, split)
            for split in ("validation", "test")
        }

    def keeping(self, least: float) -> Callable[[FittedEraser], bool]:
        """A test of whether an eraser keeps so many of the validation rows' neighbours."""
        account = self.accounts["validation"]
        indexed = self.given.vectors[account.index]
        return lambda eraser: account.neighbours(eraser.erase(indexed)) >= least

    def point(self, method: str, candidate: Candidate | None) -> Point:
        """Measure a candidate, or else the vectors as they are."""
        vectors: Matrix = self.given.vectors.astype(np.float32, copy=False)
        if candidate:
            vectors = _narrowed(candidate.fit().erase(self.given.vectors), candidate.rank + 1)
        checks = {}
        for name, rows in self.audited.items():
            is_known = self.given.attributes[name].notna()
            own = vectors if is_known.all() else vectors[is_known]
            checks[name] = screening(replace(rows, vectors=own), self.setup)

        def standing(split: str) -> Standing:
            kept = self.accounts[split].of(vectors)
            readings = {name: [getattr(c, split) for c in own] for name, own in checks.items()}
            return Standing(
                **kept.model_dump(include={"neighbours", "rebuilt"}),
                leakage={name: own[0] for name, own in readings.items()},
                pooled={name: tuple(own[1:]) for name, own in readings.items() if own[1:]},
            )

        return Point(
            method=method,
            rank=candidate.rank if candidate else vectors.shape[1],
            weight=candidate.weight if candidate else None,
            validation=standing("validation"),
            test=standing("test"),
        )


def _narrowed(vectors: Matrix, width: int) -> Matrix:
    """Rotated into the few dimensions that they span. Distances stay, and probes are faster."""
    if width >= vectors.shape[1]:
        return vectors
    sample = torch.from_numpy(vectors[:: 1 + len(vectors) // _SPANNING_ROWS]).double()
    axes = torch.linalg.eigh(sample.T @ sample)[1][:, -width:]
    return in_blocks(lambda block: block @ axes, vectors)
