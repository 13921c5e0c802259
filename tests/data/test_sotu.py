import re

import pytest

from unleak.data.builtin.sotu import StateOfTheUnion, sentences, without_first_person
from unleak.data.prepare import split_rows
from unleak.errors import InputError
from unleak.settings.registry import TASKS
from unleak.store.data_records import SourceRecord
from unleak.study.jobs import JobContext


def download_spec(workshop):
    return workshop.plan().entries[0].probe.model.tokens.data.downloads[0]


@pytest.fixture(scope="module")
def addresses(workshop_in, tmp_path_factory):
    workshop = workshop_in(tmp_path_factory.mktemp("results"))
    workshop.make(download_spec(workshop))
    return workshop.context.folder(download_spec(workshop)) / "addresses.jsonl"


def test_sentences_end_at_stops_and_not_at_abbreviations():
    address = (
        'Mr. Speaker, John F. Kennedy said "go." Did the U.S. Navy go? It did! [Applause]\n\n'
        "Audience members. Four more years!\n\nThe President. It cost $2.5 billion."
    )
    assert list(sentences(address)) == [
        'Mr. Speaker, John F. Kennedy said "go."',
        "Did the U.S. Navy go?",
        "It did!",
        "It cost $2.5 billion.",
    ]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("We've kept our word.", "Kept word."),
        ("Join me, and I'll help us.", "Join, and help."),
        ('"My mystery hour," I said.', '"Mystery hour," said.'),
        ("The US won World War I.", "The US won World War I."),
    ],
)
def test_first_person_words_leave_no_trace(sentence, expected):
    assert without_first_person(sentence) == expected


@pytest.mark.parametrize(
    ("name", "labels", "values"),
    [
        ("person-era", {"first person", "other"}, {"before 1934", "from 1934"}),
        ("era-party", {"before 1934", "from 1934"}, {"Democratic", "Republican"}),
    ],
)
def test_a_task_is_balanced_and_split_by_address(addresses, name, labels, values):
    task = TASKS.parse(name)
    table = split_rows(StateOfTheUnion().read({addresses.name: addresses}, task), task).table
    assert len(table) > 25_000
    assert (set(table["label"]), set(table["attribute"])) == (labels, values)
    assert table["text"].str.lower().is_unique
    assert table["text"].str.split().str.len().between(6, 40).all()
    assert (table.groupby("group")["split"].nunique() == 1).all()
    cells = table.groupby(["split", "label", "attribute"]).size()
    assert len(cells) == 16
    assert (cells.groupby("split").nunique() == 1).all()
    in_first_person = table["text"].map(re.compile(r"\b(?:[Ww]e|[Oo]ur|us|[Mm]y|me)\b").search)
    assert in_first_person.notna().any() == (name == "era-party")


def mirror_with(workshop, content):
    mirrored = workshop.context.results / "mirror" / "sotu" / "addresses.jsonl"
    mirrored.parent.mkdir(parents=True)
    mirrored.write_bytes(content)
    workshop.context = JobContext(workshop.context.results, mirror=mirrored.parents[1])
    return mirrored


def test_a_mirror_stands_in_for_the_origin(workshop, addresses):
    mirrored = mirror_with(workshop, addresses.read_bytes())
    workshop.make(download_spec(workshop))
    record = SourceRecord.read(workshop.context.folder(download_spec(workshop)) / "record.json")
    assert record.origin == str(mirrored)


def test_a_damaged_file_is_refused_and_leaves_nothing(workshop, addresses):
    mirror_with(workshop, addresses.read_bytes()[:-1])
    with pytest.raises(InputError, match="SHA-256"):
        workshop.make(download_spec(workshop))
    assert not list(workshop.context.folder(download_spec(workshop)).iterdir())
