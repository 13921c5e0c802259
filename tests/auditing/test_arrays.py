"""`unleak.audit`, as a program calls it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch

import unleak
from unleak.errors import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def correlated(rng, rows):
    s = rng.integers(2, size=rows)
    label = np.where(rng.random(rows) < 0.8, s, 1 - s)
    x = rng.normal(size=(rows, 3))
    x[:, 0] += 10 * label
    return x, s, label


@pytest.mark.slow
def test_an_embedding_that_holds_only_a_correlated_label_is_at_its_floor(rng):
    audit = unleak.audit(*correlated(rng, 40_000))
    assert audit.floor == pytest.approx(0.8, abs=0.015)
    assert audit.leakage == pytest.approx(audit.floor, abs=0.005)
    assert audit.leakage_within == pytest.approx(0.5, abs=0.025)
    assert audit.verdict == "no leak found"


@pytest.mark.slow
def test_a_leak_inside_one_label_is_a_leak(rng):
    x, s, label = correlated(rng, 6000)
    x[:, 1] += 1.2 * s * label
    audit = unleak.audit(x, s, label)
    assert audit.leakage_low < audit.floor + 0.05
    assert audit.verdict == "leaks"
    assert [found.label for found in audit.within_labels] == ["1", "0"]
    assert audit.leakage_within == pytest.approx(0.726, abs=0.05)


@pytest.mark.slow
def test_small_labels_are_listed_and_hide_no_leak_of_a_large_one(rng):
    label = np.repeat(["large", *"abc", "tiny"], [3000, 120, 120, 120, 12])
    s = np.arange(len(label)) % 2
    x = rng.normal(size=(len(s), 2)) + 0.5 * (s * (label == "large"))[:, None]
    audit = unleak.audit(x, s, label)
    assert audit.within_labels[0].label == "large"
    assert 'within the label: "tiny" × "0" (6 rows), "tiny" × "1" (6 rows).' in audit.notes[-1]


def test_a_label_that_is_the_attribute_clears_nothing(rng):
    s = rng.integers(2, size=1000)
    audit = unleak.audit(rng.normal(size=(1000, 2)) + 9 * s[:, None], s, label=s)
    assert (audit.floor, audit.leakage_within, audit.verdict) == (1, None, "inconclusive")


@pytest.mark.slow
def test_knowing_an_author_is_no_leak_once_authors_are_kept_apart(rng):
    author = np.repeat(np.arange(16), 100)
    x = 3 * rng.normal(size=(16, 8))[author] + rng.normal(size=(1600, 8))
    assert unleak.audit(x, author % 2).verdict == "leaks"
    apart = unleak.audit(x, author % 2, group=author)
    assert apart.verdict == "inconclusive"
    assert apart.groups_needed > 16
    assert all(cell.rows % 100 == 0 for cell in apart.cells)


@pytest.mark.slow
def test_small_leaks_add_up_over_a_group(rng):
    author = np.repeat(np.arange(100), 200)
    x = rng.normal(size=(len(author), 4))
    x[:, 0] += 0.25 * (author % 2)
    audit = unleak.audit(x, author % 2, group=author)
    assert audit.leakage < 0.58
    assert audit.leakage_pooled >= 0.85


def test_what_float32_would_round_away_is_still_found(rng):
    s = rng.integers(2, size=600)
    audit = unleak.audit(1e9 + rng.normal(size=(600, 2)) + 4 * s[:, None], s)
    assert audit.leakage > 0.95
    assert "standardised" in " ".join(audit.notes)


@pytest.mark.slow
def test_every_container_gives_the_same_audit_and_leaves_torch_alone(rng):
    x, s = rng.normal(size=(200, 3)).astype(np.float32), np.arange(200) % 2
    expected = unleak.audit(x, s)
    state = torch.get_rng_state()
    with torch.inference_mode():
        assert unleak.audit(torch.tensor(x), torch.tensor(s)) == expected
    assert torch.equal(torch.get_rng_state(), state)
    assert unleak.audit(torch.tensor(x, requires_grad=True), s.astype(float)) == expected
    assert unleak.audit(x.tolist(), s.tolist()) == expected
    assert unleak.audit(pd.Series(list(x)), pd.Series(s)) == expected
    assert unleak.audit(pd.DataFrame(x), pd.Categorical(s)) == expected


def test_rows_without_an_attribute_are_counted_and_never_a_category(rng):
    audit = unleak.audit(rng.normal(size=(300, 2)), ["f", "m", None, "f", "m", np.nan] * 50)
    assert audit.chance == 0.5
    assert "100 rows have no attribute" in audit.notes[0]


def test_nan_as_text_and_a_missing_label_are_no_categories(rng):
    attribute, label = np.array(["f", "m", np.nan] * 200), np.array([0, 1, 0, 1, -1.0] * 120)
    audit = unleak.audit(rng.normal(size=(600, 2)), attribute, label, missing=-1)
    assert {(cell.label, cell.attribute) for cell in audit.cells} == set(product("01", "fm"))
    assert sum(cell.rows for cell in audit.cells) == 320


def test_pandas_objects_are_matched_by_their_index_or_refused(rng):
    s = pd.Series(rng.integers(2, size=300))
    x = pd.DataFrame(rng.normal(size=(300, 2))).add(9 * s, axis=0).sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"attribute.loc\[embeddings.index\]"):
        unleak.audit(x, s)
    assert unleak.audit(x.rename(index=str), s.rename(index=str)).leakage == 1


def test_scores_are_matched_to_labels_by_name(rng):
    label = rng.choice(["cat", "dog"], 300)
    scores = pd.DataFrame({"p_dog": label == "dog", "p_cat": label == "cat"}, dtype=float)
    given = rng.normal(size=(300, 2)), np.arange(300) % 2, label
    assert unleak.audit(*given, scores=scores).accuracy == 1
    with pytest.raises(InputError, match="Name one column after each label"):
        unleak.audit(*given, scores=scores.rename(columns={"p_cat": "p_owl"}))


def test_a_few_codes_that_many_people_share_are_no_copies(rng):
    code = rng.integers(8, size=1000)
    assert unleak.audit(rng.normal(size=(8, 4))[code], code % 2).leakage == 1


def test_a_given_split_is_kept_and_completed(rng):
    split = np.repeat(["Train ", "test"], [400, 100])
    audit = unleak.audit(rng.normal(size=(500, 2)), np.arange(500) % 2, split=split)
    sizes = pd.DataFrame(map(dict, audit.cells)).groupby("split")["rows"].sum()
    assert sizes.to_dict() == pytest.approx({"train": 300, "validation": 100, "test": 100}, abs=2)
    assert sizes["test"] == 100


X, S = np.arange(400.0).reshape(200, 2), np.arange(200) % 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"embeddings": np.where(X == 15, np.nan, X)}, "NaN.* 1 of 200 rows, first in row 7"),
        ({"embeddings": np.where(X == 15, np.inf, X)}, "infinite"),
        ({"embeddings": [*X[:-1].tolist(), [1]]}, "ragged: row 199 has 1 numbers"),
        ({"embeddings": X.reshape(200, 2, 1)}, r"should be \(rows, dimensions\)"),
        ({"embeddings": X[:, :0]}, r"should be \(rows, dimensions\)"),
        ({"embeddings": ["some text"] * 200}, "not a list of numbers in row 0"),
        ({"embeddings": "file.npy"}, "give the names of columns"),
        ({"table": "file.csv"}, "no option for files"),
        ({"n_jobs": 0}, "n_jobs should be 1 or more"),
        ({"embeddings": X[:30], "attribute": S[:30]}, "Too few rows"),
        ({"embeddings": [], "attribute": []}, "Too few rows"),
        ({"attribute": S[:-1]}, "200 embeddings, and 199 rows of attribute"),
        ({"attribute": ["f"] * 200}, 'single value, "f"'),
        ({"attribute": [*S[:-1], 7]}, 'Too few rows to split: .* 1 rows with the attribute "7"'),
        ({"attribute": [*range(199), "old"]}, '"old" in row 199, which is no number'),
        ({"attribute": np.arange(200), "categorical": True}, "200 different values in 200 rows"),
        ({"group": np.arange(200) // 2, "no_group": True}, "contradict"),
        ({"linked": True, "unlinked": True}, "contradict"),
        ({"attribute": np.eye(2)[S]}, "one value a row"),
        ({"label": [None] * 150 + [*S[150:]]}, "Too few rows to split and audit: 50"),
        ({"group": np.arange(200) % 4}, "Too few groups or rows to split: .* 2 groups"),
        ({"split": ["train", "tset"] * 100}, 'Row 1: unknown split "tset". Did you mean "test"'),
        ({"split": ["train"] * 200}, "the test split has 0"),
        ({"scores": X[:5]}, "5 rows of scores"),
        ({"tolerance": -1}, "tolerance"),
        ({"device": "gpu"}, "device"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        unleak.audit(**{"embeddings": X, "attribute": S} | changes)
