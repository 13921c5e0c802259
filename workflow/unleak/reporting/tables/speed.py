"""What each method costs to train (Colombo et al. 2022, table 2)."""

import pandas as pd

from unleak.reporting.tables.formats import MISSING
from unleak.selection.columns import METHOD, SETTING
from unleak.store.study_records import StudyRecord

_COSTS = ["parameters", "step_seconds", "epoch_seconds"]


def speed_table(models: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """Means over λ and seeds. `_vs_mi` is the relative change from `mi` on the same device."""
    # A run that diverged at once has timed little but its start.
    groups = models[models["status"] != "diverged"].groupby([*METHOD, "device"], sort=False)
    table = groups[_COSTS].mean().join(groups[_COSTS[1:]].std().add_suffix("_sd"))
    table = table.assign(models=groups.size()).reset_index()
    is_reference = table["regularizer"].isin(study.named("mi")[:1])
    alike = [table[column] for column in (*SETTING, "device")]
    reference = table[_COSTS].where(is_reference, axis=0).groupby(alike).transform("mean")
    return table.join((table[_COSTS] / reference - 1).add_suffix("_vs_mi"))


def printable_speeds(table: pd.DataFrame) -> pd.DataFrame:
    def times(column: str, factor: float, unit: str) -> list[str]:
        return [
            f"{factor * mean:.1f}" + ("" if pd.isna(sd) else f" ± {factor * sd:.1f}") + f" {unit}"
            for mean, sd in zip(table[column], table[f"{column}_sd"], strict=True)
        ]

    def change(column: str, digits: int) -> list[str]:
        return [MISSING if pd.isna(x) else f"{x:+.{digits}%}" for x in table[f"{column}_vs_mi"]]

    return table[[*METHOD, "device"]].assign(
        **{
            "parameters": [f"{count:,.0f}" for count in table["parameters"]],
            "parameters against mi": change("parameters", 2),
            "an update": times("step_seconds", 1000, "ms"),
            "an epoch": times("epoch_seconds", 1, "s"),
            "time against mi": change("step_seconds", 0),
        }
    )
