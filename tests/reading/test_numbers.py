"""A column of numbers, as people write them."""

import numpy as np
import pandas as pd
import pytest

from unleak.errors import InputError
from unleak.reading.numbers import holds_numbers, numbers

VALUES = np.arange(-4, 36) * 250.25


def column(cells):
    return pd.Series(list(cells), range(2, len(cells) + 2), name="pay")


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    ("write", "unit"),
    [
        (str, ""),
        ("{:,.2f}".format, ""),
        (lambda x: german(f"{x:,.2f}"), ""),
        (lambda x: f"{x:,.2f}".replace(",", "'").replace("-", "−"), ""),
        (lambda x: german(f"{x:,.2f} €").replace(".", "\u202f"), "€"),
        ("${:,.2f}".format, "$"),
        (lambda x: f"{'-' * int(x < 0)}£{abs(x)}", "£"),
        ("CHF {}".format, "CHF"),
        ("{} kg".format, "kg"),
        ("{}m2".format, "m2"),
        (lambda x: f"{x * 100:g}%", "%"),
    ],
)
def test_every_way_of_writing_gives_the_same_numbers(write, unit):
    cells = column([*map(write, VALUES), "", "#DIV/0!", "nan", "Refused", "99.0"])
    missing = ["refused", "pay=99.0", "age=0"]
    if unit or "," in cells[2]:
        cells.iloc[-1] = "99"
    assert holds_numbers(cells, missing)
    found, its_unit = numbers(cells, missing)
    np.testing.assert_allclose(found, [*VALUES, *[np.nan] * 5])
    assert (its_unit, found.index.tolist()) == (unit, cells.index.tolist())


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["950", "2.500"], '"2.500" in row 3, where the mark could part thousands'),
        (["950", "$2,500", "$1"], '"950" in row 2, where most rows have the unit "\\$"'),
        (["$950", "$2,500"], '"\\$2,500" in row 3, where the mark'),
        (["5 kg", "6 kg", "300 g"], '"300 g" in row 4.* --categorical'),
        (["1", "two", "3"], '"two" in row 3.* --missing'),
        (["1.5", "inf"], '"inf" in row 3'),
        (["1.5", "2,5"], '"2,5" in row 3'),
        (["2.500", "1.250.000"], '"1.250.000" in row 3'),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_row(cells, message):
    with pytest.raises(InputError, match=f'"pay" has {message}'):
        numbers(column(cells))


@pytest.mark.parametrize("cells", [["1.234", "5"], ["2.500", "3.125"], ["0.500", "2", "2.500"]])
def test_three_decimals_are_no_thousands(cells):
    assert numbers(column(cells))[0].tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["05", *map(str, range(90, 120))], True),
        ([f"{code:05}" for code in range(0, 90_000, 999)], False),
        ([f"A{code}" for code in range(50)], False),
        ([f"2020-01-{day:02}" for day in range(1, 31)], False),
        (["1st", "2nd", "3rd"], False),
        (["007", "7"], False),
    ],
)
def test_codes_are_told_from_numbers(cells, expected):
    assert holds_numbers(column(cells)) == expected
