"""`unleak.Eraser` and `unleak erase`, on vectors in which the attribute shifts and stretches."""

import json
import os
import pickle
import re
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline

import unleak as package
from unleak.erasers import fitting
from unleak.erasers.subspace import Leace, Moments
from unleak.errors import InputError
from unleak.reading import limits
from unleak.reporting.pages.eraser import EraserPage
from unleak.selection.erasers import best_eraser, ladder
from unleak.store.check_records import Reading
from unleak.store.eraser_records import Curve, Point, Standing

WIDTH = 12


def planted(rows, seed=0, values=2):
    """Five large directions are harmless. Of the small ones, one is shifted and one stretched."""
    rng = np.random.default_rng(seed)
    s = rng.integers(values, size=rows)
    x = rng.normal(size=(rows, WIDTH)) * np.where(np.arange(WIDTH) < 5, 4, 0.5)
    x[:, 5] += 2 * (s == 1)
    x[:, 6] *= np.where(s == values - 1, 5, 1)
    rotation = np.linalg.qr(np.random.default_rng(9).normal(size=(WIDTH, WIDTH)))[0]
    return ((x + 1) @ rotation).astype(np.float32), s


def unit(x):
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def quadratic_score(x, s):
    x = x.astype(float) - x.mean(axis=0)
    left, sizes, _ = np.linalg.svd(x, full_matrices=False)
    white, half = left[:, sizes > 1e-5 * sizes[0]] * len(x) ** 0.5, len(x) // 2
    return QuadraticDiscriminantAnalysis().fit(white[:half], s[:half]).score(white[half:], s[half:])


@pytest.fixture(scope="module")
def eraser():
    x, s = planted(4000)
    return package.Eraser(min_neighbours=0.5).fit(x, attribute=pd.Series(s, name="<b>side"))


def test_it_hides_what_leace_leaves_on_new_rows(eraser):
    x, s = planted(4000, seed=1)
    leace = Leace.fit(*planted(4000), unit_length=False)
    assert quadratic_score(leace.erase(x), s) > 0.75
    assert quadratic_score(eraser.transform(x), s) < 0.54
    assert eraser.audit_.leakage < 0.55
    assert (eraser.transform(x).shape, eraser.transform(x).dtype) == (x.shape, np.float32)


def test_the_neighbours_are_those_that_an_index_finds(eraser):
    x, _ = planted(4000, seed=1)
    found = [
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(z).kneighbors()[1]
        for z in (x, eraser.transform(x))
    ]
    kept = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*found, strict=True)])
    assert eraser.neighbours_ == pytest.approx(kept, abs=0.04)
    assert eraser.neighbours_ >= 0.5


def test_each_of_several_values_is_matched():
    x, s = planted(9000, values=3)
    erase = Moments(x[:4500], s[:4500], unit_length=False).matched(5, 2000).erase
    assert quadratic_score(erase(x[4500:]), s[4500:]) < 0.37


def test_rounding_keeps_no_trace_of_an_erased_direction():
    x, s = planted(4000)
    erased = Moments(x, s, unit_length=False).matched(4, 2000).erase(x).astype(float)
    left = np.linalg.svd(erased - erased.mean(axis=0), full_matrices=False)[0] * len(x) ** 0.5
    assert LogisticRegression().fit(left, s).score(left, s) < 0.55


def test_only_training_rows_are_fitted_and_the_audit_scores_others(monkeypatch):
    x, s = planted(1000)
    split = np.resize(["train", "train", "validation", "test"], 1000)
    seen = []

    def note(vectors, *_):
        seen.append(vectors)
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting.FittingRows, "of", note)
    with pytest.raises(KeyboardInterrupt):
        package.Eraser().fit(x, attribute=s, split=split)
    assert set(map(bytes, seen[0])) < set(map(bytes, x[split == "train"]))


