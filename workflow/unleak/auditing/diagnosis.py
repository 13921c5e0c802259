"""Why an embedding seems to hide the attribute. No verdict rests on these probes."""

from unleak.probes.guesses import Guesses
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import WHITENED_PROBE, Trial, trial_on
from unleak.probes.paper import fit_brief
from unleak.probes.rows import AuditRows
from unleak.probes.samples import accuracy
from unleak.reading.vectors import Mask
from unleak.settings.probes import DiagnosisSettings
from unleak.store.audit_records import PAPER_PROBE, Diagnosis

_THIRDS = 3


def diagnose(rows: AuditRows, budget: DiagnosisSettings, setup: ProbeSetup) -> Diagnosis:
    """Fit the brief probe, and compare the leakage of training rows with that of all others."""
    fitting, validation, test = trial_on(rows.as_sampled(), "train").samples(PAPER_PROBE)
    guesses = fit_brief(fitting, validation, setup, budget)(test.vectors).argmax(axis=1)
    is_trained_on = rows.within("train")
    return Diagnosis(
        leakage_brief=accuracy(test.attribute, guesses),
        leakage_training=_leakage_among(rows, is_trained_on, setup),
        leakage_unseen=_leakage_among(rows, ~is_trained_on, setup),
    )


def _leakage_among(rows: AuditRows, chosen: Mask, setup: ProbeSetup) -> float | None:
    """Each third of the groups is scored by a probe that a second fits and the third stops."""
    thirds = [chosen & (rows.turns % _THIRDS == third) for third in range(_THIRDS)]
    if not all(rows.counts(third).all() for third in thirds):
        return None
    trials = (
        Trial(rows, rows.attribute.codes, "third", *thirds[turn:], *thirds[:turn])
        for turn in range(_THIRDS)
    )
    probes = (trial.attempt(WHITENED_PROBE, setup).calibrated() for trial in trials)
    return Guesses.joined(probe.test for probe in probes).score
