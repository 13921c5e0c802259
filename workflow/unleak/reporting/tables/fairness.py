"""Accuracy against the TPR gap, as fairlib reports them."""

import numpy as np
import pandas as pd

from unleak.reporting.papers import FAIRLIB_BIOS
from unleak.reporting.tables.columns import METHOD
from unleak.reporting.tables.formats import UNDEFINED, printable_candidates, score

_NUMBERS = ["weight", "accuracy", "accuracy_sd", "tpr_gap", "tpr_gap_sd", "leakage", "leakage_sd"]


def fairness_table(candidates: pd.DataFrame, bios_tasks: list[str]) -> pd.DataFrame:
    """Each method at the λ of least DTO on validation rows, and fairlib's figures for Bios."""
    sound = candidates[candidates["sound"]]
    gaps = sound["validation_tpr_gap"].fillna(0)
    ranked = sound.assign(rank=_dto(sound["validation_accuracy"], gaps)).sort_values("rank")
    chosen = ranked.drop_duplicates(METHOD).sort_index().assign(source="measured")
    theirs = [FAIRLIB_BIOS.assign(task=task, source="fairlib") for task in bios_tasks]
    table = pd.concat([chosen[[*METHOD, "source", *_NUMBERS]], *theirs], ignore_index=True)
    return table.assign(dto=_dto(table["accuracy"], table["tpr_gap"]))


def _dto(accuracy: pd.Series, gap: pd.Series) -> pd.Series:
    """The distance to the optimum: perfect accuracy with no gap."""
    return pd.Series(np.hypot(1 - accuracy, gap), accuracy.index)


def printable_fairness(table: pd.DataFrame) -> pd.DataFrame:
    titles = {"accuracy": "accuracy", "tpr_gap": "TPR gap", "leakage": "strongest probe"}
    texts = printable_candidates(table, titles).assign(DTO=table["dto"].map(score))
    texts.loc[table["tpr_gap"].isna(), ["TPR gap", "DTO"]] = UNDEFINED
    return texts.assign(source=table["source"]) if table["source"].nunique() > 1 else texts
