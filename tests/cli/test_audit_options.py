"""Several attributes, ranges, and the exit status that a CI job reads."""

import json

import numpy as np
import pandas as pd
import pytest

import unleak as library


@pytest.fixture
def people(tmp_path):
    """The vectors give away the age, and not the sex."""
    rng = np.random.default_rng(0)
    age = rng.integers(18, 62, size=600)
    table = pd.DataFrame({"e0": rng.normal(size=600) + 9 * (age >= 40), "e1": rng.random(600)})
    table = table.assign(sex=rng.choice(["f", "m"], 600), age=age)
    table.loc[:9, "age"] = -1
    table.to_csv(tmp_path / "people.csv", index=False)
    return tmp_path / "people.csv"


@pytest.mark.slow
def test_each_attribute_is_reported_with_their_intersection_and_the_worst_decides(unleak, people):
    words = ["--attribute", "sex", "--attribute", "age", "--edges", "age=40", "--missing", "-1"]
    status, output = unleak("audit", people, *words, "--json", "--fail-on", "leaks")
    audit = json.loads(output)
    each = audit["attributes"]
    assert list(each) == ["sex", "age", "sex × age"]
    assert (status, audit["verdict"], audit["attribute"]) == (3, "leaks", "age")
    assert each["sex"]["verdict"] == "inconclusive"
    assert [each[name]["chance"] for name in each] == [0.5, 0.5, 0.25]
    assert sum(cell["rows"] for cell in each["age"]["cells"]) == 590


@pytest.mark.parametrize(("level", "expected"), [("leaks", 0), ("inconclusive", 3)])
def test_an_open_verdict_fails_only_the_stricter_gate(unleak, people, level, expected):
    status, output = unleak("audit", people, "--attribute", "sex", "--fail-on", level)
    assert status == expected
    assert output.startswith("Verdict: inconclusive.")
    assert "would settle it" in " ".join(output.split())


def test_linked_rows_need_groups(unleak, people):
    status, output = unleak("audit", people, "--attribute", "sex", "--linked")
    assert (status, "Name the column of the groups" in output) == (2, True)


def test_the_version_is_printed(unleak):
    assert unleak("--version") == (0, f"unleak {library.__version__}\n")
