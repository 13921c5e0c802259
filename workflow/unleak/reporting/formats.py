"""Writing tables for programs (Parquet, CSV) and for people (Markdown, LaTeX, the terminal)."""

import csv
import re
from typing import Any

import pandas as pd

from unleak.reporting.columns import METHOD, SCORES
from unleak.storage.files import write_text
from unleak.storage.parquet import write_frame
from unleak.study.paths import StudyPaths, format_weight

MISSING = "n/a"
UNDEFINED = "undefined"

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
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


def write_printed(study: StudyPaths, name: str, table: pd.DataFrame, texts: pd.DataFrame) -> None:
    """Write `table` as it is, and `texts`, its printable form, for a paper."""
    write_tidy(study, name, table)
    texts = texts.map(lambda text: " ".join(str(text).split()))
    markdown = texts.map(lambda text: re.sub(r"([\\`*_|<>\[\]$&~])", r"\\\1", text))
    write_text(study.table(name, "md"), plain_text(markdown, "pipe") + "\n")
    write_text(study.table(name, "tex"), _latex(texts))


def _latex(texts: pd.DataFrame) -> str:
    escapes = str.maketrans(_LATEX)
    header, *rows = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\"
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


def printable_scores(candidates: pd.DataFrame) -> pd.DataFrame:
    """The headline scores of each candidate, with their spread over seeds."""
    texts = candidates[METHOD].astype(object).fillna(MISSING)
    texts["λ"] = [MISSING if pd.isna(w) else format_weight(w) for w in candidates["weight"]]
    for column, title in (SCORES | {"leakage_within": "within a label"}).items():
        texts[title] = list(map(score, candidates[column], candidates[f"{column}_sd"]))
    return texts.assign(verdict=candidates["verdict"].astype(object).fillna(MISSING))
