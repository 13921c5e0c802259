"""The table of Sarhan et al. (2020): target and sensitive accuracy, published beside measured."""

from typing import Any

import pandas as pd

from unleak.reporting.columns import CANDIDATE
from unleak.reporting.formats import MISSING, printable_candidates, score
from unleak.reporting.results import Result
from unleak.storage.audit_records import Replication
from unleak.study.settings.feature_tasks import FeatureTaskSettings
from unleak.study.settings.regularizers import OrthogonalSettings
from unleak.study.specs import DataSpec, ModelSpec

_TASKS = ("german", "adult", "cifar10", "cifar100", "yaleb")
_BASELINE = ((0.87, 0.80), (0.85, 0.84), (0.98, 0.23), (0.72, 0.31), (0.78, 0.96))
# By the settings `entropy` and `priors`. The whole method's figures are those that Avlonitis et al.
# (2021) quote. The others, and the baseline's, are read off the bars of its figure 3, to ±0.01.
_PUBLISHED = {
    (True, "orthogonal"): (
        *((0.77, 0.71), (0.852, 0.6826), (0.9725, 0.1907)),
        *((0.7074, 0.1447), (0.8923, 0.5292)),
    ),
    (False, "none"): ((0.74, 0.71), (0.85, 0.77), (0.97, 0.28), (0.70, 0.15), (0.88, 0.67)),
    (True, "none"): ((0.73, 0.72), (0.85, 0.70), (0.97, 0.29), (0.70, 0.16), (0.85, 0.62)),
    (False, "orthogonal"): ((0.74, 0.71), (0.85, 0.78), (0.97, 0.10), (0.69, 0.15), (0.86, 0.65)),
    (True, "same"): ((0.70, 0.71), (0.85, 0.71), (0.96, 0.26), (0.70, 0.14), (0.87, 0.59)),
}

SCORES = {
    "target_accuracy": "target",
    "sensitive_accuracy": "sensitive",
    "leakage": "strongest probe",
}
_MEANS = [*Replication.model_fields, "leakage", "floor", "published_target", "published_sensitive"]
NOTES = (
    "Target and sensitive accuracy are those of two new classifiers on the sampled code, as in "
    "Sarhan et al. (2020). The strongest probe reads the code's mean, by balanced accuracy, so "
    "read it against the floor and not the majority.",
)


def replication_table(results: list[Result]) -> pd.DataFrame:
    """Means over seeds. Collapsed runs count, as they would in the paper, and are named."""
    columns = [*CANDIDATE, "status", "stand_in", *_MEANS]
    rows = [_row(result) for result in results if result.entry.probe.probes.replication]
    models = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_MEANS, float))
    failures = {status: models["status"] == status for status in ("collapsed", "diverged")}
    groups = models.assign(**failures).groupby([*CANDIDATE, "stand_in"], sort=False)
    table = groups[_MEANS].mean().join(groups[list(SCORES)].std().add_suffix("_sd"))
    return table.assign(seeds=groups.size()).join(groups[list(failures)].sum()).reset_index()


def _row(result: Result) -> dict[str, Any]:
    model, audit = result.entry.probe.model, result.audit
    return {
        **result.key,
        "status": result.model.outcome.status,
        "stand_in": _is_stand_in(model.tokens.data),
        **dict(result.probed.replication or {}),
        **({"leakage": audit.leakage, "floor": audit.floor} if audit else {}),
        **dict(zip(("published_target", "published_sensitive"), published(model), strict=False)),
    }


def published(model: ModelSpec) -> tuple[float, ...]:
    """Target and sensitive accuracy, if the paper has that task and method."""
    task, method = model.tokens.data.task.kind, model.regularizer
    figures: tuple[tuple[float, float], ...] = _BASELINE if method.kind == "none" else ()
    if isinstance(method, OrthogonalSettings):
        figures = _PUBLISHED.get((method.entropy, method.priors), ())
    return dict(zip(_TASKS, figures, strict=False)).get(task, ())


def _is_stand_in(data: DataSpec) -> bool:
    if not isinstance(data.task, FeatureTaskSettings):
        return False
    used = {(download.source.file, download.source.sha256) for download in data.downloads}
    return any((source.file, source.sha256) not in used for source in data.task.originals)


def printable_replication(table: pd.DataFrame) -> pd.DataFrame:
    def pairs(first: str, second: str) -> list[str]:
        return [
            MISSING if pd.isna(a) else f"{score(a)} / {score(b)}"
            for a, b in zip(table[first], table[second], strict=True)
        ]

    texts = printable_candidates(table, SCORES)
    texts.insert(6, "published", pairs("published_target", "published_sensitive"))
    texts.insert(7, "majority", pairs("target_majority", "sensitive_majority"))
    notes = [_note(row) for row in table.to_dict("records")]
    texts = texts.assign(floor=table["floor"].map(score), seeds=table["seeds"].astype(str))
    return texts.assign(note=notes) if any(notes) else texts


def _note(row: dict[Any, Any]) -> str:
    failures = [f"{row[status]} {status}" for status in ("collapsed", "diverged") if row[status]]
    return ", ".join(["stand-in data"] * row["stand_in"] + failures)
