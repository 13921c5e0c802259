"""The audit. The `probe` rule, `unleak audit` and `unleak.audit` all end here."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import log_softmax
from sklearn.metrics import roc_auc_score

from unleak.auditing import geometry
from unleak.auditing.controls import compression, shuffled_leakage
from unleak.auditing.intervals import Estimate, estimate
from unleak.auditing.other_label import other_label_figures
from unleak.auditing.pooling import pooled_leakage
from unleak.auditing.predictions import judge_predictions
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.probes.panel import (
    FULL_PANEL,
    QUICK_PANEL,
    SCORES_PROBE,
    WHITENED_PROBE,
    FittedProbe,
    Guesses,
    Trial,
    fitting_sets,
    strongest,
    trial_on,
)
from unleak.auditing.probes.paper import fit_paper_mlps
from unleak.auditing.rows import AuditRows
from unleak.auditing.verdict import decide, label_floor
from unleak.auditing.within import leakage_within
from unleak.data.enough import small_cells
from unleak.devices import full_precision, true_float32
from unleak.store.audit_records import PAPER_PROBE, Audit, LabelLeakage, Leakage

_WHY_UNDEFINED = {
    "leakage_scores": "it needs the classifier's scores",
    "compression": "the fitting rows are too few to cut into blocks",
    "leakage_pooled": "it needs groups of several rows, each with one attribute value",
    "leakage_within": "it needs a label that has enough rows of two attribute values",
}


@contextmanager
def _own_torch_state(setup: ProbeSetup) -> Iterator[None]:
    """A caller's random numbers stay as they were, and its modes do not reach the probes."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with (
        torch.random.fork_rng(gpus),
        torch.inference_mode(False),
        torch.enable_grad(),
        full_precision(setup.device),
        true_float32(),
    ):
        yield


def paper_attempts(snapshots: Iterable[AuditRows], setup: ProbeSetup) -> list[FittedProbe]:
    """The paper's probe on snapshots of the same rows, which costs less than one after another."""
    with _own_torch_state(setup):
        samples = [trial_on(rows, "train").samples(PAPER_PROBE) for rows in snapshots]
        predictors = fit_paper_mlps([s[0] for s in samples], [s[1] for s in samples], setup)
        return [
            FittedProbe.of(PAPER_PROBE, "train", predict, *held_out)
            for predict, (_, *held_out) in zip(predictors, samples, strict=True)
        ]


def quick_audit(rows: AuditRows, setup: ProbeSetup, paper: FittedProbe | None = None) -> Leakage:
    """The cheaper panel, for snapshots other than the selected one."""
    with _own_torch_state(setup):
        trial = trial_on(rows, next(fitting_sets(rows)))
        attempts = trial.attempts(QUICK_PANEL, setup)
        return _leakage(trial, [*attempts, paper or _paper(rows, setup)], setup)


def full_audit(
    rows: AuditRows, setup: ProbeSetup, paper: FittedProbe | None = None, notes: Sequence[str] = ()
) -> Audit:
    with _own_torch_state(setup):
        trials = [trial_on(rows, fitted_on) for fitted_on in fitting_sets(rows)]
        attempts = [attempt for trial in trials for attempt in trial.attempts(FULL_PANEL, setup)]
        attempts.append(paper or _paper(rows, setup))
        best = strongest(attempts)
        within = leakage_within(rows, attempts, setup) if rows.label else []
        panel = _leakage(trials[0], attempts, setup)
        context = _context(trials[0], attempts, setup) | _worst_label(within)

    test = rows.within("test")
    leakage = estimate(best.test.correct, best.test.truth, rows.groups_of(test))
    floor, tolerance = label_floor(rows, "test"), setup.settings.tolerance
    verdict, reason = decide(rows, leakage, floor, within[0] if within else None, tolerance)
    predictions, undefined = judge_predictions(rows)
    undefined |= {name: why for name, why in _WHY_UNDEFINED.items() if context.get(name) is None}
    return Audit(
        **dict(panel),
        **context,
        **predictions,
        verdict=verdict,
        reason=reason,
        tolerance=tolerance,
        leakage_low=leakage.low,
        leakage_high=leakage.high,
        chance=1 / len(rows.attribute.names),
        floor=floor,
        validation_floor=label_floor(rows, "validation"),
        undefined=undefined,
        notes=(*notes, *_notes(rows)),
        width=rows.vectors.shape[1],
        cells=rows.cells(),
        test_groups=None
        if rows.group is None
        else dict(zip(rows.attribute.names, rows.group_counts(test).tolist(), strict=True)),
    )


