import pandas as pd
import pytest

from unleak.data.dataset import Rows
from unleak.data.prepare import split_rows
from unleak.errors import InputError
from unleak.settings.registry import TASKS


def task(**settings):
    return TASKS.parse({"name": "person-era", **settings})


@pytest.mark.parametrize("settings", [{}, {"balance": False}, {"max_rows": 400}])
def test_every_row_is_kept_or_counted(invented_rows, settings):
    rows = split_rows(invented_rows(labels=3, values=4), task(**settings))
    assert len(rows.table) + sum(rows.dropped.values()) == 1200
    assert len(rows.table) <= settings.get("max_rows", 1200)
    assert ("balancing" in rows.dropped) == settings.get("balance", True)


def test_splits_get_their_shares_and_keep_groups_whole(invented_rows):
    table = split_rows(invented_rows(), task(balance=False)).table
    shares = table["split"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(task().splits.shares, abs=0.03)
    assert (table.groupby("group")["split"].nunique() == 1).all()


def test_rows_without_groups_are_shared_out_cell_by_cell(invented_rows):
    rows = Rows(invented_rows(labels=3).table.drop(columns="group"))
    table = split_rows(rows, task(balance=False)).table
    for _, cell in table.groupby(["label", "attribute"]):
        shares = cell["split"].value_counts(normalize=True).to_dict()
        assert shares == pytest.approx(task().splits.shares, abs=1 / len(cell))
        assert cell["split"].ne(cell["split"].shift()).sum() > len(cell) / 2


def test_the_split_seed_alone_decides_the_splits(invented_rows):
    first, again, other = (
        split_rows(invented_rows(), task(splits={"seed": seed})).table for seed in (1, 1, 2)
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_a_repeated_text_is_kept_once_unless_its_copies_disagree(invented_rows):
    copies = pd.DataFrame(
        {
            "text": ["same words", "Same  words", "disputed", "disputed"],
            "label": ["cat", "cat", "cat", "dog"],
            "attribute": "north",
            "group": ["group 1", "group 2", "group 3", "group 4"],
        }
    )
    table = pd.concat([invented_rows().table, copies], ignore_index=True)
    kept = split_rows(Rows(table), task(balance=False)).table["text"]
    assert kept[kept.isin(copies["text"])].tolist() == ["same words"]


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t.assign(attribute="north"), {}, 'a single value, "north", and needs two'),
        (lambda t: t.assign(group="one"), {}, "They lie in 1 groups, and a group stays whole"),
        (lambda t: t.assign(attribute=t["label"]), {}, "balance: false"),
        (lambda t: t, {"max_rows": 10}, "raise max_rows"),
    ],
)
def test_rows_that_cannot_be_split_name_the_cause(invented_rows, change, settings, message):
    with pytest.raises(InputError, match=message):
        split_rows(Rows(change(invented_rows().table)), task(**settings))
