from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from unleak.probing.panel import run_panel
from unleak.storage.embeddings import Embeddings
from unleak.study.settings.probes import ProbeSettings

ROWS = 6000
SPLIT = np.repeat(["train", "aux", "validation", "test"], [2400, 1200, 1200, 1200])


def embeddings(vectors, attribute):
    rows = pd.DataFrame({"split": SPLIT, "attribute": attribute.astype(str)})
    return Embeddings(vectors.astype(np.float32), np.zeros((ROWS, 2), np.float32), rows)


def probe(stored, **settings):
    scores = run_panel(stored, ProbeSettings(width=32, **settings), torch.device("cpu"))
    return {(score.probe, score.fitted_on): score for score in scores}


def shifted(share=0.5):
    """A shift of 2σ, and the balanced test accuracy of the best rule."""
    rng = np.random.default_rng(0)
    s = (rng.random(ROWS) < share).astype(int)
    x = rng.normal(size=(ROWS, 8))
    x[:, 0] += 2 * s
    right = ((x[:, 0] > 1) == s)[SPLIT == "test"]
    return x, s, np.mean([right[s[SPLIT == "test"] == value].mean() for value in (0, 1)])


def test_every_probe_finds_a_plain_leak():
    x, s, best = shifted()
    scores = probe(embeddings(x, s))
    assert [*scores] == [("paper", "train"), ("whitened_mlp", "aux"), ("whitened_mlp", "train+aux")]
    for score in scores.values():
        assert score.balanced_accuracy == pytest.approx(best, abs=0.025)


def test_whitening_finds_the_leak_that_shrinking_hides_from_the_papers_probe():
    x, s, best = shifted()
    x[:, 0] *= 1e-4
    scores = probe(embeddings(x, s))
    assert scores["paper", "train"].accuracy < 0.55
    assert scores["whitened_mlp", "train+aux"].balanced_accuracy == pytest.approx(best, abs=0.025)


def test_a_rare_value_is_not_ignored():
    x, s, best = shifted(share=0.07)
    score = probe(embeddings(x, s))["whitened_mlp", "train+aux"]
    assert score.balanced_accuracy == pytest.approx(best, abs=0.04)


def test_training_rows_that_mislead_do_not_hide_a_leak():
    x, s, best = shifted()
    x[SPLIT == "train", 0] *= -1
    score = probe(embeddings(x, s))["whitened_mlp", "aux"]
    assert score.balanced_accuracy == pytest.approx(best, abs=0.025)


def test_a_leak_that_no_line_separates_is_found_among_four_values():
    x = np.random.default_rng(0).normal(size=(ROWS, 4))
    s = 2 * (x[:, 0] * x[:, 1] > 0) + (x[:, 2] > 0)
    assert probe(embeddings(x, s))["whitened_mlp", "train+aux"].balanced_accuracy > 0.93


@pytest.mark.parametrize("noise", [0, 1])
def test_no_leak_scores_chance(noise):
    rng = np.random.default_rng(0)
    stored = embeddings(1 + noise * rng.normal(size=(ROWS, 8)), rng.integers(2, size=ROWS))
    for score in probe(stored).values():
        assert score.balanced_accuracy == pytest.approx(0.5, abs=0.04)


def test_test_rows_decide_nothing():
    x, s, _ = shifted()
    flipped = np.where(SPLIT == "test", 1 - s, s)
    plain, other = (probe(embeddings(x, attribute), max_steps=100) for attribute in (s, flipped))
    for key, score in plain.items():
        assert other[key].validation_accuracy == score.validation_accuracy
        assert other[key].accuracy == pytest.approx(1 - score.accuracy)


def test_without_aux_rows_probes_fit_on_training_rows():
    stored = embeddings(*shifted()[:2])
    stored = replace(stored, rows=stored.rows.replace({"split": {"aux": "train"}}))
    assert [*probe(stored, max_steps=20)] == [("paper", "train"), ("whitened_mlp", "train")]


def test_a_probe_that_blows_up_gives_no_figure():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        probe(embeddings(*shifted()[:2]), learning_rate=1e30)
