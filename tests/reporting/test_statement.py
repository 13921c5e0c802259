"""A page agrees with itself."""

import numpy as np
import pytest

import unleak
from unleak.exporting.choice import shipping_commands
from unleak.reporting.pages.statement import Statement
from unleak.store.check_records import told_apart
from unleak.store.study_records import Origin


def scores_of(audit):
    table = Statement(audit.by_attribute, Origin()).scores
    return dict(zip(table.iloc[:, 0], table.iloc[:, 1], strict=True))


def test_a_score_and_its_limit_get_the_digits_that_tell_them_apart():
    assert told_apart(0.55004, 0.55) == ("0.55004", "0.55000")
    assert told_apart(0.61, 0.55) == ("0.610", "0.550")


@pytest.mark.slow
def test_the_label_that_the_reason_names_has_its_row_with_the_same_bound():
    rng = np.random.default_rng(0)
    s, label = rng.integers(2, size=3000), rng.choice([*"abcde"], 3000)
    x = rng.normal(size=(3000, 2)) + 0.9 * ((s - 0.5) * (label == "d"))[:, None]
    audit = unleak.audit(x, s, label)
    assert audit.reason.startswith('Leakage within the label "d" is at least')
    row = scores_of(audit)['Guessing the attribute within the worst label, "d"']
    assert f"({audit.deciding.bounds[0]:.3f} to" in row
    assert f"at least {audit.deciding.bounds[0]:.3f}" in audit.reason


def test_a_model_that_guesses_one_label_is_shown_as_collapsed_beside_the_majority():
    rng, label = np.random.default_rng(0), np.arange(4000) % 10 < 3
    given = rng.normal(size=(4000, 2)), rng.integers(2, size=4000), label
    audit = unleak.audit(*given, scores=np.tile([1.0, 0.0], (4000, 1)))
    scores = scores_of(audit)
    assert scores["Accuracy in predicting the label"] == "0.700"
    assert scores["Accuracy of guessing the commonest label"] == "0.700"
    assert scores["Balanced accuracy (0.500 by guessing)"] == "0.500"
    assert "has collapsed" in " ".join(str(audit).split())
    assert "can be signed" not in " ".join(str(audit).split())


@pytest.mark.slow
@pytest.mark.parametrize(("budget", "ships"), [(None, False), (1, True)])
def test_a_command_to_ship_is_given_only_if_it_works(workshop, unleak, tmp_path, budget, ships):
    grid = workshop.plan(training={"snapshots": 0}, max_leakage=budget, probes={"max_steps": 20})
    commands = list(shipping_commands(study := workshop.tabulate(grid)))
    assert commands == [f"unleak export {study.folder} FOLDER"] * ships
    assert unleak("export", study.folder, tmp_path / "model")[0] == (0 if ships else 3)


def test_a_collapsed_model_is_marked_in_the_tables(workshop):
    training = {"steps": 5, "warmup_steps": 0, "learning_rate": 1e-6, "snapshots": 0}
    study = workshop.tabulate(workshop.plan(training=training, probes={"max_steps": 5}))
    text = study.table("frontier", "md").read_text()
    assert "none (collapsed or diverged)" in text
    assert "| balanced" in text
    assert "| majority" in text
