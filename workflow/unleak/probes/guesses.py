"""What a fitted probe says of rows that it has not seen, and how one probe is chosen."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Self

import numpy as np
from scipy.special import log_softmax

from unleak.probes.calibration import calibration
from unleak.probes.samples import Codes, Logits, accuracy, balanced_accuracy, balancing_weights
from unleak.reading.vectors import Mask
from unleak.store.audit_records import ProbeScore


@dataclass(frozen=True)
class Guesses:
    logits: Logits
    truth: Codes
    rows: Codes
    """The places of the guessed rows among those under audit."""

    @classmethod
    def joined(cls, parts: Iterable["Guesses"]) -> Self:
        columns = zip(*((part.logits, part.truth, part.rows) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def among(self, chosen: Mask) -> "Guesses":
        """Keep the guesses at the chosen rows. The mask is of all rows under audit."""
        kept = chosen[self.rows]
        return Guesses(self.logits[kept], self.truth[kept], self.rows[kept])

    @property
    def correct(self) -> Mask:
        correct: Mask = self.logits.argmax(axis=1) == self.truth
        return correct

    @property
    def score(self) -> float:
        return balanced_accuracy(self.truth, self.logits.argmax(axis=1))

    @property
    def log_p(self) -> Logits:
        """The log-probability of each row's true value."""
        return log_softmax(self.logits, axis=1)[np.arange(len(self.truth)), self.truth]

    @property
    def loss(self) -> float:
        """The log-loss, with all values weighed alike."""
        return -float(balancing_weights(self.truth) @ self.log_p) / max(1, len(self.truth))


Change = Callable[[Guesses], Guesses]


@dataclass(frozen=True)
class FittedProbe:
    probe: str
    fitted_on: str
    validation: Guesses
    test: Guesses
    refit: Callable[[], Iterable["FittedProbe"]] = tuple
    """Fits the same probe with each other fold as its test rows, for cross-fitting."""
    _lock: Lock = field(default_factory=Lock, init=False)
    _folds: list["FittedProbe"] = field(default_factory=list, init=False)

    @property
    def _refitted(self) -> list["FittedProbe"]:
        """Once, though several checks may ask at the same time."""
        with self._lock:
            if not self._folds:
                self._folds.extend(list(self.refit()))
            return self._folds

    @property
    def scored(self) -> Guesses:
        """The guesses at the test rows of every fold.

        Only a chosen probe is asked, so only that one is fitted again.
        """
        return Guesses.joined(each.test for each in (self, *self._refitted))

    def changed(self, change: Change) -> "FittedProbe":
        return self.tuned(lambda _: change)

    def tuned(self, learn: Callable[[Guesses], Change]) -> "FittedProbe":
        """The same probe, with a change that each fold's probe learns from its own validation
        guesses."""
        change = learn(self.validation)
        return replace(
            self,
            validation=change(self.validation),
            test=change(self.test),
            refit=lambda: (other.tuned(learn) for other in self._refitted),
        )

    def calibrated(self) -> "FittedProbe":
        """The same probe, with log-probabilities under equal priors."""

        def learn(validation: Guesses) -> Change:
            calibrate = calibration(validation.logits, validation.truth)
            return lambda part: replace(part, logits=calibrate(part.logits))

        return self.tuned(learn)

    def summary(self, scored: Guesses | None = None) -> ProbeScore:
        validation, test = self.validation, scored or self.test
        return ProbeScore(
            probe=self.probe,
            fitted_on=self.fitted_on,
            validation_accuracy=accuracy(validation.truth, validation.logits.argmax(axis=1)),
            validation_balanced_accuracy=validation.score,
            validation_loss=validation.loss,
            accuracy=accuracy(test.truth, test.logits.argmax(axis=1)),
            balanced_accuracy=test.score,
        )


def strongest(attempts: Iterable[FittedProbe]) -> FittedProbe:
    """Choose the best probe, by log-loss on validation rows.

    Accuracy is noisier, and often picks a weaker probe.
    """
    return min(attempts, key=lambda attempt: attempt.validation.loss)
