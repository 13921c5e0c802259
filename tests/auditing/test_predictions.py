import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from unleak.auditing.predictions import judge_predictions
from unleak.probes.rows import AuditRows


def judged(*cells, labels=2):
    """Each cell is a label, an attribute value, its rows, and how many are guessed right."""
    table = pd.DataFrame(
        (label, value, label if row < right else (label + 1) % labels)
        for label, value, rows, right in cells
        for row in range(rows)
    ).set_axis(["label", "attribute", "guess"], axis=1)
    every_cell = pd.DataFrame({"label": range(labels), "guess": 0}).merge(
        table[["attribute"]].drop_duplicates(), how="cross"
    )
    train = pd.concat([table, every_cell]).assign(split="train")
    whole = pd.concat([train, table.assign(split="validation"), table.assign(split="test")])
    scores = np.eye(labels, dtype=np.float32)[whole["guess"]]
    found, undefined = judge_predictions(AuditRows.of(scores, whole, scores))
    return table, found.model_dump(exclude_unset=True), undefined


def test_the_figures_of_a_worked_example():
    table, figures, undefined = judged(
        (0, "f", 100, 90), (0, "m", 50, 30), (1, "f", 100, 70), (1, "m", 150, 120)
    )
    assert not undefined
    assert figures["tpr_gap"] == pytest.approx(0.2236, abs=1e-4)
    assert figures["parity_gap"] == pytest.approx(140 / 200 - 80 / 200)
    assert figures["recall"] == pytest.approx({"0": 0.8, "1": 0.76})
    assert figures["accuracy"] == pytest.approx(310 / 400)
    assert figures["balanced_accuracy"] == pytest.approx(0.78)
    assert figures["macro_f1"] == pytest.approx(
        f1_score(table["label"], table["guess"], average="macro")
    )
    assert not figures["collapsed"]


def test_an_empty_cell_is_undefined_with_its_counts():
    _, figures, undefined = judged((0, "f", 100, 90), (0, "m", 50, 30), (1, "f", 40, 30))
    assert figures["tpr_gap"] is None
    assert undefined == {"tpr_gap": '0 of the 40 test rows with the label "1" have "m"'}


def test_a_label_without_test_rows_has_no_recall():
    _, figures, undefined = judged((0, "f", 50, 40), (1, "m", 50, 30), labels=3)
    assert figures["recall"]["2"] is None
    assert undefined["macro_f1"] == '0 of the 100 test rows have the label "2"'


def test_guessing_the_commonest_label_is_collapsed():
    _, figures, _ = judged((0, "f", 90, 90), (0, "m", 90, 90), (1, "f", 9, 0), (1, "m", 9, 0))
    assert figures["collapsed"]


def test_numbered_labels_meet_their_scores_in_numerical_order():
    cells = [(label, value, 5, 5) for label in range(12) for value in "fm"]
    assert judged(*cells, labels=12)[1]["accuracy"] == 1
