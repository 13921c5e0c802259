import numpy as np
import pandas as pd
import pytest

from unleak.errors import InputError
from unleak.reading.categories import as_categories, as_groups

LONG = 2**60 + 1


def listed(texts):
    return [None if pd.isna(text) else text for text in texts]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["F", "f ", "F", " M", ""], ["F", "F", "F", "M", None]),
        (["1", "1.0", "10", "1,00", "1.000"], ["1", "1", "10", "1", "1.000"]),
        ([1.0, float("nan"), 2, None, pd.NA], ["1", None, "2", None, None]),
        (["007", "7", "NA", "null", "None", "Nan"], ["007", "7", "NA", "null", "None", "Nan"]),
        (["f", "#N/A", "#DIV/0!", "#1"], ["f", None, None, "#1"]),
        (np.array(["f", np.nan, "m"]), ["f", None, "m"]),
        (np.array([b"f", b"nan", "é".encode()]), ["f", None, "é"]),
        (np.array(["f", None, np.nan], object), ["f", None, None]),
        (np.array([0.1, np.nan, 2], np.float32), ["0.1", None, "2"]),
        (np.array([0.5, np.nan, 2], np.float16), ["0.5", None, "2"]),
        (np.array([True, False]), ["True", "False"]),
        (np.array(["2020-01-31", "NaT"], "datetime64[s]"), ["2020-01-31", None]),
        (pd.Series(["f", None, "F", "f"], dtype="category"), ["f", None, "f", "f"]),
        (pd.Series([LONG, None], dtype="Int64"), [str(LONG), None]),
        ([LONG, None], [str(LONG), None]),
        ([None, None], [None, None]),
        ([], []),
    ],
)
def test_values_of_any_type_become_the_same_categories(given, expected):
    assert listed(as_categories(given)) == expected


@pytest.mark.parametrize("missing", [["99", "-1", "Prefer not"], [99.0, -1, "prefer  NOT"]])
def test_a_missing_value_is_matched_by_its_number_or_in_any_case(missing):
    given = ["99.0", 99, "-1.0", "-1,0", -1.0, "-1.000e+00", "prefer not", "099", "1"]
    assert listed(as_categories(given, missing)) == [None] * 7 + ["099", "1"]


def test_a_series_keeps_its_index_and_name():
    found = as_categories(pd.Series([2, 1], [7, 3], name="stars"))
    assert (found.name, found.to_dict()) == ("stars", {7: "2", 3: "1"})


def test_a_list_in_a_cell_is_no_category():
    with pytest.raises(InputError, match='"sex" should have one plain value'):
        as_categories(pd.Series([["f"], ["m"]], name="sex"))


def test_ids_are_exact_and_those_that_differ_in_case_alone_are_noted():
    ids, [note] = as_groups(pd.Series(["x", "aB", "aB ", "Ab", "", 7.0, "07"], range(2, 9)))
    assert listed(ids) == ["x", "aB", "aB", "Ab", None, "7", "07"]
    assert "2 group ids differ from another in letter case alone, as in rows 3 and 5" in note
    assert as_groups(["a", "b", "a"])[1] == ()
