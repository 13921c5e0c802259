"""From models to candidates: one method at one λ, over its seeds."""

import pandas as pd

from unleak.reporting.tables.columns import AUDIT_FIGURES, CANDIDATE
from unleak.store.audit_records import WORST_FIRST


def over_seeds(models: pd.DataFrame) -> pd.DataFrame:
    """Means, standard deviations as `_sd`, and the worst verdict.

    A candidate is `sound` unless a seed diverged or collapsed: its other seeds would flatter it.
    """
    figures = ["accuracy", "validation_accuracy", "chance", "width", *AUDIT_FIGURES]
    groups = models.assign(sound=models["status"] == "ok").groupby(CANDIDATE, sort=False)
    summary = groups[figures].mean().join(groups[figures].std().add_suffix("_sd"))
    return summary.assign(
        attribute=groups["attribute"].first(),
        seeds=groups.size(),
        sound=groups["sound"].all(),
        verdict=groups["verdict"].agg(_worst),
    ).reset_index()


def _worst(verdicts: pd.Series) -> str | None:
    return next((verdict for verdict in WORST_FIRST if (verdicts == verdict).any()), None)
