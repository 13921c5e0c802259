import numpy as np
import pandas as pd
import pytest
import torch

from unleak.auditing import job
from unleak.auditing.audit import full_audit, quick_audit
from unleak.errors import InputError
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import FULL_PANEL, trial_on
from unleak.probes.rows import AuditRows
from unleak.settings.probes import ProbeSettings

ROWS = 6000
SPLIT = np.repeat(["train", "aux", "validation", "test"], [2400, 1200, 1200, 1200])
SPECIALISTS = {"ica", "neighbours", "sizes"}
"""They look for other shapes than a shift, and find a part of one."""


def rows_of(vectors, attribute, scores=None, split=SPLIT, **columns):
    table = pd.DataFrame({"split": split, "attribute": attribute, **columns})
    return AuditRows.of(vectors.astype(np.float32), table, scores)


def setup(device="cpu", **settings):
    return ProbeSetup(ProbeSettings(width=32, **settings), torch.device(device))


def scores_of(rows, probes, fitted_on="train+aux"):
    attempts = trial_on(rows, fitted_on).attempts(probes, setup())
    return {attempt.probe: attempt.test.score for attempt in attempts}


def shifted(share=0.5, width=8):
    """A shift of 2σ, and the balanced test accuracy of the best rule."""
    rng = np.random.default_rng(0)
    s = (rng.random(ROWS) < share).astype(int)
    x = rng.normal(size=(ROWS, width))
    x[:, 0] += 2 * s
    right = ((x[:, 0] > 1) == s)[SPLIT == "test"]
    return x, s, np.mean([right[s[SPLIT == "test"] == value].mean() for value in (0, 1)])


def assert_all_find(found, best):
    general = {name: score for name, score in found.items() if name not in SPECIALISTS}
    assert general == pytest.approx(dict.fromkeys(general, best), abs=0.04)
    assert min(found[name] for name in SPECIALISTS) > 0.55


def test_every_probe_finds_a_plain_leak():
    x, s, best = shifted()
    x = x @ np.random.default_rng(1).normal(size=(8, 30)) + np.random.default_rng(2).normal(
        scale=0.01, size=(ROWS, 30)
    )
    found = scores_of(rows_of(x, s, scores=shifted()[0][:, :2]), [*FULL_PANEL, "paper"])
    assert len(found) == 13
    assert_all_find(found, best)


def test_whitening_finds_the_leak_that_shrinking_hides_from_the_papers_probe():
    x, s, best = shifted()
    x[:, 0] *= 1e-4
    found = quick_audit(rows_of(x, s), setup())
    assert found.leakage_paper < 0.55
    assert [found.leakage, found.leakage_whitened] == pytest.approx([best, best], abs=0.025)


def test_the_papers_probe_outlasts_a_long_stay_at_chance():
    x, s, best = shifted()
    x[:, 0] *= 0.014
    x = x @ np.linalg.qr(np.random.default_rng(1).normal(size=(8, 8)))[0]
    assert scores_of(rows_of(x, s), ["paper"], "train")["paper"] > best - 0.1


def test_no_probe_ignores_a_rare_value():
    x, s, best = shifted(share=0.07)
    assert_all_find(scores_of(rows_of(x, s), FULL_PANEL), best)


def test_training_rows_that_mislead_do_not_hide_a_leak():
    x, s, best = shifted()
    x[SPLIT == "train", 0] *= -1
    audit = full_audit(rows_of(x, s), setup())
    assert audit.fitted_on == "aux"
    assert audit.leakage == pytest.approx(best, abs=0.025)


def test_a_leak_that_no_line_separates_is_found_among_four_values():
    x = np.random.default_rng(0).normal(size=(ROWS, 4))
    s = 2 * (x[:, 0] * x[:, 1] > 0) + (x[:, 2] > 0)
    found = scores_of(rows_of(x, s), ["whitened_mlp", "subspace_2", "trees"])
    assert min(found.values()) > 0.93


