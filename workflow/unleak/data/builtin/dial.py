"""DIAL: tweets of the TwitterAAE corpus (Blodgett, Green and O'Connor 2016), labelled by rule.

The corpus is read once, from inside its archive. Memory holds 8 bytes for each line, to find
repeated texts, and a sample of each label × dialect cell.
"""

import heapq
import html
import json
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from io import BufferedReader
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from unleak.data.builtin import tweets
from unleak.data.dataset import Rows, unreadable
from unleak.settings.tasks import DialSettings

MEMBER = "twitteraae_all"
MIN_POSTERIOR = 0.8
MAX_MALFORMED = 0.01
_FIELDS, _USER, _TEXT, _AA, _WHITE = 10, 2, 5, 6, 9
_MALFORMED = "malformed line"


class _Sample:
    """The distinct tweets of highest hash: a fair sample, although the corpus is sorted by user."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.tweets: dict[int, tuple[str, str]] = {}
        self.offered = 0
        self._lowest_first: list[int] = []

    def offer(self, key: int, user: str, text: str) -> None:
        self.offered += 1
        if key not in self.tweets:
            self.tweets[key] = (user, text)
            heapq.heappush(self._lowest_first, key)
            if len(self.tweets) > self.size:
                del self.tweets[heapq.heappop(self._lowest_first)]


class Dial:
    def read(self, files: Mapping[str, Path], settings: DialSettings) -> Rows:
        (archive,) = files.values()
        rows = _sample_corpus(archive, settings)
        placeholder = tweets.PLACEHOLDER if settings.label == "sentiment" else ""
        texts = rows.table["text"].map(lambda tweet: tweets.clean(tweet, placeholder))
        rows = Rows(rows.table.assign(text=texts), rows.dropped)
        return rows.keep(texts.map(tweets.is_long_enough), tweets.TOO_SHORT)


def _sample_corpus(archive: Path, settings: DialSettings) -> Rows:
    label_of = tweets.sentiment if settings.label == "sentiment" else tweets.mention
    cells: dict[tuple[str, str], _Sample] = defaultdict(lambda: _Sample(settings.cell_rows))
    hashes, dropped = array("Q"), Counter[str]()
    for line in _lines(archive):
        fields = line.split(b"\t")
        if len(fields) != _FIELDS:
            dropped[_MALFORMED] += 1
            continue
        key = int.from_bytes(blake2b(fields[_TEXT], digest_size=8).digest())
        hashes.append(key)
        if (dialect := _dialect(fields)) is None:
            dropped[f"no dialect over {MIN_POSTERIOR}"] += 1
        elif (text := _text(fields[_TEXT])) is None:
            dropped[_MALFORMED] += 1
        elif (label := label_of(text)) is None:
            dropped["neither happy nor sad, or both"] += 1
        else:
            cells[label, dialect].offer(key, fields[_USER].decode("latin-1").strip('"'), text)
    if not cells or dropped[_MALFORMED] > MAX_MALFORMED * len(hashes):
        raise unreadable(
            archive,
            f"{MEMBER} should have labelled tweets in lines of {_FIELDS} tab-separated fields, "
            f"and has {dropped[_MALFORMED]} malformed lines",
        )
    dropped["not sampled"] = sum(cell.offered - len(cell.tweets) for cell in cells.values())
    # As objects, since Arrow's strings cannot hold a lone surrogate.
    table = pd.DataFrame(
        [
            (key, *tweet, *name)
            for name, cell in sorted(cells.items())
            for key, tweet in sorted(cell.tweets.items())
        ],
        columns=["key", "group", "text", "label", "attribute"],
        dtype=object,
    )
    corpus, keys = np.frombuffer(hashes, np.uint64), table.pop("key").to_numpy(np.uint64)
    corpus.sort()
    copies = corpus.searchsorted(keys, "right") - corpus.searchsorted(keys, "left")
    return Rows(table, +dropped).keep(pd.Series(copies == 1), "repeated in the corpus")


def _lines(archive: Path) -> Iterator[bytes]:
    try:
        with ZipFile(archive) as members:
            names = [name for name in members.namelist() if PurePosixPath(name).name == MEMBER]
            if not names:
                raise unreadable(archive, f"it holds no {MEMBER}")
            with members.open(names[0]) as member:
                # zipfile's own readline is written in Python, and several times slower.
                yield from BufferedReader(member, 2**20)  # type: ignore[type-var]
    except (BadZipFile, EOFError, zlib.error) as error:
        raise unreadable(archive, error) from None


def _dialect(fields: list[bytes]) -> str | None:
    try:
        if float(fields[_AA]) > MIN_POSTERIOR:
            return "AA"
        return "White" if float(fields[_WHITE]) > MIN_POSTERIOR else None
    except ValueError:  # A posterior may be null.
        return None


def _text(field: bytes) -> str | None:
    try:
        text = json.loads(field.decode())
    except ValueError:
        return None
    return html.unescape(text) if isinstance(text, str) else None
