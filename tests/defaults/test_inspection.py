"""What is read of a user's table, and how it is split."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from unleak.data.prepare import split_rows
from unleak.data.table import UserTable
from unleak.settings.table_task import TableSettings


def prepared(path, **settings):
    given = {"kind": "table", "text": "text", "label": "label", "attributes": "attribute"}
    task = TableSettings.model_validate(given | {"path": path} | settings)
    return split_rows(UserTable().read({"table": path}, task), task)


@pytest.fixture
def split(tmp_path):
    def call(frame, **settings):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return prepared(tmp_path / "table.csv", **settings)

    return call


def as_workbook(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Rows", index=False, startrow=2)


def as_by_hand(frame, path):
    frame = frame.assign(label=frame["label"].astype(str)).rename(columns={"text": " Text"})
    frame.loc[::7, "attribute"] = frame["attribute"].str.upper() + " "
    frame.loc[::5, "label"] += ".0"
    text = "Reviews\n\n" + frame.to_csv(sep=";", index=False) + ";;;\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("cp1252"))


@pytest.mark.parametrize(
    ("save", "encoding"),
    [
        (as_workbook, None),
        (as_by_hand, "cp1252"),
        (lambda frame, path: frame.to_parquet(path), None),
        (lambda frame, path: frame.to_json(path, orient="records", lines=True), None),
        (
            lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", index=False),
            "utf-16",
        ),
        (
            lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode("utf-8-sig"))),
            None,
        ),
    ],
)
def test_every_way_of_saving_gives_the_rows_of_the_clean_file(
    table, split, tmp_path, save, encoding
):
    odd = ["null", "NA", "None", "007", 'Café, "déjà"\nvu; 5 €']
    table.loc[: len(odd) - 1, "text"] = odd
    table["label"] = np.where(table["label"] == "cat", 1, 5)
    clean = split(table).table.reset_index(drop=True)
    assert set(odd) <= set(clean["text"])
    save(table, tmp_path / "saved.xlsx")
    found = prepared(tmp_path / "saved.xlsx", encoding=encoding).table.reset_index(drop=True)
    pd.testing.assert_frame_equal(found, clean)


def test_empty_cells_are_counted_and_a_missing_attribute_is_no_category(table, inspected):
    table.loc[[0, 3], "text"], table.loc[5, "label"] = " ", ""
    table.loc[10:39, "attribute"] = ["", "Prefer not", "NA"] * 10
    table.loc[40:69, "attribute"] = "NA"
    found = inspected(table, "--missing", "prefer not")
    assert found["rows"] == sum(found["split_counts"].values()) == 597
    assert found["dropped_rows"] == {"empty text": [2, 5], "empty label": [7]}
    assert set(found["attribute_counts"]) == {"north", "south", "NA"}
    assert sum(found["attribute_counts"].values()) == 577
    assert '20 rows have no "attribute"' in found["notes"][0]
    assert '"NA" counts as a value' in found["notes"][1]


def test_a_numeric_attribute_is_cut_and_crossed_with_another(table, inspected):
    table["age"] = np.arange(600) % 60 + 10
    found = inspected(table, "--attribute", "age", "--edges", "age=30,50", "--group", "group")
    ranges = dict.fromkeys(["under 30", "30 to under 50", "50 or over"], 200)
    assert found["counts_by_attribute"]["age"] == ranges
    assert len(found["attribute_counts"]) == 6
    assert "north × under 30" in found["attribute_counts"]


@pytest.mark.parametrize("group", [None, "group"])
def test_no_group_and_no_copy_of_a_text_crosses_splits(table, split, group):
    table.loc[::20, "text"] = ["Thanks!", "thanks! "] * 15
    rows = split(table, group=group)
    kept = rows.table
    assert kept.groupby(kept["text"].str.lower())["split"].nunique().max() == 1
    assert len(kept) + sum(rows.dropped.values()) == 600
    if group:
        assert kept.groupby("group")["split"].nunique().max() == 1
    else:
        assert len(kept) == 600


def test_rows_are_balanced_only_on_request(table, split):
    table["attribute"] = np.where(np.arange(600) % 4, "north", "south")
    assert len(split(table).table) == 600
    cells = split(table, balance=True).table.value_counts(["split", "label", "attribute"])
    assert (cells.groupby("split").nunique() == 1).all()


def test_a_users_own_split_is_kept(table, split):
    table["part"] = np.where(np.arange(600) < 450, "Train", "test")
    table["text"] += [f" {row}" for row in range(600)]
    kept = split(table, split="part").table
    assert set(kept["text"][kept["split"] == "test"]) == set(table["text"][450:])
    assert "validation" in set(kept["split"])


def test_a_rare_value_still_trains_and_is_named(table, split):
    table.loc[:4, "attribute"] = "west"
    rows = split(table)
    assert rows.table["attribute"].value_counts()[""] == 5
    assert '"west" (5 rows)' in rows.notes[-1]


def test_only_a_real_correlation_is_warned_of(table, inspected):
    assert inspected(table)["notes"] == []
    table.loc[::2, "attribute"] = table["label"].map({"cat": "north", "dog": "south"})
    assert "strongly correlated" in inspected(table)["notes"][0]


def test_a_class_of_a_few_rows_is_left_out_and_named_by_its_row(table, inspected):
    table.loc[6, "label"] = "Total"
    found = inspected(table)
    assert found["dropped_rows"] == {"label of under 5 people": [8]}
    assert list(found["label_counts"]) == ["cat", "dog"]


def test_missing_leaves_out_a_label_unless_one_class_would_be_left(table, inspected):
    table["label"] = np.arange(600) % 3 - 1.0
    found = inspected(table, "--missing", "-1")
    assert found["label_counts"] == {"0": 200, "1": 200}
    assert found["dropped"] == {"label named by --missing": 200}
    assert len(inspected(table, "--missing", "attribute=-1")["label_counts"]) == 3
    found = inspected(table[table["label"] != 0], "--missing", "-1")
    assert found["label_counts"] == {"-1": 200, "1": 200}
    assert "does not apply to the label" in found["notes"][0]


@pytest.mark.parametrize("group", [None, "group"])
def test_people_with_equal_features_are_not_copies(table, split, group):
    table["size"] = np.arange(600) // 200
    rows = split(table, text=(), features="size", group=group)
    assert len(rows.table) == 600
    assert (rows.table.groupby("feature:size")["split"].nunique() == 4).all()


def test_a_feature_of_many_categories_is_mentioned(table, inspected):
    table["day"] = pd.date_range("2020-01-01", periods=600)
    found = inspected(
        table, columns=["--features", "day", "--label", "label", "--attribute", "attribute"]
    )
    assert '"day" is read as 600 categories' in found["notes"][0]


def test_inspect_and_audit_say_the_same_of_ids_and_small_cells(table, inspected, unleak):
    table["group"] = [f"{'aB' if row % 2 else 'Ab'}{row // 4}" for row in range(600)]
    table.loc[:23, "label"] = "owl"
    table["embedding"] = np.random.default_rng(0).normal(size=600)
    found = inspected(table, "--group", "group")
    assert found["groups"] == 300
    audit = json.loads(unleak("audit", "reviews.csv", "--json")[1])
    for part in ("300 group ids differ from another in letter case", '"owl" × "north"'):
        [note] = [note for note in found["notes"] if part in note]
        assert note in audit["notes"]
