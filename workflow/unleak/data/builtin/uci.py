"""Adult (Becker and Kohavi 1996) and German Credit (Hofmann 1994), in UCI's own formats.

As in Sarhan et al. (2020), the column that holds the attribute stays among the features.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.data.dataset import FEATURE, Rows, unreadable
from unleak.settings.feature_tasks import AdultSettings
from unleak.store.paths import OTHER_LABEL

_ADULT = (
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week"),
    *("native-country", "income"),
)
_ADULT_NUMBERS = (
    "age",
    "fnlwgt",
    "education-num",
    "capital-gain",
    "capital-loss",
    "hours-per-week",
)
_INCOMES = {f"{income}{dot}": income for income in ("<=50K", ">50K") for dot in ("", ".")}

_GERMAN = (
    *("account", "duration", "history", "purpose", "amount", "savings", "employment", "rate"),
    *("status", "debtors", "residence", "property", "age", "plans", "housing", "credits", "job"),
    *("dependants", "telephone", "foreign", "credit"),
)
_GERMAN_NUMBERS = ("duration", "amount", "rate", "residence", "age", "credits", "dependants")
_SEXES = {"A91": "male", "A92": "female", "A93": "male", "A94": "male", "A95": "female"}


class Adult:
    def read(self, files: Mapping[str, Path], settings: AdultSettings) -> Rows:
        parts = []
        for name, split in (("adult.data", "train"), ("adult.test", "test")):
            path = files[name]
            table = _read(path, ",", _ADULT, _ADULT_NUMBERS)
            label = _decode(table.pop("income"), _INCOMES, path)
            sex = _decode(table["sex"], {"Female": "female", "Male": "male"}, path)
            parts.append(table.add_prefix(FEATURE).assign(label=label, attribute=sex, split=split))
        whole = pd.concat(parts, ignore_index=True)
        if settings.other_label:
            is_private = whole[f"{FEATURE}workclass"] == "Private"
            whole[OTHER_LABEL] = is_private.map({True: "private", False: "other"})
        return Rows(whole)


class German:
    def read(self, files: Mapping[str, Path], settings: object) -> Rows:
        path = files["german.data"]
        table = _read(path, None, _GERMAN, _GERMAN_NUMBERS)
        label = _decode(table.pop("credit"), {"1": "good", "2": "bad"}, path)
        sex = _decode(table["status"], _SEXES, path)
        return Rows(table.add_prefix(FEATURE).assign(label=label, attribute=sex))


def _read(
    path: Path, separator: str | None, columns: Sequence[str], numbers: Collection[str]
) -> pd.DataFrame:
    """Indexed by line. `?`, for a missing category, is a category like any other."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise unreadable(path, "it is not text") from None
    rows = {}
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("|"):
            rows[number] = [field.strip() for field in line.split(separator)]
            if (found := len(rows[number])) != len(columns):
                raise unreadable(path, f"line {number} has {found} fields, not {len(columns)}")
    if not rows:
        raise unreadable(path, "it has no rows")
    table = pd.DataFrame(list(rows.values()), list(rows), list(columns))
    for name in numbers:
        parsed = pd.to_numeric(table[name], errors="coerce").astype(float)
        _require(parsed.map(np.isfinite), table[name], "a number", path)
        table[name] = parsed
    return table


def _decode(column: "pd.Series[str]", names: Mapping[str, str], path: Path) -> "pd.Series[str]":
    _require(column.isin(names), column, f"one of {', '.join(names)}", path)
    return column.map(names)


def _require(sound: "pd.Series[bool]", column: "pd.Series[str]", wanted: str, path: Path) -> None:
    if not sound.all():
        line = sound.index[~sound][0]
        raise unreadable(path, f'line {line} has the {column.name} "{column[line]}", not {wanted}')
