"""`unleak.Eraser` among scikit-learn's tools. LEACE stands in for the slow choice of an eraser."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from unleak import Eraser
from unleak.api import eraser as module
from unleak.data.enough import require_rows
from unleak.erasers.subspace import Leace, Moments
from unleak.errors import InputError
from unleak.reading.vectors import require_finite

RNG = np.random.default_rng(0)
LABEL, GENDER = RNG.integers(2, size=(2, 900))
FRAME = pd.DataFrame(RNG.normal([4 * LABEL, 4 * GENDER, 0 * LABEL]).T, columns=["b", "a", "c"])


@pytest.fixture(autouse=True)
def given(monkeypatch):
    """What each fit was given."""
    seen = []

    def fit_eraser(rows, *_):
        seen.append(rows)
        if len(rows.table) < 2:
            require_rows(rows.table)
        require_finite(rows.vectors, "The embedding", rows.table.index)
        values = pd.factorize(rows.table["attribute"])[0]
        Moments(rows.vectors, values, unit_length=False)  # It refuses a single dimension.
        leace = Leace.fit(rows.vectors, values, unit_length=False)
        return SimpleNamespace(
            eraser=leace,
            dimensions=rows.dimensions,
            curve=SimpleNamespace(
                point=SimpleNamespace(test=SimpleNamespace(neighbours=1, rebuilt=1))
            ),
            audit=None,
            objection=None,
            refusal=bool,
        )

    monkeypatch.setattr(module, "fit_eraser", fit_eraser)
    monkeypatch.setattr(module, "EraserPage", lambda *_: SimpleNamespace(misses=()))
    return seen


def test_a_pipelines_label_is_never_taken_for_the_attribute():
    pipeline = make_pipeline(Eraser(), LogisticRegression())
    with pytest.raises(ValueError, match="y is never the attribute"):
        pipeline.fit(FRAME, LABEL)
    assert pipeline.fit(FRAME, LABEL, eraser__attribute=GENDER).score(FRAME, LABEL) > 0.95
    erased = pipeline[0].transform(FRAME)
    assert LogisticRegression().fit(erased, GENDER).score(erased, GENDER) < 0.55


def test_the_attribute_and_the_group_are_routed_and_cut_with_the_folds(given):
    pipeline, metadata = make_pipeline(Eraser(), LogisticRegression()), {"attribute": GENDER}
    with sklearn.config_context(enable_metadata_routing=True):
        params = metadata | {"group": np.arange(900) // 3}
        assert cross_val_score(pipeline, FRAME, LABEL, cv=3, params=params).min() > 0.95
    assert [rows.table[["attribute", "group"]].shape for rows in given] == [(600, 2)] * 3


def test_its_outputs_have_the_names_of_its_inputs():
    eraser = Eraser().set_output(transform="pandas")
    erased = eraser.fit_transform(FRAME, attribute=GENDER)
    assert list(erased) == list(eraser.feature_names_in_) == ["b", "a", "c"]
    pd.testing.assert_frame_equal(eraser.transform(FRAME[["a", "b", "c"]]), erased)
    eraser.fit(FRAME.to_numpy(), attribute=GENDER)
    assert list(eraser.get_feature_names_out()) == ["x0", "x1", "x2"]


class WithAttribute(Eraser):
    """scikit-learn's checks give no metadata."""

    def fit(self, X, y=None):  # noqa: N803
        rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, y, attribute=np.arange(rows) % 2)


def test_it_passes_scikit_learns_checks_but_for_the_words_of_its_refusals():
    checks = check_estimator(WithAttribute(), on_fail=None, on_skip=None)
    failed = {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"}
    assert len(checks) - len(failed) > 30
    assert {
        name: e for name, e in failed.items() if not isinstance(e.__cause__ or e, InputError)
    } == {}
