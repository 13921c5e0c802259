"""Vectors as text with no header: from `numpy.savetxt` or `print`, word2vec or GloVe."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.dimensions import is_vector
from unleak.reading.tables import opened_text
from unleak.reading.vectors import Numbers, from_lists

ID = "id"
"""What we call the column of the names that start the lines."""
_LONGEST_LINE = 2**20
_COUNTS = re.compile(r"([1-9]\d*) (\d+)\s*")
_NAMED = re.compile(r"([^ \t,;]+)[ \t,;]+(.*)", re.DOTALL)


def read_lines(path: Path, encoding: str | None) -> tuple[Numbers, pd.DataFrame] | None:
    """The vectors, and their ids if lines start with one. None if the file is of another kind."""
    with opened_text(path, encoding) as text:
        first = text.readline(_LONGEST_LINE) if text else ""
        counts = _COUNTS.fullmatch(first)
        is_named = not first.startswith("{") and is_vector(_parted(first)[1])
        if not text or not (counts or is_named or is_vector(first)):
            return None
        text.seek(0)
        lines = {number: line for number, line in enumerate(text, 1) if line.strip()}
    cells = pd.Series(lines, dtype=object, name="The embedding")
    if counts:
        cells = cells.iloc[1:]
    ids = pd.DataFrame(index=range(len(cells)))
    if counts or _start_with_ids(cells):
        parts = [_parted(line, by_space=bool(counts)) for line in cells]
        ids[ID] = [name for name, _ in parts]
        cells = pd.Series([rest for _, rest in parts], cells.index, object, cells.name)
    matrix = from_lists(cells)
    limits.require_shape(*matrix.shape)
    if counts and matrix.shape != tuple(map(int, counts.groups())):
        raise InputError(
            f"its first line says {counts[1]} vectors of {counts[2]} numbers, as in word2vec's "
            f"format, and it has {len(matrix)} of {matrix.shape[1]}. Save it again."
        )
    return matrix, ids


def _parted(line: str, by_space: bool = False) -> tuple[str, str]:
    """A line's first word, and the rest. A word of word2vec may have a comma."""
    found = re.match(r"(?s)([^ \t]+)[ \t]+(.*)", line) if by_space else _NAMED.match(line)
    return (found[1], found[2]) if found else (line, "")


def _start_with_ids(lines: pd.Series) -> bool:
    """Words, numbers that count the rows, or plain whole numbers that stand before fractions."""
    if not is_vector(lines.iloc[0]):
        return True
    if not lines.str.match(r"[-+\d.e]+[ \t,;]").all():
        return False
    parts = lines.str.extract(r"(?s)([^ \t;,]+(?:,\d+(?=[ \t;]))?)(.*)")
    starts = pd.to_numeric(parts[0], errors="coerce").to_numpy(float)
    if len(starts) < 2 or (starts % 1 != 0).any():
        return False
    if (np.diff(starts) == 1).all():
        return True
    are_distinct = len(np.unique(starts)) > len(starts) / 2
    return bool(
        are_distinct and parts[0].str.isdigit().all() and parts[1].str.contains(r"\.").any()
    )
