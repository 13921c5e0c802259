"""Our scores beside those of Colombo et al., of Sarhan et al. and of fairlib."""

from typing import Any

import numpy as np
import pandas as pd

from unleak.reporting.papers import FAIRLIB_BIOS, colombo_scores, sarhan_scores
from unleak.reporting.tables.formats import (
    MISSING,
    UNDEFINED,
    printable_candidates,
    printable_weight,
    score,
)
from unleak.selection.columns import CANDIDATE, METHOD, SKILL
from unleak.selection.results import Result
from unleak.settings.feature_tasks import FeatureTaskSettings
from unleak.store.audit_records import Replication
from unleak.study.grid import Grid
from unleak.study.specs import DataSpec

_THEIRS = ["published_weight", "published_accuracy", "published_leakage"]


def published_table(best: pd.DataFrame, grid: Grid) -> pd.DataFrame:
    """A row for each method that the paper ran on the same task and encoder. It may have none."""
    rows = [
        (entry.task, entry.encoder, entry.regularizer, *scores)
        for entry in grid.entries
        if (scores := colombo_scores(entry.probe.model))
    ]
    theirs = pd.DataFrame(rows, columns=[*METHOD, *_THEIRS, "differences"])
    theirs = theirs.astype(dict.fromkeys(METHOD, str) | dict.fromkeys(_THEIRS, float))
    return theirs.drop_duplicates(METHOD).merge(best, on=METHOD)


def printable_published(table: pd.DataFrame) -> pd.DataFrame:
    texts = printable_candidates(table)
    texts["published λ"] = table["published_weight"].map(printable_weight)
    texts["published accuracy"] = table["published_accuracy"].map(score)
    texts["published probe"] = table["published_leakage"].map(score)
    texts.attrs["notes"] = list(table["differences"].unique())
    return texts


_SCORES = {
    "target_accuracy": "target",
    "sensitive_accuracy": "sensitive",
    "leakage": "strongest probe",
}
_MEANS = [*Replication.model_fields, "leakage", "floor", "published_target", "published_sensitive"]
_NOTE = (
    "Target and sensitive accuracy are those of two new classifiers on the sampled code, as in "
    "Sarhan et al. (2020). The strongest probe reads the code's mean, by balanced accuracy, so "
    "read it against the floor and not the majority."
)


def replication_table(results: list[Result]) -> pd.DataFrame:
    """Means over seeds. Collapsed runs count, as they would in the paper, and are named."""
    columns = [*CANDIDATE, "status", "stand_in", *_MEANS]
    rows = [_row(result) for result in results if result.entry.probe.probes.replication]
    models = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_MEANS, float))
    failures = {status: models["status"] == status for status in ("collapsed", "diverged")}
    groups = models.assign(**failures).groupby([*CANDIDATE, "stand_in"], sort=False)
    table = groups[_MEANS].mean().join(groups[list(_SCORES)].std().add_suffix("_sd"))
    return table.assign(seeds=groups.size()).join(groups[list(failures)].sum()).reset_index()


def _row(result: Result) -> dict[str, Any]:
    model, audit = result.entry.probe.model, result.audit
    return {
        **result.key,
        "status": result.model.outcome.status,
        "stand_in": _is_stand_in(model.tokens.data),
        **dict(result.probed.replication or {}),
        **({"leakage": audit.leakage, "floor": audit.floor} if audit else {}),
        **dict(
            zip(("published_target", "published_sensitive"), sarhan_scores(model), strict=False)
        ),
    }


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

    texts = printable_candidates(table, _SCORES)
    texts.insert(6, "published", pairs("published_target", "published_sensitive"))
    texts.insert(7, "majority", pairs("target_majority", "sensitive_majority"))
    notes = [_note(row) for row in table.to_dict("records")]
    texts = texts.assign(floor=table["floor"].map(score), seeds=table["seeds"].astype(str))
    if any(notes):
        texts["note"] = notes
    texts.attrs["notes"] = [_NOTE]
    return texts


def _note(row: dict[Any, Any]) -> str:
    failures = [f"{row[status]} {status}" for status in ("collapsed", "diverged") if row[status]]
    return ", ".join((["stand-in data"] if row["stand_in"] else []) + failures)


_FAIRLIB = ["accuracy", "accuracy_sd", "tpr_gap", "tpr_gap_sd"]


def fairness_table(candidates: pd.DataFrame, bios_tasks: list[str]) -> pd.DataFrame:
    """Each method at the λ of least DTO on validation rows, and fairlib's figures for Bios."""
    sound = candidates[candidates["sound"]]
    gaps = sound["validation_tpr_gap"].fillna(0)
    ranked = sound.assign(rank=_dto(sound["validation_accuracy"], gaps)).sort_values("rank")
    chosen = ranked.drop_duplicates(METHOD).sort_index().assign(source="measured")
    ours = chosen[[*METHOD, "source", "weight", *_FAIRLIB, "leakage", "leakage_sd", *SKILL]]
    fairlib = pd.DataFrame(FAIRLIB_BIOS, columns=["regularizer", *_FAIRLIB])
    theirs = [fairlib.assign(task=t, encoder="frozen BERT", source="fairlib") for t in bios_tasks]
    table = pd.concat([ours, *theirs], ignore_index=True)
    return table.assign(dto=_dto(table["accuracy"], table["tpr_gap"]))


def _dto(accuracy: pd.Series, gap: pd.Series) -> pd.Series:
    """The distance to the optimum: perfect accuracy with no gap."""
    return pd.Series(np.hypot(1 - accuracy, gap), accuracy.index)


def printable_fairness(table: pd.DataFrame) -> pd.DataFrame:
    titles = {"accuracy": "accuracy", "tpr_gap": "TPR gap", "leakage": "strongest probe"}
    texts = printable_candidates(table, titles).assign(DTO=table["dto"].map(score))
    texts.loc[table["tpr_gap"].isna(), ["TPR gap", "DTO"]] = UNDEFINED
    return texts.assign(source=table["source"]) if table["source"].nunique() > 1 else texts