def test_it_is_a_scikit_learn_transformer(eraser):
    x, _ = planted(500, seed=2)
    assert clone(eraser).get_params()["min_neighbours"] == 0.5
    with pytest.raises(NotFittedError):
        clone(eraser).transform(x)
    copy = pickle.loads(pickle.dumps(eraser)).set_output(transform="pandas")
    frame = make_pipeline(copy).transform(pd.DataFrame(x, index=np.arange(500) + 7))
    np.testing.assert_array_equal(frame, eraser.transform(x))
    assert frame.index[0] == 7
    with pytest.raises(ValueError, match=r"shape \(12,\)"):
        eraser.transform(x[:, :5])
    x[3, 2] = np.nan
    with pytest.raises(ValueError, match="first in row 3"):
        eraser.transform(x)


def snippets(folder):
    card = (folder / "README.md").read_text().replace("path/to/this/folder", str(folder))
    return re.findall(r"(?s)```python\n(.*?)```", card)


def test_a_saved_one_is_the_same_with_unleak_and_with_numpy(eraser, tmp_path):
    folder, (x, _) = eraser.save(tmp_path / "eraser"), planted(50, seed=3)
    assert len(snippets(folder)) == 2
    for code in snippets(folder):
        exec(code, names := {"vectors": x})
        np.testing.assert_array_equal(names["erased"], eraser.transform(x))
    assert package.load(folder).audit_ == eraser.audit_
    assert "<b>" not in (folder / "report.html").read_text() + eraser.audit_._repr_html_()
    np.save(folder / "x.npy", x)
    with pytest.raises(InputError, match="predicts nothing"):
        package.predict(folder, folder / "x.npy")
    with pytest.raises(InputError, match="exists already"):
        eraser.save(folder)


def test_an_audit_prints_as_a_few_lines(eraser):
    assert len(repr(eraser.audit_).splitlines()) < 14
    assert re.search(f'Guessing "<b>side" +{eraser.audit_.leakage:.3f}', str(eraser.audit_))


