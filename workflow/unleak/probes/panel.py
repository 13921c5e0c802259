"""The panel of probes. docs/concepts/audit.md says what each finds that the others miss."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Self

import numpy as np

from unleak.data.enough import LEAST_IN_A_CELL
from unleak.probes import views
from unleak.probes.classical import (
    NEIGHBOUR_WIDTH,
)
from unleak.probes.guesses import FittedProbe, Guesses
from unleak.probes.mlp import ProbeSetup
from unleak.probes.rows import AuditRows
from unleak.probes.samples import Codes, Logits, Predictor, Sample
from unleak.probes.whitening import Whitening
from unleak.reading.vectors import Mask
from unleak.store.audit_records import PAPER_PROBE
from unleak.store.embeddings import Matrix

WHITENED_PROBE = "whitened_mlp"
SCORES_PROBE = "scores"
LABEL_PROBE = "label"
"""The name of the probe that sees the label alone, and so gives the floor."""
TOP_COMPONENTS = 24
_FEW_REPEATS = 0.01


@dataclass(frozen=True)
class Probe:
    """A way to learn the attribute from one view of the rows."""

    view: str
    code: str
    """The function under `unleak.probes` that fits it."""
    settings: Mapping[str, int] = field(default_factory=dict)

    def fit(self, fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
        fit: Callable[..., Predictor] = resolve_name(f"unleak.probes.{self.code}")
        return fit(fitting, validation, setup, **self.settings)


PROBES = {
    "whitened_logistic": Probe("whitened", "classical:fit_logistic"),
    WHITENED_PROBE: Probe("whitened", "mlp:fit_mlp"),
    "top_logistic": Probe("top", "classical:fit_logistic"),
    "top_mlp": Probe("top", "mlp:fit_mlp", {"width": 64}),
    "qda": Probe("whitened", "classical:fit_quadratic"),
    "subspace_2": Probe("whitened", "subspace:fit_subspace", {"rank": 2}),
    "subspace_8": Probe("whitened", "subspace:fit_subspace", {"rank": 8}),
    "trees": Probe("raw", "classical:fit_trees"),
    "ica": Probe("whitened", "classical:fit_independent"),
    "neighbours": Probe("whitened", "classical:fit_neighbours"),
    "cosine": Probe("cosine", "classical:fit_similar"),
    "sizes": Probe("sizes", "classical:fit_trees"),
    "lookup": Probe("codes", "classical:fit_lookup"),
    "unit_logistic": Probe("unit", "classical:fit_logistic"),
    "unit_mlp": Probe("unit", "mlp:fit_mlp"),
    SCORES_PROBE: Probe("scores", "mlp:fit_mlp", {"width": 32}),
    PAPER_PROBE: Probe("raw", "paper:fit_paper_mlp"),
    LABEL_PROBE: Probe("label", "classical:fit_lookup"),
}
"""Every probe by its name. The first wins a tie."""
FULL_PANEL = tuple(name for name in PROBES if name not in (PAPER_PROBE, LABEL_PROBE))
QUICK_PANEL = ("whitened_logistic", WHITENED_PROBE)
SCREENING_PANEL = (*QUICK_PANEL, "top_mlp", "qda", "neighbours", "cosine")
_HELD_OUT_PANEL = ("whitened_logistic", "top_logistic", "qda", "subspace_2", "neighbours")
"""Those that learn from few rows."""


@dataclass(frozen=True)
class Trial:
    """Three sets of rows on which probes learn `target`. The fitting rows hold all its values."""

    rows: AuditRows
    target: Codes
    fitted_on: str
    fitting: Mask
    validation: Mask
    test: Mask

    @property
    def parts(self) -> tuple[Mask, Mask, Mask]:
        return self.fitting, self.validation, self.test

    def among(self, chosen: Mask, target: Codes) -> Self:
        fitting, validation, test = (part & chosen for part in self.parts)
        return replace(self, target=target, fitting=fitting, validation=validation, test=test)

    def of_target(self, target: Codes) -> Self:
        """The same rows, which need no new whitening."""
        other = replace(self, target=target)
        if "whitened" in vars(self):
            vars(other).update(whitening=self.whitening, whitened=self.whitened)
        return other

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening.fit(self.rows.vectors[self.fitting])

    @cached_property
    def whitened(self) -> list[Matrix]:
        return [self.whitening(self.rows.vectors[part]) for part in self.parts]

    def _view(self, name: str) -> list[Matrix]:
        if name in ("whitened", "top"):
            width = TOP_COMPONENTS if name == "top" else None
            return [np.ascontiguousarray(x[:, :width]) for x in self.whitened]
        if name in ("label", "codes"):
            codes = self.rows.labels if name == "label" else self.rows.codes
            return [codes[part, None].astype(np.float32) for part in self.parts]
        if name == "sizes":
            return [self.rows.sizes[part] for part in self.parts]
        whole = self.rows.scores if name == "scores" else self.rows.vectors
        assert whole is not None
        if name == "cosine":
            mean = whole[self.fitting].mean(axis=0)
            return [views.at_unit_length(whole[part] - mean) for part in self.parts]
        parts = [whole[part] for part in self.parts]
        if name == "raw":
            return parts
        parts = list(map(views.at_unit_length, parts)) if name == "unit" else parts
        return list(map(Whitening.fit(parts[0]), parts))

    def _offers(self, view: str) -> bool:
        if view in ("top", "cosine"):
            # A narrower embedding is seen whole by the probes that these add to.
            narrow = TOP_COMPONENTS if view == "top" else NEIGHBOUR_WIDTH
            return len(self.whitening.projection.T) > narrow
        if view == "codes":
            seen = np.isin(self.rows.codes[self.validation], self.rows.codes[self.fitting])
            return bool(seen.mean() > _FEW_REPEATS)
        if view == "unit":
            return views.lengths_vary(self.rows.vectors[self.fitting])
        return view != "scores" or self.rows.scores is not None

    def samples(self, probe: str) -> list[Sample]:
        """The fitting, validation and test rows as `probe` sees them."""
        return [
            # Whitening leaves no column of a constant embedding, and a probe needs one.
            Sample(x if x.shape[1] else np.zeros((len(x), 1), np.float32), self.target[part])
            for x, part in zip(self._view(PROBES[probe].view), self.parts, strict=True)
        ]

    def fitted(self, probe: str, logits: Iterable[Logits]) -> FittedProbe:
        """Make a fitted probe from its guesses at the validation and the test rows."""
        validation, test = (
            Guesses(each, self.target[part], np.flatnonzero(part))
            for each, part in zip(logits, self.parts[1:], strict=True)
        )
        return FittedProbe(probe, self.fitted_on, validation, test)

    @cached_property
    def _other_folds(self) -> list[Self]:
        """The test rows change places with each fold of the fitting rows."""
        if (fold := self.rows.fold) is None:
            return []
        turns = (self.fitting & (fold == turn) for turn in range(1, fold.max() + 1))
        both = self.fitting | self.test
        return [replace(self, fitting=both & ~turn, test=turn) for turn in turns if turn.any()]

    def cross_fitted(self, fit: Callable[[Self], FittedProbe], setup: ProbeSetup) -> FittedProbe:
        return replace(fit(self), refit=lambda: setup.workers.map(fit, self._other_folds))

    def attempt(self, probe: str, setup: ProbeSetup) -> FittedProbe:
        def fit(trial: Trial) -> FittedProbe:
            with setup.workers.core():
                samples = trial.samples(probe)
                numbers = sum(sample.vectors.size for sample in samples)
                logits = setup.workers.fit(partial(_guess, probe, samples, setup), numbers)
            return trial.fitted(probe, logits)

        return self.cross_fitted(fit, setup)

    def attempts(self, probes: Iterable[str], setup: ProbeSetup) -> list[FittedProbe]:
        """Fit and calibrate those of the probes that have a view of their own here."""
        offered = [name for name in probes if self._offers(PROBES[name].view)]
        _ = self.whitened  # Once, and not by each worker.
        return setup.workers.map(lambda name: self.attempt(name, setup).calibrated(), offered)

    @property
    def has_enough_rows(self) -> bool:
        values = self.target[self.fitting | self.validation | self.test].max() + 1
        counts = [np.bincount(self.target[part], minlength=values) for part in self.parts]
        return bool(np.min(counts) >= LEAST_IN_A_CELL)


def _guess(probe: str, samples: list[Sample], setup: ProbeSetup) -> list[Logits]:
    return held_out_logits(PROBES[probe].fit(samples[0], samples[1], setup), samples)


def held_out_logits(predict: Predictor, samples: list[Sample]) -> list[Logits]:
    return [predict(sample.vectors) for sample in samples[1:]]


def trial_on(rows: AuditRows, fitted_on: str) -> Trial:
    """Make the trial whose probes learn from the named splits, such as "train+aux"."""
    parts = rows.within(*fitted_on.split("+")), rows.within("validation"), rows.within("test")
    return Trial(rows, rows.attribute.codes, fitted_on, *parts)


def largest_trial(rows: AuditRows) -> Trial:
    return trial_on(rows, "train+aux" if rows.within("aux").any() else "train")


def full_panel(trial: Trial, setup: ProbeSetup) -> list[FittedProbe]:
    """Fit every probe.

    A regulariser can equalise its training rows by rote, and they then mislead a probe. So in a
    split that we did not draw, probes also learn from unseen rows alone.
    """
    attempts, rows = trial.attempts(FULL_PANEL, setup), trial.rows
    aux = replace(trial, fitted_on="aux", fitting=trial.fitting & rows.within("aux"))
    if aux.has_enough_rows:
        return attempts + aux.attempts(FULL_PANEL, setup)
    return attempts if rows.fold is not None else [*attempts, *_on_validation(trial, setup)]


def _on_validation(trial: Trial, setup: ProbeSetup) -> Iterator[FittedProbe]:
    """Each half of the validation rows fits a probe that guesses at the other half."""
    halves = [
        Trial(trial.rows, trial.target, "validation", *parts)
        for half in (trial.rows.half, ~trial.rows.half)
        for parts in [(trial.validation & ~half, trial.validation & half, trial.test & half)]
    ]
    if not all(half.has_enough_rows for half in halves):
        return
    for name in _HELD_OUT_PANEL:
        if all(half._offers(PROBES[name].view) for half in halves):
            both = [half.attempt(name, setup) for half in halves]
            validation = _in_order(probe.validation for probe in both)
            test = _in_order(probe.test for probe in both)
            yield FittedProbe(name, "validation", validation, test).calibrated()


def _in_order(parts: Iterable[Guesses]) -> Guesses:
    whole = Guesses.joined(parts)
    order = whole.rows.argsort()
    return Guesses(whole.logits[order], whole.truth[order], whole.rows[order])
