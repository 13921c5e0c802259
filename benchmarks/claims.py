"""The tables of docs/results/colombo.md, from the shipped study: `python benchmarks/claims.py`."""

import pandas as pd

from unleak.reporting.tables.formats import interval, plain_text, score
from unleak.selection.columns import METHOD, MODEL, SETTING
from unleak.store.model_records import SELECTED
from unleak.store.parquet import study_table
from unleak.store.paths import SHIPPED, StudyPaths

_MOST_ACCURACY_LOSS = 0.05


def table(study: str, name: str) -> pd.DataFrame:
    return study_table(StudyPaths(SHIPPED / "results" / "shipped" / study), name)


def as_they_choose(models: pd.DataFrame) -> pd.DataFrame:
    """Each method at the affordable λ at which their own probe reads least, on validation rows."""
    baseline = models["validation_accuracy"].where(models["regularizer"] == "none")
    least = baseline.groupby([models[name] for name in SETTING]).transform("max")
    affordable = models[models["validation_accuracy"] >= least - _MOST_ACCURACY_LOSS]
    return models.loc[affordable.groupby(METHOD, sort=False)["validation_leakage_paper"].idxmin()]


def with_intervals(models: pd.DataFrame) -> pd.DataFrame:
    texts = models[[*METHOD, "weight"]].assign(accuracy=models["accuracy"].map(score))
    for probe in ("leakage_paper", "leakage"):
        ends = map(interval, models[f"{probe}_low"], models[f"{probe}_high"])
        texts[probe] = [f"{score(x)} ({e})" for x, e in zip(models[probe], ends, strict=True)]
    return texts.assign(scale=models["scale"].map("{:#.2g}".format))


def effect_of_weight(models: pd.DataFrame) -> pd.DataFrame:
    """The change from each method's least λ to the largest at which it still learns the task."""
    sound = models[(models["status"] == "ok") & (models["regularizer"] != "none")]
    groups = sound.sort_values("weight", kind="stable").groupby(METHOD)
    scores = groups[["accuracy", "leakage_paper", "leakage"]]
    return (scores.last() - scores.first()).assign(sound=groups.size()).round(3).reset_index()


def gain_by_selection(leakage: pd.DataFrame) -> pd.DataFrame:
    """Their probe on the last snapshot, and on the least leaky one by validation rows."""
    even = leakage[(leakage["probe"] == "paper") & (leakage["snapshot"] != SELECTED)]
    groups = even.groupby(MODEL, sort=False)
    chosen = {"last": groups["step"].idxmax(), "least": groups["validation_accuracy"].idxmin()}
    means = {
        name: even.loc[rows].groupby(SETTING)["accuracy"].mean() for name, rows in chosen.items()
    }
    return pd.DataFrame(means).round(3).reset_index()


def main() -> None:
    models = table("paper-cpu", "models")
    for texts in (
        with_intervals(as_they_choose(models)),
        effect_of_weight(models),
        gain_by_selection(table("paper-cpu", "leakage")),
    ):
        print(plain_text(texts, "pipe"), end="\n\n")


if __name__ == "__main__":
    main()
