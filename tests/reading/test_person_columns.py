"""A column that looks like a person's id stops every command, and no ordinary category does."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unleak as library
from unleak.errors import InputError
from unleak.reading.people import person_column

RNG = np.random.default_rng(0)
PERSON = RNG.integers(100, size=1000)
SEX = pd.DataFrame({"sex": RNG.choice(["f", "m"], 100)[PERSON]})
ANY = RNG.integers(100, size=1000)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("user_id", PERSON),
        ("customerId", ANY),
        ("Speaker", ANY),
        ("wer", PERSON),
        ("x", [f"{person:x}f00" for person in PERSON]),
        ("device_id", np.where(np.arange(1000) < 100, PERSON, -np.arange(1000))),
    ],
)
def test_a_persons_id_is_seen_by_its_name_or_by_fixing_the_attribute(name, values):
    assert person_column(pd.DataFrame({name: values}), SEX) == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("user_id", np.arange(1000)),
        ("product_id", ANY),
        ("user_type", ANY % 12),
        ("title", SEX["sex"].map({"f": "Ms", "m": "Mr"})),
        ("height", np.where(SEX["sex"] == "f", 150, 175) + ANY % 20),
        ("country", PERSON),
        ("review", [f"a long text that person {person} wrote" for person in PERSON]),
    ],
)
def test_an_ordinary_column_is_not(name, values):
    assert person_column(pd.DataFrame({name: values}), SEX) is None


@pytest.mark.skipif("UNLEAK_TEST_DATA" not in os.environ, reason="UNLEAK_TEST_DATA is not set")
@pytest.mark.parametrize(
    ("file", "mark", "attributes"),
    [("adult/adult.data", ",", [5, 8, 9, 13]), ("german/german.data", " ", [8, 19])],
)
def test_adult_and_german_have_none(file, mark, attributes):
    table = pd.read_csv(
        Path(os.environ["UNLEAK_TEST_DATA"], file), sep=mark, header=None, dtype=str
    )
    for column in attributes:
        assert person_column(table.drop(columns=column), table[[column]]) is None


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("v.npy", RNG.normal(size=(1000, 4)))
    frame = SEX.assign(user_id=PERSON, y=ANY % 2, age=20 + ANY % 40)
    frame.to_csv("v.csv", index=False)
    return frame


COMMANDS = [
    "audit v.npy",
    "audit v.npy --ignore user_id",
    "erase v.npy --out eraser",
    "inspect v.csv --embeddings v.npy --label y",
    "run v.csv --embeddings v.npy --label y --dry-run",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_stops_for_a_person(unleak, table, command):
    status, output = unleak(*command.split(), "--attribute", "sex")
    assert (status, "--group user_id, or --no-group" in output) == (2, True)
    assert not Path("results").exists()


@pytest.mark.parametrize("answer", ["--no-group", "--group=user_id"])
@pytest.mark.parametrize("command", [COMMANDS[0], COMMANDS[-1]])
def test_either_answer_lets_it_go_on(unleak, table, command, answer):
    assert unleak(*command.split(), "--attribute", "sex", answer)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("command", [COMMANDS[0], *COMMANDS[2:]])
def test_each_command_takes_an_age_in_whole_years(unleak, table, command):
    status, output = unleak(*command.split(), "--attribute", "age", "--no-group")
    assert status in (0, 3)
    assert '"age" holds numbers, and was cut into 4 ranges' in output


def test_python_stops_too(table):
    with pytest.raises(InputError, match='"user_id" looks like a person'):
        library.run(table, embeddings=np.load("v.npy"), label="y", attribute="sex")
    with pytest.raises(InputError, match='"user_id" looks like a person'):
        library.audit(np.load("v.npy"), table.set_index("user_id")["sex"])
    with pytest.raises(InputError, match='"user_id", which is no dimension'):
        library.Eraser().fit(table[["user_id", "age"]], attribute=table["sex"])


def test_a_study_file_stops_too(table, workshop):
    task = {"kind": "table", "path": "v.csv", "features": "age", "label": "y", "attributes": "sex"}
    with pytest.raises(InputError, match="no_group"):
        workshop.make(workshop.plan(tasks=task, encoders="mlp").entries[0].probe.model)
