"""The diagnosis tells a probe that gives up, and learning by rote, from hiding."""

import numpy as np
import pandas as pd
import pytest
import torch

from unleak.auditing.diagnosis import diagnose
from unleak.probes.mlp import ProbeSetup
from unleak.probes.rows import AuditRows
from unleak.settings.probes import DiagnosisSettings, ProbeSettings

ROWS = 6000
SPLIT = np.repeat(["train", "aux", "validation", "test"], [3000, 1000, 1000, 1000])


def diagnosis_of(shift, scale=1, **columns):
    """A shift of 2 lets the best rule read the attribute at 0.84."""
    rng = np.random.default_rng(0)
    attribute = np.arange(ROWS) % 2
    vectors = rng.normal(size=(ROWS, 4))
    vectors[:, 0] += shift * attribute
    table = pd.DataFrame({"attribute": attribute, "split": SPLIT, **columns})
    rows = AuditRows.of((scale * vectors).astype(np.float32), table, None)
    return diagnose(rows, DiagnosisSettings(), ProbeSetup(ProbeSettings(), torch.device("cpu")))


def test_shrinking_defeats_the_brief_probe_alone():
    whole, shrunk = diagnosis_of(2), diagnosis_of(2, scale=1e-4)
    assert whole.leakage_brief > 0.8
    assert shrunk.leakage_brief == pytest.approx(0.5, abs=0.03)
    for found in (whole, shrunk):
        assert [found.leakage_training, found.leakage_unseen] == pytest.approx([0.84] * 2, abs=0.03)


def test_hiding_by_rote_shows_among_unseen_rows():
    found = diagnosis_of(2 * (SPLIT != "train"))
    assert found.leakage_training == pytest.approx(0.5, abs=0.03)
    assert found.leakage_unseen == pytest.approx(0.84, abs=0.03)


def test_too_few_groups_give_no_score():
    found = diagnosis_of(2, group=[f"{split} {row % 4}" for row, split in enumerate(SPLIT)])
    assert (found.leakage_training, found.leakage_unseen) == (None, None)
