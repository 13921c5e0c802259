"""Whether half of a person's rows pick out the other half."""

import numpy as np
import pandas as pd
import pytest

import unleak
from unleak.auditing.reidentifying import reidentification
from unleak.probes.panel import largest_trial
from unleak.probes.rows import AuditRows

PEOPLE = 200
PERSON = np.repeat(np.arange(PEOPLE), 4)
rng = np.random.default_rng(0)
NOISE, TRAITS = rng.normal(size=(len(PERSON), 6)), rng.normal(size=(PEOPLE, 6))[PERSON]
SPLIT = np.array(["train", "train", "validation", "test"])[PERSON // 2 % 4]


def found_in(vectors, group=PERSON):
    table = pd.DataFrame({"attribute": PERSON % 2, "group": group, "split": SPLIT})
    rows = AuditRows.of(vectors.astype(np.float32), table, None)
    return reidentification(largest_trial(rows), seed=0)


@pytest.mark.parametrize("vectors", [NOISE, 0 * NOISE, np.sign(NOISE[:, :1])])
def test_vectors_that_say_nothing_of_a_person_pick_out_as_many_as_chance(vectors):
    found = found_in(vectors)
    assert found.reidentified_chance == 1 / PEOPLE
    assert found.reidentified <= 4 / PEOPLE


def test_people_are_picked_out_however_small_their_directions():
    assert found_in(np.hstack([NOISE[:, :1], 1e-4 * TRAITS])).reidentified > 0.6


def test_people_are_picked_out_of_vectors_that_are_wider_than_the_rows_are_many():
    rng = np.random.default_rng(1)
    causes = np.hstack([100 * NOISE, rng.normal(size=(PEOPLE, 40))[PERSON]])
    vectors = causes @ rng.normal(size=(46, 1000)) + rng.normal(size=(len(PERSON), 1000))
    assert found_in(vectors).reidentified > 0.9


def test_it_needs_people_of_several_rows():
    assert found_in(TRAITS, np.arange(len(PERSON))).reidentified is None


@pytest.mark.slow
def test_it_is_on_the_first_page_and_bears_on_no_verdict(tmp_path):
    audit = unleak.audit(TRAITS + 0.01 * NOISE, PERSON % 2, group=PERSON, split=SPLIT, out=tmp_path)
    assert audit.reidentified > 0.95
    assert audit.verdict != "leaks"
    first_page = (tmp_path / "report.html").read_text().partition("The evidence")[0]
    assert "Picking out one of 200 people" in first_page
    assert "where chance gives 0.5%" in first_page