def test_top_components_find_a_leak_in_few_wide_rows():
    x, s, best = shifted()
    rng = np.random.default_rng(1)
    wide = x @ rng.normal(size=(8, 400)) + rng.normal(size=(ROWS, 400))
    kept = (SPLIT != "train") | (np.arange(ROWS) < 450)
    rows = rows_of(wide[kept], s[kept], split=SPLIT[kept])
    found = scores_of(rows, ["whitened_logistic", "top_logistic"], "train")
    assert found["whitened_logistic"] < best - 0.1
    assert found["top_logistic"] == pytest.approx(best, abs=0.03)


@pytest.mark.parametrize("noise", [0, 1])
def test_no_leak_scores_chance(noise):
    rng = np.random.default_rng(0)
    x, s = 1 + noise * rng.normal(size=(ROWS, 8)), rng.integers(2, size=ROWS)
    audit = full_audit(rows_of(x, s), setup())
    for score in audit.probes:
        assert score.balanced_accuracy == pytest.approx(0.5, abs=0.04)
    assert audit.compression == pytest.approx(1, abs=0.01)
    assert audit.effective_rank == pytest.approx(8 * noise, abs=0.1)
    assert audit.scale == pytest.approx(noise, abs=0.03)
    assert audit.dropped_directions == 8 * (1 - noise)


def test_test_rows_decide_nothing():
    x, s, _ = shifted()
    label = np.arange(ROWS) % 2
    plain, other = (
        full_audit(rows_of(x, attribute, label=label), setup(max_steps=20))
        for attribute in (s, np.where(SPLIT == "test", 1 - s, s))
    )
    calibrated = (score for score in plain.probes if score.probe != "paper")
    best = min(calibrated, key=lambda score: score.validation_loss)
    assert (plain.probe, plain.leakage) == (best.probe, best.balanced_accuracy)
    assert other.leakage == pytest.approx(1 - plain.leakage)
    assert other.leakage_within == pytest.approx(1 - plain.leakage_within)
    for first, second in zip(plain.probes, other.probes, strict=True):
        assert second.validation_accuracy == first.validation_accuracy
        assert second.accuracy == pytest.approx(1 - first.accuracy)


def test_without_aux_rows_probes_fit_on_training_rows_and_on_validation_rows():
    rows = rows_of(*shifted()[:2], split=np.where(SPLIT == "aux", "train", SPLIT))
    probes = full_audit(rows, setup(max_steps=5)).probes
    assert {score.fitted_on for score in probes} == {"train", "validation"}


def test_a_probe_that_blows_up_gives_no_figure():
    with pytest.raises(InputError, match="learning_rate"):
        quick_audit(rows_of(*shifted()[:2]), setup(learning_rate=1e30))


def test_probing_goes_on_after_the_last_finished_snapshot(workshop, monkeypatch):
    calls = []

    def fail_once(rows, setup, paper):
        calls.append(rows)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return quick_audit(rows, setup, paper)

    monkeypatch.setattr(job, "quick_audit", fail_once)
    spec = workshop.plan(training={"steps": 10}, probes={"max_steps": 5}).entries[0].probe
    with pytest.raises(KeyboardInterrupt):
        workshop.make(spec)
    workshop.make(spec)
    assert len(calls) == 5 + 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_audit_on_cuda_finds_the_same_leak():
    x, s, best = shifted()
    audit = full_audit(rows_of(x, s, label=np.arange(ROWS) % 2), setup("cuda"))
    for score in audit.probes:
        if score.probe not in SPECIALISTS:
            assert score.balanced_accuracy == pytest.approx(best, abs=0.03)


def test_topics_that_go_with_the_attribute_are_found_in_a_wide_embedding():
    rng = np.random.default_rng(0)
    topic = rng.integers(1200, size=ROWS)
    x = rng.normal(size=(1200, 128))[topic] + 1.2 * rng.normal(size=(ROWS, 128))
    found = scores_of(rows_of(x, topic % 2), ["cosine", "neighbours"])
    assert found["cosine"] > 0.85 > 0.75 > found["neighbours"]
