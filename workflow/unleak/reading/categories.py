"""Category values as people type them: `F` beside `f `, and `1` beside `1.0`."""

import re
from collections import Counter

import pandas as pd

from unleak.errors import InputError
from unleak.reading.names import plain

_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))(?:[.,]0{1,2})?")


def categories(values: pd.Series, *, typed: bool, fold_case: bool = True) -> pd.Series:
    """Each value in its commonest spelling, and missing where it is empty.

    `NA`, `null` and `007` stay as they are. Whole numbers come as numbers, so that 2 sorts before
    10, unless a `typed` table says that they are text.
    """
    try:
        counts = Counter(values.dropna().tolist())
    except TypeError:
        raise InputError(f'"{values.name}" should have one plain value in each row.') from None
    texts = {value: _text(value) for value in counts}
    spellings: dict[str, str] = {}
    for value in sorted(counts, key=lambda value: (-counts[value], texts[value])):
        text = texts[value]
        texts[value] = spellings.setdefault(plain(text) if fold_case else text, text)
    texts = {value: text for value, text in texts.items() if text}
    is_text = typed and any(isinstance(value, str) for value in texts)
    whole = not is_text and all(map(_WHOLE.fullmatch, texts.values()))
    cleaned = {value: int(text) if whole else text for value, text in texts.items()}
    return pd.Series(
        [cleaned.get(value) for value in values.tolist()], values.index, object, values.name
    )


def value_key(value: object) -> str:
    """The same for all spellings of one value."""
    return plain(_text(value))


def _text(value: object) -> str:
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text
