import numpy as np
import pandas as pd
import pytest

from unleak.reporting.best_weight import choose_weights, printable_weights
from unleak.reporting.correlate import correlation_table
from unleak.reporting.tabulate import leakage_figures
from unleak.storage.audit_records import ProbeScore
from unleak.storage.study_records import Method, StudyRecord

STUDY = StudyRecord(
    name="test",
    fingerprint="",
    max_accuracy_loss=0.05,
    methods=(Method(name="CE", kind="none"), Method(name="w", kind="w")),
    data={},
    versions={},
)
BASELINE = ("CE", 0, "ok", 0.80, 0.70, 0.70)


def best(*rows):
    columns = ["regularizer", "weight", "status", "validation_accuracy", "validation_leakage"]
    models = pd.DataFrame(rows, columns=[*columns, "leakage"])
    models = models.assign(task="t", encoder="e", accuracy=0.5, leakage_paper=0.5)
    return choose_weights(models, STUDY)


def test_the_best_weight_is_chosen_on_validation_and_reported_on_test():
    chosen = best(
        BASELINE,
        ("w", 0.1, "ok", 0.79, 0.65, 0.51),
        ("w", 1, "ok", 0.76, 0.60, 0.66),
        ("w", 10, "ok", 0.70, 0.52, 0.52),
    )
    assert chosen[["weight", "leakage", "note"]].to_numpy().tolist() == [
        [0, 0.70, ""],
        [1, 0.66, ""],
    ]


def test_seeds_are_averaged_before_choosing():
    chosen = best(
        BASELINE,
        ("w", 1, "ok", 0.8, 0.50, 0.50),
        ("w", 1, "ok", 0.8, 0.70, 0.70),
        ("w", 2, "ok", 0.8, 0.58, 0.60),
        ("w", 2, "ok", 0.8, 0.58, 0.62),
    )
    printed = printable_weights(chosen).iloc[1]
    assert (printed["λ"], printed["strongest probe"]) == ("2", "0.610 ± 0.014")


@pytest.mark.parametrize("status", ["diverged", "collapsed"])
def test_a_weight_with_a_failed_seed_is_never_chosen(status):
    failing = [("w", 1, "ok", 0.8, 0.5, 0.5), ("w", 1, status, 0.8, 0.5, 0.5)]
    assert best(BASELINE, *failing, ("w", 0.1, "ok", 0.8, 0.7, 0.7))["weight"].iloc[1] == 0.1
    nothing = best(BASELINE, *failing).iloc[1]
    assert pd.isna(nothing["leakage"])
    assert "diverged or collapsed" in nothing["note"]


def test_a_method_that_always_costs_too_much_says_so():
    nearest = best(BASELINE, ("w", 1, "ok", 0.7, 0.6, 0.6), ("w", 2, "ok", 0.6, 0.5, 0.5)).iloc[1]
    assert nearest["weight"] == 1
    assert "too much accuracy" in nearest["note"]


def test_the_strongest_probe_is_chosen_on_validation():
    def probe(name, validation, test):
        return ProbeScore(
            probe=name,
            fitted_on="train",
            validation_accuracy=0,
            validation_balanced_accuracy=validation,
            accuracy=test + 0.1,
            balanced_accuracy=test,
            dropped_directions=0,
        )

    scores = (
        probe("paper", 0.7, 0.6),
        probe("whitened_mlp", 0.6, 0.8),
        probe("whitened_mlp", 0.65, 0.5),
    )
    assert leakage_figures(scores) == pytest.approx(
        {"leakage_paper": 0.7, "leakage_whitened": 0.5, "leakage": 0.6, "validation_leakage": 0.7}
    )


def test_correlation_is_signed_and_undefined_without_variation():
    snapshots = pd.DataFrame(
        {
            "regularizer": ["w"] * 5 + ["j"] * 3 + ["CE"] * 3,
            "snapshot": ["step-1"] * 4 + ["selected"] + ["step-1"] * 6,
            "regularizer_value": [1, 2, 3, 4, 99, 1, 1, 1, *[np.nan] * 3],
            "leakage_paper": [0.5, 0.7, 0.6, 0.8, 0, *[0.5, 0.6, 0.7] * 2],
        }
    ).assign(task="t", encoder="e", leakage=lambda table: 1 - table["leakage_paper"])
    table = correlation_table(snapshots).set_index("regularizer")
    assert table.index.tolist() == ["w", "j"]
    assert table.loc["w", ["n", "pearson_paper", "pearson"]].tolist() == pytest.approx(
        [4, 0.8, -0.8]
    )
    assert table.loc["j", ["pearson_paper", "pearson"]].isna().all()
