"""A check: the strongest of some probes, read against what needs no embedding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from unleak.auditing.intervals import Weights, effective_rows, estimate
from unleak.data.enough import margin_at_chance
from unleak.probes.guesses import FittedProbe, Guesses
from unleak.probes.in_turn import IN_TURN, guesses_in_turn
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import Trial
from unleak.probes.rows import AuditRows
from unleak.probes.samples import Codes, count_pairs
from unleak.store.check_records import Check, Reading

CROSS_FITTING_MARGIN = 1.3
"""Folds fit each other's probes, so their errors go together, which a plain interval misses."""


def cross_fitting_margin(rows: AuditRows, scored: Codes) -> float:
    """The factor by which the error of a score on those rows is widened."""
    return CROSS_FITTING_MARGIN if rows.fold is not None and rows.fold[scored].any() else 1


@dataclass(frozen=True)
class Evidence:
    """The fitted probes from which each kind of check is made."""

    trial: Trial
    setup: ProbeSetup
    probes: Sequence[FittedProbe]
    further: Sequence[FittedProbe]
    """The probes that compete in all checks but the overall one."""
    floor: FittedProbe | None = None
    """The guess from the label alone."""
    by_label: Mapping[int, list[FittedProbe]] = field(default_factory=dict)
    """The probes that were fitted on one label's rows."""

    @property
    def rows(self) -> AuditRows:
        return self.trial.rows

    @property
    def tolerance(self) -> float:
        return self.setup.settings.tolerance


def overall_checks(found: Evidence) -> Iterator[Check]:
    """Ask whether the attribute can be read from one row."""
    in_turn = guesses_in_turn(found.trial)
    question = Question(found.rows, "overall", "", found.tolerance, found.floor, in_turn)
    yield question.check(found.probes)


@dataclass(frozen=True)
class Question:
    rows: AuditRows
    kind: str
    subject: str
    allowance: float
    floor: FittedProbe | None = None
    """The same guess from the label alone."""
    in_turn: Guesses | None = None
    """The guesses of `guesses_in_turn`. They count in place of the chosen probe's if they clearly
    show a leak and bound it less well, so they can only keep an embedding from being cleared."""

    @property
    def _is_stratified(self) -> bool:
        """Whether one value is compared with the others label by label, so that it has no floor."""
        return self.kind in ("exposed", "small labels", "category")

    def check(self, candidates: Sequence[FittedProbe], required: bool = True) -> Check:
        best = min(candidates, key=lambda probe: self._loss(probe.validation))
        floor = self.floor.validation if self.floor else None
        # The chosen probe's score errs upwards, so its bound holds too, and is often the tighter.
        chosen, fair = (
            self._read(g, floor) for g in (best.validation, self._unflattered(candidates))
        )
        floor = self.floor.scored if self.floor else None
        probe, test = best.probe, self._read(best.scored, floor)
        table = self.in_turn and self._read(self.in_turn, floor)
        if table and table.excess_low > 0 and table.excess_high > test.excess_high:
            probe, test = IN_TURN, table
        return Check(
            kind=self.kind,
            subject=self.subject,
            probe=probe,
            allowance=self.allowance,
            chance=None if self.kind == "exposed" else 1 / best.test.logits.shape[1],
            required=required,
            test=test,
            validation=min(chosen, fair, key=lambda reading: reading.excess_high),
            validation_score=chosen.score,
        )

    def _unflattered(self, candidates: Sequence[FittedProbe]) -> Guesses:
        """Each half of the validation rows, by the probe that the other half chooses.

        The best of many probes beats chance on the rows that chose it, even with nothing to find.
        """
        halves = []
        for half in (self.rows.half, ~self.rows.half):
            best = min(candidates, key=lambda probe: self._loss(probe.validation.among(~half)))
            halves.append(best.validation.among(half))
        return Guesses.joined(halves)

    def _loss(self, guesses: Guesses) -> float:
        if not self._is_stratified:
            return guesses.loss
        weights = self._weights(guesses)
        return 1 - weights @ guesses.correct / weights.sum() if weights.any() else 1.0

    def _weights(self, guesses: Guesses) -> Weights:
        """Mantel and Haenszel's: in each label, both sides count alike."""
        labels = self.rows.labels[guesses.rows]
        counts = count_pairs(labels, guesses.truth, (self.rows.labels.max() + 1, 2))
        return np.asarray(counts[labels, 1 - guesses.truth] / counts.sum(axis=1)[labels])

    def _read(self, guesses: Guesses, floor: Guesses | None) -> Reading:
        weights = self._weights(guesses) if self._is_stratified else np.ones(len(guesses.rows))
        used, chance = weights > 0, 1 / guesses.logits.shape[1]
        correct, truth, weights = guesses.correct[used], guesses.truth[used], weights[used]
        rows = guesses.rows[used]
        units = self.rows.units[rows]
        widening = cross_fitting_margin(self.rows, rows)
        as_one = self.kind == "pooled" and self.rows.attribute_follows_group
        own = estimate(correct, truth, units, weights, as_one=as_one).widened(widening)
        if self.kind == "exposed":
            base = float(np.average(~correct[truth == 0], weights=weights[truth == 0]))
            score, low, high = (2 * x - 1 + base for x in (own.value, own.low, own.high))
        else:
            # A probe that hardly varies its guess has a narrow interval, and proves nothing by it.
            evidence = effective_rows(truth, weights, units if as_one else None)
            blind = chance + widening * margin_at_chance(evidence)
            base, score, low, high = chance, own.value, own.low, max(own.high, blind)
        excess = low - base, high - base
        if floor is not None:
            by_label = np.zeros(len(self.rows.split), bool)
            by_label[floor.rows] = floor.correct
            gain = estimate(correct, truth, units, baseline=by_label[rows], as_one=as_one)
            gain = gain.widened(widening)
            # The floor is the label's score or chance, whichever is more.
            base = max(chance, estimate(by_label[rows], truth).value)
            # On few groups, a probe and the floor often guess alike because neither has learned.
            gain_high = max(gain.high, blind - chance) if as_one else gain.high
            excess = min(excess[0], gain.low), min(excess[1], gain_high)
        return Reading(
            score=score,
            low=max(0, low),
            high=min(1, high),
            base=base,
            excess_low=excess[0],
            excess_high=excess[1],
            freedom=own.freedom,
            rows=len(rows),
        )
