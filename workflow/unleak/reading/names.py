"""Finding a column whatever its letter case, and whatever spaces surround it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from unleak.errors import InputError

_MOST_LISTED = 12


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def words(name: str) -> str:
    """Split a name into words: `user_id`, `User-ID` and `userId` are all "user id"."""
    return plain(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", name))


def is_id_name(name: str) -> bool:
    return bool(re.fullmatch(r"(.* )?(id|ids|uid|uuid|guid)", words(name)))


def is_index_name(name: str) -> bool:
    """Whether it is what pandas or we call a column of row numbers."""
    return bool(re.fullmatch(r"|row|index|unnamed: \d+|__index_level_\d+__", plain(name)))


def find_column(columns: Iterable[str], name: str) -> str | None:
    matches = [column for column in columns if plain(column) == plain(name)]
    if len(matches) == 1 or matches.count(name) == 1:
        return name if name in matches else matches[0]
    if matches:
        raise InputError(f'{len(matches)} columns are called "{name}". Rename all but one.')
    return None


def called(columns: Iterable[str], name: str) -> list[str]:
    """The column of that name, or else the columns that were nested in it."""
    names = list(columns)
    if (found := find_column(names, name)) is not None:
        return [found]
    return [column for column in names if plain(column).startswith(f"{plain(name)}.")]


def require_columns(columns: Collection[str], name: str) -> list[str]:
    return called(columns, name) or [require_column(columns, name)]


def require_column(columns: Iterable[str], name: str, hint: str = "") -> str:
    names = list(columns)
    if (found := find_column(names, name)) is not None:
        return found
    by_plain = {plain(column): column for column in names}
    nearest = [
        f'Did you mean "{by_plain[near]}"?' for near in get_close_matches(plain(name), by_plain, 1)
    ]
    # A column for each dimension would fill the screen.
    listed = sorted(names, key=lambda column: column[-1:].isdigit())[:_MOST_LISTED]
    more = f" and {len(names) - len(listed)} more" if len(names) > len(listed) else ""
    columns_are = f"Its columns are: {', '.join(column[:40] for column in listed)}{more}."
    raise InputError(" ".join([f'it has no column "{name}".', *nearest, columns_are, hint]).strip())
