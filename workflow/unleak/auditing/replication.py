"""The evaluation of Sarhan et al. (2020): two new classifiers, on a sample of a frozen code."""

from dataclasses import replace

from sklearn.linear_model import LogisticRegression

from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import trial_on
from unleak.probes.paper import fit_paper_mlp
from unleak.probes.rows import AuditRows
from unleak.probes.samples import Codes, Sample, accuracy, majority_rate
from unleak.reading.vectors import Mask
from unleak.settings.probes import ReplicationSettings
from unleak.store.audit_records import PAPER_PROBE, Replication
from unleak.store.embeddings import Matrix


def replicate(rows: AuditRows, settings: ReplicationSettings, setup: ProbeSetup) -> Replication:
    rows = rows.as_sampled()
    scored = rows.within("test") if settings.scored_on == "test" else ~rows.within("train")
    probe = replace(trial_on(rows, "train"), test=scored).attempt(PAPER_PROBE, setup)
    assert rows.label is not None
    label = rows.label.codes
    return Replication(
        target_accuracy=accuracy(label[scored], _predict(rows, label, scored, settings, setup)),
        sensitive_accuracy=probe.summary().accuracy,
        target_majority=majority_rate(label[scored]),
        sensitive_majority=majority_rate(rows.attribute.codes[scored]),
        scored_rows=int(scored.sum()),
    )


def _predict(
    rows: AuditRows, label: Codes, scored: Mask, settings: ReplicationSettings, setup: ProbeSetup
) -> Codes:
    fitting, validation = (
        Sample(rows.vectors[part], label[part])
        for part in map(rows.within, ("train", "validation"))
    )
    if not settings.predictor_layers:
        return logistic_guesses(fitting, rows.vectors[scored])
    shape = setup.settings.model_copy(update={"width": settings.predictor_layers})
    predict = fit_paper_mlp(fitting, validation, replace(setup, settings=shape))
    guesses: Codes = predict(rows.vectors[scored]).argmax(axis=1)
    return guesses


def logistic_guesses(fitting: Sample, vectors: Matrix) -> Codes:
    """Guess by a logistic regression.

    All dimensions share one scale, as scaling each would blow up those that hold only noise.
    """
    mean = fitting.vectors.mean(axis=0)
    scale = (fitting.vectors - mean).std() or 1
    fitted = LogisticRegression(max_iter=1000).fit(
        (fitting.vectors - mean) / scale, fitting.attribute
    )
    guesses: Codes = fitted.predict((vectors - mean) / scale)
    return guesses
