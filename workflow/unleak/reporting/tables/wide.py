"""The best λ of each method, with the encoders side by side (Colombo et al. 2022, table 1)."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from unleak.reporting.tables.formats import MISSING, Bold, printable_weight
from unleak.selection.columns import CANDIDATE, SETTING
from unleak.store.study_records import StudyRecord

_COSTLY = "†"
_NOTE = (
    "Accuracy and the strongest probe's leakage on test rows, in per cent{}. Bold is the best of a "
    "task and encoder, which need not be clearly better."
)


def wide_table(best: pd.DataFrame, candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """Mark the rows of `best` that are the best of their task and encoder, as they are printed."""
    table = best.merge(candidates[[*CANDIDATE, "floor"]], "left", CANDIDATE)
    setting = [table[column] for column in SETTING]
    accuracy, leakage = (table[column].round(3) for column in ("accuracy", "leakage"))
    # Two rows may show different attributes. And giving up the task hides anything.
    floor = table.groupby([*SETTING, "attribute"])["floor"].transform("mean")
    excess = (leakage - floor).mask(table["note"] != "")
    return table.assign(
        has_weight=~table["regularizer"].isin(study.without_weight),
        most_accurate=accuracy == accuracy.groupby(setting).transform("max"),
        least_leaky=excess == excess.groupby(setting).transform("min"),
    )


def printable_wide(table: pd.DataFrame) -> pd.DataFrame:
    varying = [c for c in ("width", "attribute") if table.groupby(SETTING)[c].nunique().max() > 1]
    varying = ["λ", *varying] if table["has_weight"].any() else varying
    rows: dict[tuple[str, str], dict[tuple[str, str], str]] = {}
    for row in table.to_dict("records"):
        cells = rows.setdefault((row["task"], row["regularizer"]), {})
        cells |= {(row["encoder"], title): cell for title, cell in _cells(row, varying).items()}
    named = [{("", "task"): task, ("", "method"): name} | rows[task, name] for task, name in rows]
    columns = list(dict.fromkeys(column for cells in named for column in cells))
    texts = pd.DataFrame(
        [[cells.get(column, "") for column in columns] for cells in named],
        columns=pd.MultiIndex.from_tuples(columns),
        dtype=object,
    )
    spread = ", ± the standard deviation over seeds" if table["accuracy_sd"].notna().any() else ""
    costly = (table["weight"].notna() & (table["note"] != "")).any()
    note = (
        _NOTE.format(spread)
        + _majorities(table)
        + (f" {_COSTLY} Costs too much accuracy at every λ." if costly else "")
    )
    texts.attrs = {"notes": [note], "in_blocks": True}
    return texts


def _majorities(table: pd.DataFrame) -> str:
    rates = table.groupby("task", sort=False)["majority"].mean().dropna()
    listed = ", ".join(f"{100 * rate:.1f} on {task!s}" for task, rate in rates.items())
    return f" Guessing the commonest label gives an accuracy of {listed}." if listed else ""


def _cells(row: Mapping[Hashable, Any], varying: list[str]) -> dict[str, str]:
    def percent(column: str, is_best: bool, mark: str = "") -> str:
        mean, spread = 100 * round(row[column], 3), 100 * row[f"{column}_sd"]
        if pd.isna(mean):
            return MISSING
        text = f"{mean:.1f}" + (f" ± {spread:.1f}" if pd.notna(spread) else "") + mark
        return Bold(text) if is_best else text

    details = {
        "λ": printable_weight(row["weight"]) if row["has_weight"] else "",
        "width": printable_weight(row["width"]),
        "attribute": row["attribute"] if pd.notna(row["attribute"]) else MISSING,
    }
    return {
        **{column: details[column] for column in varying},
        "accuracy ↑": percent("accuracy", row["most_accurate"], _COSTLY if row["note"] else ""),
        "leakage ↓": percent("leakage", row["least_leaky"]),
    }
