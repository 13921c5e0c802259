"""A lopsided label does not collapse, and a model that needs no help gets none."""

import numpy as np
import pandas as pd
import pytest

from unleak.probes.samples import balanced_accuracy
from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord
from unleak.training.rare_labels import offsets


def scored(shares, separation, rows=20_000):
    """The true log-probabilities of labels whose inputs lie so many deviations apart."""
    rng = np.random.default_rng(0)
    labels = rng.choice(len(shares), rows, p=shares)
    means = np.eye(len(shares)) * separation / np.sqrt(2)
    return (np.log(shares) + rng.normal(means[labels]) @ means).astype(np.float32), labels


@pytest.mark.parametrize("shares", [(0.7, 0.3), (0.05, 0.95), (0.8, 0.15, 0.05)])
@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_most_of_the_best_balanced_accuracy_is_reached_and_no_more(shares, scale):
    scores, labels = scored(shares, 0.5)
    chance = 1 / len(shares)

    def gain(scores):
        return balanced_accuracy(labels, scores.argmax(axis=1)) - chance

    best, raised = gain(scores - np.log(shares)), scale * scores + offsets(scale * scores, labels)
    assert gain(scores) < 0.3 * best
    assert 0.7 * best < gain(raised) < 0.85 * best


def test_a_model_that_finds_its_rare_label_keeps_its_probabilities():
    assert not offsets(*scored((0.75, 0.25), 2.5)).any()


def test_a_label_of_a_few_rows_costs_the_others_nothing():
    assert not offsets(*scored((0.4999, 0.4999, 0.0002), 2)).any()


@pytest.mark.parametrize(("favoured", "status"), [(False, "collapsed"), (True, "ok")])
def test_codes_of_a_weak_model_predict_both_labels(workshop, tmp_path, favoured, status):
    rng = np.random.default_rng(0)
    label = rng.random(6000) < 0.05
    table = {"a": rng.normal(0.8 * label), "label": label, "attribute": rng.integers(2, size=6000)}
    pd.DataFrame(table).to_csv(tmp_path / "t.csv", index=False)
    task = {"kind": "table", "features": "a", "label": "label", "attributes": "attribute"}
    training = {"snapshots": 0, "evaluations": 2, "batch_size": 256, "early_steps": []}
    grid = workshop.plan(
        {"name": "coded", "kind": "none", "codes": 2},
        training | {"steps": 300, "favour_rare_labels": favoured},
        tasks=task | {"path": tmp_path / "t.csv"},
        encoders={"kind": "mlp", "layers": [8], "head_layers": []},
    )
    workshop.make(spec := grid.entries[0].probe.model)
    folder = workshop.context.folder(spec)
    assert ModelRecord.read(folder / "record.json").outcome.status == status
    predicted = Embeddings.read(folder / "embeddings.parquet").scores.argmax(axis=1)
    assert (0.03 < predicted.mean() < 0.4) == favoured
