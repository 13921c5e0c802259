"""The audit. The `probe` rule, `unleak audit` and `unleak.audit` all end here."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from unleak import __version__
from unleak.auditing.certificate import certificate
from unleak.auditing.checks import Evidence, Question, cross_fitting_margin
from unleak.auditing.controls import compression, shuffled_leakage
from unleak.auditing.geometry import Spread
from unleak.auditing.intervals import estimate, influence
from unleak.auditing.kept import label_score, other_label_panels
from unleak.auditing.numeric import correlation
from unleak.auditing.pooling import pooled_checks
from unleak.auditing.predictions import judge_predictions
from unleak.auditing.probe_error import probe_variance
from unleak.auditing.reidentifying import reidentification
from unleak.auditing.verdict import judge
from unleak.auditing.within import label_panels, testable_labels
from unleak.compute.devices import float32_by_default, full_precision, true_float32
from unleak.data.enough import small_cells
from unleak.probes.guesses import FittedProbe, Guesses, strongest
from unleak.probes.in_turn import IN_TURN, guesses_in_turn
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import (
    FULL_PANEL,
    LABEL_PROBE,
    QUICK_PANEL,
    SCORES_PROBE,
    SCREENING_PANEL,
    WHITENED_PROBE,
    Trial,
    full_panel,
    held_out_logits,
    largest_trial,
    trial_on,
)
from unleak.probes.paper import fit_paper_mlps
from unleak.probes.rows import AuditRows
from unleak.probes.workers import Workers, on_one_thread
from unleak.store.audit_records import PAPER_PROBE, Audit, Controls, LabelScore, Leakage
from unleak.store.check_records import CHECK_KINDS, Check
from unleak.store.influence import Influence, label_influence_file

_CALIBRATED_PAPER = f"{PAPER_PROBE}_calibrated"
_CONTROL_FITS = 8
_ONE_AT_A_TIME = threading.RLock()
"""Audits in two threads would each put back what the other had set. One takes all cores anyway."""
_WHY_UNDEFINED = {
    "leakage_scores": "it needs the classifier's scores",
    "compression": "the fitting rows are too few to cut into blocks",
    "leakage_pooled": "it needs groups of several rows",
    "leakage_within": "it needs a label that has enough rows of two attribute values",
    "exposed": "it needs a label that has rows of two attribute values",
    "correlation": "it needs an attribute that is a number",
    "reidentified": "it needs groups of several rows",
    "certified": "it needs an embedding that takes few distinct values",
}


@contextmanager
def own_torch_state(setup: ProbeSetup) -> Iterator[None]:
    """Keep a caller's random numbers as they were, and keep its modes from reaching the probes."""
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with (
        _ONE_AT_A_TIME,
        float32_by_default(),
        torch.random.fork_rng(gpus),
        torch.inference_mode(False),
        torch.enable_grad(),
        full_precision(setup.device),
        true_float32(),
    ):
        yield


@contextmanager
def _probing(setup: ProbeSetup, show: Callable[[int], None] | None = None) -> Iterator[ProbeSetup]:
    """With workers. The filter of warnings is set here, as all threads share it."""
    # With its number, as a new thread's current GPU is the first.
    device = torch.empty(0, device=setup.device).device
    with own_torch_state(setup), warnings.catch_warnings():
        # Directions that are Gaussian never settle, and need not.
        warnings.filterwarnings("ignore", "FastICA did not converge", ConvergenceWarning)
        with Workers.started(device, setup.n_jobs, show) as workers:
            yield replace(setup, device=device, workers=workers)


def paper_attempts(snapshots: Iterable[AuditRows], setup: ProbeSetup) -> list[FittedProbe]:
    """Fit the paper's probe on snapshots of the same rows, which is cheaper all at once."""
    with own_torch_state(setup), on_one_thread():
        trials = (trial_on(rows, "train") for rows in snapshots)
        pairs = [(trial, trial.samples(PAPER_PROBE)) for trial in trials]
        fitting, validation = ([samples[part] for _, samples in pairs] for part in (0, 1))
        predictors = fit_paper_mlps(fitting, validation, setup)
        return [
            trial.fitted(PAPER_PROBE, held_out_logits(predict, samples))
            for predict, (trial, samples) in zip(predictors, pairs, strict=True)
        ]