def _notes(rows: AuditRows) -> Iterator[str]:
    if rows.sampled is not None:
        yield (
            "The encoder is stochastic. leakage_paper is of a sample, whose noise hides some of "
            "the attribute. All other figures are of the mean, which a model in use gives out."
        )
    if rows.label:
        columns = {"label": rows.label.values, "attribute": rows.attribute.values}
        yield from small_cells(pd.DataFrame(columns).assign(split=rows.split))


def _paper(rows: AuditRows, setup: ProbeSetup) -> FittedProbe:
    return trial_on(rows, "train").attempt(PAPER_PROBE, setup)


def _leakage(trial: Trial, attempts: Sequence[FittedProbe], setup: ProbeSetup) -> Leakage:
    rows, best = trial.rows, strongest(attempts)
    paper = next(attempt for attempt in attempts if attempt.probe == PAPER_PROBE)
    if rows.sampled is not None:
        paper = _paper(rows.as_sampled(), setup)
    spread = geometry.covariance(rows.vectors[trial.test])
    return Leakage(
        leakage=best.test.score,
        leakage_paper=paper.summary().accuracy,
        leakage_paper_balanced=paper.test.score,
        leakage_whitened=strongest(a for a in attempts if a.probe == WHITENED_PROBE).test.score,
        validation_leakage=best.validation.score,
        probe=best.probe,
        fitted_on=best.fitted_on,
        probes=tuple(attempt.summary() for attempt in attempts),
        scale=geometry.scale(spread),
        effective_rank=geometry.effective_rank(spread),
        dropped_directions=trial.whitening.dropped,
        off_diagonal={
            name: geometry.off_diagonal(
                geometry.covariance(rows.vectors[trial.test & (trial.target == value)])
            )
            for value, name in enumerate(rows.attribute.names)
        },
    )


def _context(trial: Trial, attempts: Sequence[FittedProbe], setup: ProbeSetup) -> dict[str, Any]:
    rows, best = trial.rows, strongest(attempts)
    again = trial_on(rows, best.fitted_on)
    figures: dict[str, Any] = {
        "auc": _auc(best.test),
        "compression": compression(again, best.probe, setup),
        "leakage_shuffled": shuffled_leakage(again, best.probe, setup),
    }
    if of_scores := [attempt for attempt in attempts if attempt.probe == SCORES_PROBE]:
        figures["leakage_scores"] = strongest(of_scores).test.score
    if rows.attribute_follows_group:
        figures |= _with_bounds("leakage_pooled", pooled_leakage(trial, attempts, setup))
    return figures | other_label_figures(trial, setup)


def _worst_label(within: Sequence[LabelLeakage]) -> dict[str, Any]:
    if not within:
        return {}
    worst = within[0]
    return _with_bounds("leakage_within", Estimate(worst.leakage, worst.low, worst.high)) | {
        "chance_within": worst.chance,
        "validation_leakage_within": worst.validation_leakage,
        "within_labels": within,
    }


def _with_bounds(name: str, figure: Estimate) -> dict[str, Any]:
    return {name: figure.value, f"{name}_low": figure.low, f"{name}_high": figure.high}


def _auc(guesses: Guesses) -> float:
    """The mean over attribute values, each against the rest."""
    log_p = log_softmax(guesses.logits.astype(np.float64), axis=1)
    areas = [roc_auc_score(guesses.truth == value, column) for value, column in enumerate(log_p.T)]
    return float(np.mean(areas))
