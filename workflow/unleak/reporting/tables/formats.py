"""Writing tables for programs (Parquet, CSV) and for people (Markdown, LaTeX, the terminal)."""

import csv
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from unleak.reporting.tables.columns import METHOD, SCORES
from unleak.store.files import write_text
from unleak.store.parquet import write_frame
from unleak.store.paths import StudyPaths, format_weight

MISSING = "n/a"
UNDEFINED = "undefined"

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\^{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as arguments of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "λ": r"$\lambda$",
        "±": r"$\pm$",
        "×": r"$\times$",
    }
)


def write_tidy(study: StudyPaths, name: str, table: pd.DataFrame) -> None:
    write_frame(study.table(name), table)
    texts = table.select_dtypes(exclude=["number", "bool"])
    guarded = table.assign(**{name: texts[name].map(_no_formula) for name in texts.columns})
    # Quoted, as some spreadsheets split at a semicolon too.
    text = guarded.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    write_text(study.table(name, "csv"), text)


def _no_formula(cell: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[-=+@]|[\t\r]", cell) else cell


def write_printed(
    study: StudyPaths,
    name: str,
    table: pd.DataFrame,
    texts: pd.DataFrame,
    notes: Iterable[str] = (),
) -> None:
    """Write `table` as it is, and `texts`, its printable form, for a paper."""
    write_tidy(study, name, table)
    below = "".join(f"\n{note}\n" for note in notes)
    write_text(study.table(name, "md"), markdown_table(texts) + "\n" + below)
    write_text(study.table(name, "tex"), _latex(texts.map(_one_line)) + below.translate(_LATEX))


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def markdown_table(texts: pd.DataFrame) -> str:
    return plain_text(texts.map(markdown_text), "pipe")


def markdown_text(text: object) -> str:
    """On one line. Its ends keep a space, as it may be part of a sentence."""
    return re.sub(r"([\\`*_|<>\[\]$&~])", r"\\\1", re.sub(r"\s+", " ", str(text)))


def _latex(texts: pd.DataFrame) -> str:
    header, *rows = (
        " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
        for row in (texts.columns, *texts.to_numpy())
    )
    start = rf"\begin{{tabular}}{{{'l' * texts.shape[1]}}}"
    lines = [start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def plain_text(texts: pd.DataFrame, style: str = "simple") -> str:
    return texts.to_markdown(index=False, tablefmt=style, disable_numparse=not texts.empty)


def score(value: float | None, spread: float | None = None) -> str:
    if value is None or pd.isna(value):
        return MISSING
    return f"{value:.3f}" if spread is None or pd.isna(spread) else f"{value:.3f} ± {spread:.3f}"


def interval(low: float | None, high: float | None) -> str:
    return MISSING if score(low) == MISSING else f"{score(low)} to {score(high)}"


def printable_weight(weight: float) -> str:
    return MISSING if pd.isna(weight) else format_weight(weight)


def printable_candidates(table: pd.DataFrame, titles: Mapping[str, str] = SCORES) -> pd.DataFrame:
    """Each candidate's names, and the figures in `titles` with their spread over seeds."""
    texts = table[METHOD].astype(object).fillna(MISSING)
    texts["λ"] = table["weight"].map(printable_weight)
    if "width" in table and table["width"].nunique() > 1:
        texts["width"] = table["width"].map(printable_weight)
    for column, title in titles.items():
        texts[title] = list(map(score, table[column], table[f"{column}_sd"]))
    return texts


def printable_scores(table: pd.DataFrame) -> pd.DataFrame:
    texts = printable_candidates(table, SCORES | {"leakage_within": "within a label"})
    return texts.assign(verdict=table["verdict"].astype(object).fillna(MISSING))