def quick_audit(rows: AuditRows, setup: ProbeSetup, paper: FittedProbe | None = None) -> Leakage:
    """The cheaper panel, for snapshots other than the selected one."""
    with _probing(setup) as setup:
        trial, paper = largest_trial(rows), paper or _paper(rows, setup)
        probes = [*trial.attempts(QUICK_PANEL, setup), _calibrated(paper)]
        return _leakage(trial, probes, paper, setup)


def screening(rows: AuditRows, setup: ProbeSetup) -> list[Check]:
    """Make the overall check and the pooled ones that count with a few probes, to rank many
    embeddings."""
    with _probing(setup) as setup:
        probes = (trial := largest_trial(rows)).attempts(SCREENING_PANEL, setup)
        if (unseen := trial_on(rows, "aux")).has_enough_rows:
            probes += unseen.attempts((WHITENED_PROBE, "qda"), setup)
        overall = Question(rows, "overall", "", setup.settings.tolerance, None).check(probes)
        pooled = (
            pooled_checks(Evidence(trial, setup, probes, probes)) if setup.settings.linked else ()
        )
        return [overall, *(check for check in pooled if check.required)]


def read_other_labels(rows: AuditRows, setup: ProbeSetup) -> dict[str, LabelScore]:
    """What an audit of these rows would find of their further labels."""
    if not rows.other_labels:
        return {}
    with _probing(setup) as setup:
        found = other_label_panels(largest_trial(rows), setup)
    return {name: label_score(probes) for name, (_, probes) in found.items()}


def full_audit(
    rows: AuditRows,
    setup: ProbeSetup,
    paper: FittedProbe | None = None,
    notes: Sequence[str] = (),
    influence_file: Path | None = None,
    progress: Callable[[float, str], None] | None = None,
    stands_alone: bool = False,
) -> Audit:
    """Fit the whole panel, make every check, and give the verdict.

    `progress` is told the share that is done, and the same in words. If it `stands_alone`, no
    seeds may show how much its probes vary, so `influence_file` gets a measure of that too.
    Each further label then gets a file beside it.
    """
    trial = largest_trial(rows)
    with _probing(setup, progress and _counting(trial, progress)) as setup:
        # The slowest come first, so that no core idles at the end.
        first, panel, by_label = setup.workers.run(
            lambda: paper or _paper(rows, setup),
            partial(full_panel, trial, setup),
            partial(label_panels, trial, setup),
        )
        probes = [*panel, _calibrated(first)]
        checks, controls, of_labels = setup.workers.run(
            partial(_checks, trial, probes, by_label, setup),
            partial(_controls, trial, panel, setup),
            partial(other_label_panels, trial, setup),
        )
        best = strongest(probes).scored
        leakage, auc = _leakage(trial, probes, first, setup), _auc(best)
        other_labels = {name: label_score(own) for name, (_, own) in of_labels.items()}
        of_probe = 0.0
        if influence_file and stands_alone:
            of_probe = probe_variance(trial, panel, setup)
            for place, (narrowed, own) in enumerate(of_labels.values()):
                variance = probe_variance(narrowed, own, setup)
                found = _influence(rows, strongest(own).scored, variance)
                found.write(label_influence_file(influence_file, place))
        ordering, picked_out = correlation(rows, best), reidentification(trial, setup.settings.seed)
    if checks[0].probe == IN_TURN and (table := guesses_in_turn(trial)):
        best = table
        in_turn = {"leakage": best.score, "probe": IN_TURN, "fitted_on": "aux+validation+test"}
        leakage = leakage.model_copy(update=in_turn)
    if influence_file:
        _influence(rows, best, of_probe).write(influence_file)
    predictions, undefined = judge_predictions(rows)
    audit = Audit(
        **dict(leakage),
        **dict(judge(checks, rows, setup.settings.linked)),
        **dict(controls),
        **dict(certificate(rows, setup.settings.seed)),
        **dict(predictions),
        **dict(picked_out),
        other_labels=other_labels,
        auc=auc,
        correlation=ordering,
        date=date.today().isoformat(),
        version=__version__,
        tolerance=setup.settings.tolerance,
        undefined=undefined,
        notes=tuple(dict.fromkeys((*notes, *_notes(rows)))),
        width=rows.vectors.shape[1],
        cells=rows.cells(),
    )
    lacking = {name: why for name, why in _WHY_UNDEFINED.items() if getattr(audit, name) is None}
    return audit.model_copy(update={"undefined": undefined | lacking})


