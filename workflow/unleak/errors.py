"""Errors that the user can mend, shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A setting or a file is wrong. The message names the place, the cause and the way out."""


def unknown(noun: str, given: object, valid: Iterable[str]) -> str:
    """Say that `given` is not one of `valid`, and name the nearest one that is."""
    choices = sorted(valid)
    nearest = get_close_matches(str(given).lower(), choices, n=1, cutoff=0)[0]
    return f'unknown {noun} "{given}". Did you mean "{nearest}"? Valid: {", ".join(choices)}.'