@pytest.mark.slow
def test_the_command_samples_a_large_file_and_applies_in_chunks(unleak, tmp_path, monkeypatch):
    x, s = planted(4000)
    np.save(tmp_path / "v.npy", x := unit(x))
    ages = np.where(np.arange(4000) % 4, 20 + 30 * s, -1)
    pd.DataFrame({"age": ages, "user": np.arange(4000) // 2}).to_csv(tmp_path / "v.csv")
    monkeypatch.setattr("unleak.api.erasing.MOST_ROWS", 2000)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(limits, "MOST_BYTES", 100_000)
    monkeypatch.setattr(limits, "MOST_CELLS", 2000 * WIDTH)
    folder, vectors = tmp_path / "eraser", tmp_path / "v.npy"
    status, output = unleak(
        *("erase", vectors, "--attribute", "age", "--edges", "40", "--missing", "-1"),
        *("--group", "user", "--min-neighbours", "0.99", "--out", folder, "--fail-on", "leaks"),
    )
    said = " ".join(output.split())
    assert status == 3
    assert re.search("(1,999|2,000) of 3,000 rows were drawn at random, as whole groups", said)
    assert "under the 99% of neighbours that you asked for" in said
    assert "Without --min-neighbours, one that keeps" in said or "None of the erasers" in said

    status, output = unleak("embed", folder, vectors, "--out", tmp_path / "erased.npy")
    assert (status, 'is not cleared: its verdict is "leaks"' in output) == (0, True)
    erased = np.load(tmp_path / "erased.npy")
    np.testing.assert_allclose(np.linalg.norm(erased, axis=1), 1, atol=1e-6)
    alone = "import sys, numpy; sys.modules.update(unleak=None, torch=None)\n"
    code = f"vectors = numpy.load('v.npy')\n{snippets(folder)[1]}numpy.save('alone.npy', erased)"
    subprocess.run([sys.executable, "-c", alone + code], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "alone.npy"), erased, atol=1e-7)

    monkeypatch.setattr(limits, "MOST_CELLS", 10**6)
    words = ("audit", folder, "--table", tmp_path / "v.csv", "--vectors", vectors, "--json")
    again = json.loads(unleak(*words)[1])
    assert again["verdict"] == again["shipped"]["age"]["verdict"] == "leaks"


@pytest.mark.parametrize(
    ("settings", "values", "cause"),
    [
        ({"min_neighbours": 50}, 2, "min_neighbours"),
        ({"max_leakage": 0}, 2, "max_leakage"),
        ({"linked": True}, 2, "groups"),
        ({}, 1, "single value"),
        ({"min_neighbours": 0.5}, 15, "nothing would be left"),
    ],
)
def test_what_cannot_be_erased_is_refused(settings, values, cause):
    x, s = planted(1500, values=values)
    with pytest.raises(InputError, match=cause):
        package.Eraser(**settings).fit(x, attribute=s)


@pytest.mark.slow
def test_by_default_the_richest_that_is_cleared_is_written(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, s = planted(9000)
    np.savez("v.npz", embedding=x, attribute=s)
    status, output = unleak("erase", "v.npz", "--out", "eraser")
    assert (status, "Verdict: no leak found" in output) == (0, True), output
    fitted = Curve.read(tmp_path / "eraser/curve.json")
    assert fitted.chosen == ladder(fitted)[-1]
    assert (fitted.points[ladder(fitted)[0]].method, fitted.point.method) == (
        "balanced",
        "matched",
    )
    assert fitted.point.test.neighbours > fitted.points[-1].test.neighbours + 0.3
    assert unleak("embed", "eraser", "v.npz", "--out", "erased.npy") == (0, "")

    before = (tmp_path / "eraser/audit.json").read_bytes()
    status, output = unleak("audit", "eraser", "--table=v.csv", "--vectors=v.npz", "--out=eraser")
    assert (status, "which no earlier audit wrote" in output) == (2, True)
    assert (tmp_path / "eraser/audit.json").read_bytes() == before


def shells(rows):
    """No projection hides the attribute: it says whether a row is near the middle or far out."""
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=rows)
    return (rng.normal(size=(rows, 3)) * np.where(s, 30, 1)[:, None]).astype(np.float32), s


@pytest.mark.slow
def test_one_that_leaks_gives_its_report_alone_until_it_is_asked_for(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, s = shells(400)
    user = np.arange(400) // 2
    secret = np.where(user < 4, "Quorzhavik", s[user * 2])
    np.savez("v.npz", embedding=x[user * 2] + x / 100, attribute=secret, group=user)
    monkeypatch.setattr("unleak.data.splits._by_group", lambda table, shares, _: table["group"] % 4)
    words = ("erase", "v.npz", "--out", "eraser", "--unlinked")
    status, output = unleak(*words)
    assert (status, "--allow-over-budget" in output, "To apply it" in output) == (3, True, False)
    [report] = (tmp_path / "eraser").iterdir()
    assert "No eraser was written" in report.read_text()

    umask = os.umask(0o027)
    try:
        assert unleak(*words, "--allow-over-budget")[0] == 0
    finally:
        os.umask(umask)
    files = list((tmp_path / "eraser").iterdir())
    assert {file.stat().st_mode & 0o777 for file in files} == {0o640}
    everything = b"".join(file.read_bytes() for file in files)
    assert (b"Quorzhavik" in everything, b"rare value 1" in everything) == (False, True)
    assert "exists already" in unleak(*words)[1]


@pytest.mark.slow
def test_from_python_it_raises_and_stays_unfitted():
    (x, s), eraser = shells(300), package.Eraser(progress=False)
    with pytest.raises(package.NotClearedError, match='verdict is "inconclusive"') as raised:
        eraser.fit(x, attribute=s)
    assert raised.value.audit.rows_needed > 300
    with pytest.raises(NotFittedError):
        eraser.transform(x)


def test_the_ladder_ends_at_the_first_rung_that_is_not_cleared(eraser, monkeypatch):
    clean = eraser.audit_.model_copy(update={"verdict": "no leak found"})
    unclear = clean.model_copy(update={"verdict": "inconclusive"})
    monkeypatch.setattr(
        fitting, "audit_submission", Mock(side_effect=[clean, clean, unclear, clean])
    )
    monkeypatch.setattr(fitting, "ladder", lambda _: [4, 3, 2, 1])
    x, s = shells(300)
    curve = package.Eraser().fit(x, attribute=pd.Series(s, name="<b>side"))._erasure.curve
    verdicts = [point.verdict for point in curve.points[1:5]]
    assert (curve.chosen, verdicts) == (3, [None, "inconclusive", *["no leak found"] * 2])


@pytest.mark.slow
def test_balanced_codes_hide_what_no_projection_can(unleak, tmp_path, monkeypatch):
    """The attribute is a row's distance from the middle, and the topic its direction."""
    monkeypatch.chdir(tmp_path)
    x, s = shells(9000)
    x = unit(x) * np.where(s, 2, 1)[:, None].astype(np.float32)
    np.save("v.npy", x)
    known = pd.Series(s).where(np.arange(9000) % 4 > 0).astype("Int64")
    pd.DataFrame({"far": known, "up": x[:, 0] > 0, "left": x[:, 1] > 0}).to_csv(
        "v.csv", index=False
    )
    words = ("--attribute=far", "--other-label=up", "--other-label=left", "--out=eraser")
    status, output = unleak("erase", "v.npy", *words)
    said, fitted = " ".join(output.split()), Curve.read(tmp_path / "eraser/curve.json")
    assert (status, fitted.point.method) == (0, "balanced"), output
    assert fitted.point.test.rebuilt > 0.7
    assert len(re.findall(r'reads "(up|left)" at 0\.[89]\d\d, against', said)) == 2
    assert "holds a guide" in (tmp_path / "eraser/README.md").read_text()
    for code in snippets(tmp_path / "eraser"):
        exec(code, names := {"vectors": x})
        np.testing.assert_array_equal(names["erased"], package.load("eraser").transform(x))


def curve(least, most, *points):
    """Each point is its neighbours and its leakage. Test rows say the opposite."""

    def standing(kept, score):
        ends = {"low": score - 0.02, "high": score + 0.02}
        excess = {f"excess_{end}": value - 0.5 for end, value in ends.items()}
        reading = Reading(score=score, base=0.5, freedom=99, rows=100, **ends, **excess)
        return Standing(neighbours=kept, leakage={"a": reading})

    return Curve(
        points=[
            Point(method="matched", rank=9 - i, validation=standing(*p), test=standing(1 - p[0], 1))
            for i, p in enumerate([(1, 0.9), *points])
        ],
        chosen=0,
        min_neighbours=least,
        max_leakage=most,
        tolerance=0.05,
        pool=100,
    )


@pytest.mark.parametrize(
    ("least", "most", "chosen"),
    [
        (0.5, None, 3),
        (0.1, None, 4),
        (0.95, None, 1),
        (None, 0.73, 2),
        (None, 0.71, 3),
        (0.5, 0.6, 3),
    ],
)
def test_the_choice_is_the_richest_within_budget_or_else_the_poorest(least, most, chosen):
    points = (0.9, 0.85), (0.7, 0.7), (0.55, 0.685), (0.3, 0.52), (0.2, 0.5)
    assert best_eraser(curve(least, most, *points), least) == chosen


def test_a_missed_budget_is_said_of_the_full_audit(eraser):
    fitted = eraser._erasure.curve.model_copy(update={"max_leakage": 0.6})
    check = eraser.audit_.checks[0]
    check = check.model_copy(update={"test": check.test.model_copy(update={"high": 0.61})})
    worse = eraser.audit_.model_copy(update={"checks": (check,)})
    assert not list(EraserPage(fitted, eraser.audit_).misses)
    assert "up to 0.610, over the budget of 0.600" in EraserPage(fitted, worse).outcome


@pytest.mark.slow
def test_applying_an_eraser_does_not_wait_for_scikit_learn():
    program = (
        "import pkgutil, sys, unleak.api.applying, unleak.settings.erasers as known\n"
        "for kind in known.ERASERS.values(): pkgutil.resolve_name(kind.code)\n"
        "print('sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
