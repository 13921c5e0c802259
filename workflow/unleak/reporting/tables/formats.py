"""Writing tables for programs (Parquet, CSV) and for people (Markdown, LaTeX, the terminal)."""

import csv
import re
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from unleak.reporting.outputs import TABLES
from unleak.selection.columns import METHOD, SCORES
from unleak.store.files import write_text
from unleak.store.parquet import write_frame
from unleak.store.paths import StudyPaths, format_weight

MISSING = "n/a"
UNDEFINED = "undefined"
FAILED = "collapsed or diverged"

_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # A row that starts with one of these would extend the line break or the rule before it.
    | {"[": "{[}", "*": "{*}"}
    | {"λ": r"$\lambda$", "±": r"$\pm$", "×": r"$\times$", "−": "$-$", "†": r"$^\dagger$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$"}
)
# With graphicx, a table that is wider than its line shrinks to fit.
_FITTED = r"""{\small\setlength{\tabcolsep}{4pt}\providecommand{\resizebox}[3]{#3}%%
\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
%s\unskip}}
"""
_BELOW = "\n" r"\smallskip\noindent\parbox{\linewidth}{\footnotesize %s}" "\n"


class Bold(str):
    """A cell that Markdown and LaTeX set in bold."""


def write_table(
    study: StudyPaths, name: str, table: pd.DataFrame, texts: pd.DataFrame | None = None
) -> None:
    """Write it in every format. `texts` are its cells for people, if it is no table of a study."""
    write_frame(study.table(name), table)
    # Quoted, as some spreadsheets split at a semicolon too.
    text = without_formulas(table).to_csv(
        index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
    )
    write_text(study.table(name, "csv"), text)
    if texts is None and TABLES[name].printable:
        texts = printable(name, table)
    if texts is not None:
        below = "".join(f"\n{note}\n" for note in texts.attrs.get("notes", ()))
        write_text(study.table(name, "md"), markdown_table(texts) + "\n" + below)
        write_text(study.table(name, "tex"), latex_table(texts))


def printable(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """Give a table's cells as text. Any sentences to go with them are in `attrs["notes"]`."""
    texts: pd.DataFrame = resolve_name(str(TABLES[name].printable))(table)
    return texts


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    guarded = table.assign(**{name: texts[name].map(_no_formula) for name in texts.columns})
    return guarded.rename(columns=_no_formula)


def _no_formula(cell: Any) -> Any:
    if not isinstance(cell, str) or re.fullmatch(r"[-+]\d+(\.\d+)?", cell):
        return cell
    # A carriage return of its own goes unquoted, and would start a row.
    return ("'" if re.match(r"\s*[-=+@]|[\t\r]", cell) else "") + re.sub(r"\r(?!\n)", "\n", cell)


def markdown_table(texts: pd.DataFrame) -> str:
    cells = texts.map(
        lambda c: f"**{markdown_text(c)}**" if isinstance(c, Bold) else markdown_text(c)
    )
    if texts.columns.nlevels > 1:
        cells.columns = pd.Index([markdown_text(" ".join(t).strip()) for t in texts.columns])
    return plain_text(cells, "pipe")


def markdown_text(text: object) -> str:
    """Escape a text for Markdown, on one line.

    Its ends keep a space, as it may be part of a sentence.
    """
    return re.sub(r"([\\`*_|<>\[\]$&~])", r"\\\1", re.sub(r"\s+", " ", str(text)))


def latex_table(texts: pd.DataFrame) -> str:
    """Write a table as LaTeX.

    With `attrs["in_blocks"]`, each run of one first cell gets a heading.
    """
    cells = texts.reset_index(drop=True).map(_latex_text)
    marks = texts.reset_index(drop=True).map(
        lambda c: "textbf:--rwrap;" if isinstance(c, Bold) else ""
    )
    if texts.attrs.get("in_blocks"):
        first = cells.columns[0]
        opens = cells[first] != cells[first].shift()
        cells[first] = cells[first].where(opens, "")
        marks[first] = marks[first].mask(opens & (cells.index > 0), "midrule:;")
    style = cells.style.hide().apply(lambda _: marks, axis=None).format_index(_latex_text, axis=1)
    tabular = style.to_latex(hrules=True, column_format="l" * texts.shape[1], multicol_align="c")
    notes = " ".join(map(_latex_text, texts.attrs.get("notes", ())))
    return _FITTED % tabular + (_BELOW % notes if notes else "")


def _latex_text(text: object) -> str:
    return " ".join(str(text).split()).translate(_LATEX).replace("--", "-{}-")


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
    if "attribute" in table and table["attribute"].nunique() > 1:
        texts["attribute"] = table["attribute"].astype(object).fillna(MISSING)
    for column, title in titles.items():
        texts[title] = list(map(score, table[column], table[f"{column}_sd"]))
        if column == "accuracy" and "majority" in table:
            skill = table["balanced_accuracy"], table["balanced_accuracy_sd"]
            texts["balanced"], texts["majority"] = (
                list(map(score, *skill)),
                table["majority"].map(score),
            )
    if "sound" in table:
        texts["regularizer"] = marked(texts["regularizer"], table["sound"])
    return texts


def marked(names: pd.Series, are_sound: pd.Series) -> pd.Series:
    """Mark the names of failed models. One that has given up its task hides anything."""
    return names.where(are_sound.fillna(True).astype(bool), names.astype(str) + f" ({FAILED})")


def printable_scores(table: pd.DataFrame) -> pd.DataFrame:
    texts = printable_candidates(table, SCORES | {"leakage_within": "within a label"})
    return texts.assign(verdict=table["verdict"].astype(object).fillna(MISSING))


def printable_kept(table: pd.DataFrame) -> dict[str, list[str]]:
    """What each embedding keeps, by title, as far as the table knows it."""
    forms = {
        "rebuilt": ("input rebuilt", ".0%"),
        "neighbours": ("neighbours kept", ".0%"),
        "other_label_accuracy": ("other labels", ".3f"),
    }
    return {
        title: [MISSING if pd.isna(x) else format(x, form) for x in table[column]]
        for column, (title, form) in forms.items()
        if table[column].notna().any()
    }
