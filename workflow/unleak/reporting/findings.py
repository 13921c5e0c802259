"""What a study found, in sentences."""

from collections.abc import Iterator

import pandas as pd

from unleak.reporting.best_weight import SETTING
from unleak.storage.study_records import StudyRecord
from unleak.study.paths import format_weight

DISAGREEMENT = 0.05
"""By how much the strongest probe must beat the paper's for the report to say so."""


def findings(models: pd.DataFrame, best: pd.DataFrame, study: StudyRecord) -> Iterator[str]:
    for (task, encoder), setting in models.groupby(SETTING, sort=False):
        chosen = best[(best["task"] == task) & (best["encoder"] == encoder)]
        sentences = [*_baseline(chosen, setting["chance"].iloc[0], study), *_disagreement(setting)]
        if sentences:
            yield f"{task}, {encoder}: {' '.join(sentences)}"


def _baseline(best: pd.DataFrame, chance: float, study: StudyRecord) -> Iterator[str]:
    scored = best.dropna(subset="leakage")
    is_baseline = scored["regularizer"].isin(study.baselines)
    for row in scored[is_baseline].to_dict("records"):
        yield (
            f"With no regulariser, accuracy is {row['accuracy']:.3f} and the strongest probe "
            f"reads the attribute at {row['leakage']:.3f}, where chance is {chance:.3f}."
        )
    leakage = scored.loc[~is_baseline, "leakage"]
    if len(leakage) > 1:
        yield (
            f"At their best λ, the regularisers leave {leakage.min():.3f} to {leakage.max():.3f}."
        )


def _disagreement(models: pd.DataFrame) -> Iterator[str]:
    means = models.groupby(["regularizer", "weight"], as_index=False)[["leakage", "leakage_paper"]]
    gaps = means.mean().assign(gap=lambda table: table["leakage"] - table["leakage_paper"])
    for row in gaps[gaps["gap"] >= DISAGREEMENT].nlargest(1, "gap").to_dict("records"):
        yield (
            f"The paper's probe misses the most for {row['regularizer']} at "
            f"λ = {format_weight(row['weight'])}: it finds {row['leakage_paper']:.3f}, and the "
            f"strongest {row['leakage']:.3f}."
        )


def cautions(models: pd.DataFrame) -> Iterator[str]:
    """One line for each run that did not go as planned."""
    for row in models.to_dict("records"):
        name = (
            f"{row['task']}, {row['encoder']}, {row['regularizer']}, "
            f"λ = {format_weight(row['weight'])}, seed {row['seed']}"
        )
        if row["status"] == "diverged":
            yield f"{name}: diverged at step {row['step']}."
        if row["status"] == "collapsed":
            yield f"{name}: collapsed, as it does no better than guessing the commonest label."
        if row["skipped_penalties"]:
            yield f"{name}: the penalty was skipped in {row['skipped_penalties']} batches."
        if row["partial_penalties"]:
            yield f"{name}: the penalty left rows out in {row['partial_penalties']} batches."
        if row["inner_split"] == "train":
            yield f"{name}: the task has no aux rows, so the inner loop used training rows."
