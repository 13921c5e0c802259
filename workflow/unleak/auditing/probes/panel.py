"""The panel of probes. docs/audit.md says what each finds that the others miss."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from unleak.auditing.probes.calibration import calibration
from unleak.auditing.probes.classical import fit_logistic, fit_quadratic, fit_trees
from unleak.auditing.probes.mlp import ProbeSetup, fit_mlp
from unleak.auditing.probes.paper import fit_paper_mlp
from unleak.auditing.probes.samples import (
    Codes,
    Logits,
    Mask,
    Predictor,
    Sample,
    accuracy,
    balanced_accuracy,
)
from unleak.auditing.probes.subspace import fit_subspace
from unleak.auditing.probes.whitening import Whitening
from unleak.auditing.rows import AuditRows
from unleak.store.audit_records import PAPER_PROBE, ProbeScore
from unleak.store.embeddings import Matrix

WHITENED_PROBE = "whitened_mlp"
SCORES_PROBE = "scores"
TOP_COMPONENTS = 24

PROBES: dict[str, tuple[str, Callable[[Sample, Sample, ProbeSetup], Predictor]]] = {
    "whitened_logistic": ("whitened", fit_logistic),
    WHITENED_PROBE: ("whitened", fit_mlp),
    "top_logistic": ("top", fit_logistic),
    "top_mlp": ("top", partial(fit_mlp, width=64)),
    "qda": ("whitened", fit_quadratic),
    "subspace_2": ("whitened", partial(fit_subspace, rank=2)),
    "subspace_8": ("whitened", partial(fit_subspace, rank=8)),
    "trees": ("raw", fit_trees),
    SCORES_PROBE: ("scores", partial(fit_mlp, width=32)),
    PAPER_PROBE: ("raw", fit_paper_mlp),
}
"""Each probe's view of the rows, and how it is fitted. The first wins a tie."""
FULL_PANEL = tuple(name for name in PROBES if name != PAPER_PROBE)
QUICK_PANEL = ("whitened_logistic", WHITENED_PROBE)


@dataclass(frozen=True)
class Guesses:
    logits: Logits
    truth: Codes

    @property
    def correct(self) -> Mask:
        correct: Mask = self.logits.argmax(axis=1) == self.truth
        return correct

    @cached_property
    def score(self) -> float:
        return balanced_accuracy(self.truth, self.logits.argmax(axis=1))


@dataclass(frozen=True)
class FittedProbe:
    """What one fitted probe says of rows that it has not seen."""

    probe: str
    fitted_on: str
    validation: Guesses
    test: Guesses

    @classmethod
    def of(cls, probe: str, fitted_on: str, predict: Predictor, *held_out: Sample) -> Self:
        guesses = (Guesses(predict(part.vectors), part.attribute) for part in held_out)
        return cls(probe, fitted_on, *guesses)

    def calibrated(self) -> Self:
        """With log-probabilities under equal priors, as the validation rows set them."""
        calibrate = calibration(self.validation.logits, self.validation.truth)
        validation, test = (
            Guesses(calibrate(part.logits), part.truth) for part in (self.validation, self.test)
        )
        return replace(self, validation=validation, test=test)

    def summary(self) -> ProbeScore:
        validation, test = self.validation, self.test
        return ProbeScore(
            probe=self.probe,
            fitted_on=self.fitted_on,
            validation_accuracy=accuracy(validation.truth, validation.logits.argmax(axis=1)),
            validation_balanced_accuracy=validation.score,
            accuracy=accuracy(test.truth, test.logits.argmax(axis=1)),
            balanced_accuracy=test.score,
        )


def strongest(attempts: Iterable[FittedProbe]) -> FittedProbe:
    """On validation rows. Test rows choose nothing."""
    return max(attempts, key=lambda attempt: attempt.validation.score)


@dataclass(frozen=True)
class Trial:
    """Three sets of rows on which probes learn `target`. The fitting rows hold all its values."""

    rows: AuditRows
    target: Codes
    fitted_on: str
    fitting: Mask
    validation: Mask
    test: Mask

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening.fit(self.rows.vectors[self.fitting])

    @property
    def parts(self) -> tuple[Mask, Mask, Mask]:
        return self.fitting, self.validation, self.test

    @cached_property
    def whitened(self) -> list[Matrix]:
        return [self.whitening(self.rows.vectors[part]) for part in self.parts]

    def _view(self, name: str) -> list[Matrix]:
        if name == "raw":
            return [self.rows.vectors[part] for part in self.parts]
        if name == "scores":
            assert self.rows.scores is not None
            whiten = Whitening.fit(self.rows.scores[self.fitting])
            return [whiten(self.rows.scores[part]) for part in self.parts]
        width = TOP_COMPONENTS if name == "top" else None
        return [np.ascontiguousarray(x[:, :width]) for x in self.whitened]

    def _offers(self, view: str) -> bool:
        if view == "top":
            return len(self.whitening.projection.T) > TOP_COMPONENTS
        return view != "scores" or self.rows.scores is not None

    def samples(self, probe: str) -> list[Sample]:
        """The fitting, validation and test rows as `probe` sees them."""
        return [
            # Whitening leaves no column of a constant embedding, and a probe needs one.
            Sample(x if x.shape[1] else np.zeros((len(x), 1), np.float32), self.target[part])
            for x, part in zip(self._view(PROBES[probe][0]), self.parts, strict=True)
        ]

    def attempt(self, probe: str, setup: ProbeSetup) -> FittedProbe:
        fitting, validation, test = self.samples(probe)
        predict = PROBES[probe][1](fitting, validation, setup)
        return FittedProbe.of(probe, self.fitted_on, predict, validation, test)

    def attempts(self, probes: Iterable[str], setup: ProbeSetup) -> list[FittedProbe]:
        """Of those probes that have a view of their own here."""
        return [self.attempt(name, setup) for name in probes if self._offers(PROBES[name][0])]


def trial_on(rows: AuditRows, fitted_on: str) -> Trial:
    """`fitted_on` names splits, as in "train+aux"."""
    parts = rows.within(*fitted_on.split("+")), rows.within("validation"), rows.within("test")
    return Trial(rows, rows.attribute.codes, fitted_on, *parts)


def fitting_sets(rows: AuditRows) -> Iterator[str]:
    """The largest first."""
    aux = rows.counts(rows.within("aux"))
    yield "train+aux" if aux.any() else "train"
    if aux.min() > 1:
        # A regulariser can equalise its training rows by rote, and they then mislead a probe.
        yield "aux"
