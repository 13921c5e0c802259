"""Writing tables for programs (Parquet, CSV) and for people (Markdown, LaTeX, the terminal)."""

import re

import pandas as pd

from unleak.storage.files import write_text
from unleak.storage.parquet import write_frame
from unleak.study.paths import StudyPaths

MISSING = "n/a"


def write_tidy(study: StudyPaths, name: str, table: pd.DataFrame) -> None:
    write_frame(study.table(name), table)
    write_text(study.table(name, "csv"), table.to_csv(index=False, lineterminator="\n"))


def write_printed(study: StudyPaths, name: str, table: pd.DataFrame, texts: pd.DataFrame) -> None:
    """Write `table` as it is, and `texts`, its printable form, for a paper."""
    write_tidy(study, name, table)
    markdown = texts.map(lambda text: re.sub(r"([\\`*_|<>\[\]])", r"\\\1", text))
    write_text(study.table(name, "md"), plain_text(markdown, "pipe") + "\n")
    latex = plain_text(texts, "latex_booktabs").replace("λ", r"$\lambda$").replace("±", r"$\pm$")
    write_text(study.table(name, "tex"), latex + "\n")


def plain_text(texts: pd.DataFrame, style: str = "simple") -> str:
    return texts.to_markdown(index=False, tablefmt=style, disable_numparse=True)


def score(value: float, spread: float = float("nan")) -> str:
    if pd.isna(value):
        return MISSING
    return f"{value:.3f}" if pd.isna(spread) else f"{value:.3f} ± {spread:.3f}"