def _influence(rows: AuditRows, guesses: Guesses, of_probe: float) -> Influence:
    found = influence(guesses.correct, guesses.truth, rows.units[guesses.rows])
    return Influence(
        found.shifts * cross_fitting_margin(rows, guesses.rows), found.freedom, of_probe
    )


def _counting(trial: Trial, progress: Callable[[float, str], None]) -> Callable[[int], None]:
    """How many probes are fitted again depends on which win, so their number is a guess."""
    rows = trial.rows
    checks = 1 + len(testable_labels(trial))
    panels = checks * (1 if rows.fold is not None else 2)
    refits = 0 if rows.fold is None else (checks + 1) * int(rows.fold.max())
    expected = panels * len(FULL_PANEL) + refits + _CONTROL_FITS
    return lambda fitted: progress(fitted / max(expected, fitted + 2), f"{fitted} probes fitted")


def _checks(
    trial: Trial,
    probes: Sequence[FittedProbe],
    by_label: Mapping[int, list[FittedProbe]],
    setup: ProbeSetup,
) -> list[Check]:
    rows = trial.rows
    floor = trial_on(rows, "train").attempt(LABEL_PROBE, setup) if rows.label else None
    further = probes
    if rows.fold is not None and strongest(probes).probe != _CALIBRATED_PAPER:
        # It is the slowest by far to fit again, and would win a further check by luck alone.
        further = [probe for probe in probes if probe.probe != _CALIBRATED_PAPER]
    found = Evidence(trial, setup, probes, further, floor, by_label)
    # Each kind is a generator, which does its work when a worker lists it.
    makers = dict.fromkeys(kind.code for kind in CHECK_KINDS.values())
    kinds = [resolve_name(f"unleak.auditing.{code}")(found) for code in makers]
    return list(chain.from_iterable(setup.workers.map(list, kinds)))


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


def _calibrated(paper: FittedProbe) -> FittedProbe:
    """As it stands, it seldom guesses a rare value."""
    return replace(paper.calibrated(), probe=_CALIBRATED_PAPER)


def _leakage(
    trial: Trial, probes: Sequence[FittedProbe], paper: FittedProbe, setup: ProbeSetup
) -> Leakage:
    rows, best = trial.rows, strongest(probes)
    scores = [probe.summary(best.scored if probe is best else None) for probe in (*probes, paper)]
    if rows.sampled is not None:
        paper = _paper(rows.as_sampled(), setup)
    spread = Spread(rows.vectors[trial.test])
    plain, test = paper.summary(), paper.test
    bounds = estimate(test.correct, np.zeros_like(test.truth), rows.units[test.rows])
    return Leakage(
        leakage=best.scored.score,
        leakage_paper=plain.accuracy,
        leakage_paper_low=bounds.low,
        leakage_paper_high=bounds.high,
        validation_leakage_paper=plain.validation_accuracy,
        leakage_paper_balanced=paper.test.score,
        leakage_whitened=strongest(p for p in probes if p.probe == WHITENED_PROBE).test.score,
        validation_leakage=best.validation.score,
        probe=best.probe,
        fitted_on=best.fitted_on,
        probes=tuple(scores),
        scale=spread.scale(),
        effective_rank=spread.effective_rank(),
        dropped_directions=trial.whitening.dropped,
        off_diagonal={
            name: Spread(rows.vectors[trial.test & (trial.target == value)]).off_diagonal()
            for value, name in enumerate(rows.attribute.names)
        },
    )


def _controls(trial: Trial, probes: Sequence[FittedProbe], setup: ProbeSetup) -> Controls:
    """`probes` lack the paper's, as fitting that a dozen times would outlast all else."""
    own = strongest(probes)
    again = trial_on(trial.rows, "aux") if own.fitted_on == "aux" else trial
    of_scores = [probe for probe in probes if probe.probe == SCORES_PROBE]
    return Controls(
        compression=compression(again, own.probe, setup),
        leakage_shuffled=shuffled_leakage(again, own.probe, setup),
        leakage_scores=strongest(of_scores).test.score if of_scores else None,
    )


def _auc(guesses: Guesses) -> float:
    """The mean over attribute values, each against the rest."""
    columns = enumerate(guesses.logits.T)
    return float(
        np.mean([roc_auc_score(guesses.truth == value, log_p) for value, log_p in columns])
    )
