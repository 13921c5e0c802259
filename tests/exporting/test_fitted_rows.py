"""`unleak audit FOLDER` scores no row that the model or the eraser was fitted on."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from unleak.data.fitted_rows import FittedRows

pytestmark = pytest.mark.slow


def left_out(audit):
    counts = re.findall(r"([\d,]+) of the [\d,]+ rows were left out", " ".join(audit["notes"]))
    return int(counts[0].replace(",", "")) if counts else 0


def wide(rows, seed):
    """With so few rows for its width, an eraser hides the shift in its own rows alone."""
    rng = np.random.default_rng(seed)
    s = rng.integers(2, size=rows)
    return (rng.normal(size=(rows, 32)) + 0.25 * s[:, None]).astype(np.float32), s


def test_an_eraser_is_scored_only_on_rows_that_it_has_not_seen(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def audit(x, s):
        # Shuffled, and printed with fewer digits.
        order = np.random.default_rng(0).permutation(len(s))
        np.savetxt("new.txt", x[order], "%.6f")
        pd.DataFrame({"attribute": s[order]}).to_csv("new.csv", index=False)
        return unleak("audit", "eraser", "--table", "new.csv", "--vectors", "new.txt", "--json")

    (x, s), split = wide(1000, 0), np.resize(["train", "train", "aux", "validation", "test"], 1000)
    np.save("v.npy", x)
    pd.DataFrame({"attribute": s, "split": split}).to_csv("v.csv", index=False)
    assert unleak("erase", "v.npy", "--out", "eraser", "--min-neighbours", 0.5)[0] == 0
    assert 400 <= left_out(json.loads(audit(x, s)[1])) < 470
    assert left_out(json.loads(audit(*wide(1000, 1))[1])) == 0
    status, output = audit(x[split == "train"], s[split == "train"])
    assert (status, "fitted on 400 of the 400 rows" in output) == (2, True)


@pytest.mark.parametrize("task", [{}, {"features": ["size", "side"], "encoder": "mlp"}])
def test_a_model_is_not_scored_on_its_training_rows(unleak, table_study, tmp_path, task):
    study = table_study("none", **task)
    assert unleak("export", study.paths.folder, tmp_path / "m", "--allow-over-budget")[0] == 0
    audit = json.loads(
        unleak(
            "audit", tmp_path / "m", "--table", study.root / "table.csv", "--no-group", "--json"
        )[1]
    )
    assert 0.45 * 900 < left_out(audit) < 0.65 * 900


def test_the_record_has_every_fitted_row_and_proves_nothing_of_one():
    texts = pd.Series([f"text {row}" for row in range(8000)])
    record = FittedRows.of(texts[:5000], np.arange(5000) < 4000)
    claimed = record.among(record.keys(texts.str.upper()))
    assert claimed[:4000].all()
    assert claimed[4000:].mean() == pytest.approx(1 / 16, abs=0.015)
    assert not record.among(record.keys(texts[4000:])).any()
