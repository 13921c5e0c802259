"""Tweets of the PAN 2015 and 2016 author profiling tasks (Rangel et al.), with mention labels."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from unleak.data.builtin import archives, tweets
from unleak.data.dataset import Rows
from unleak.errors import InputError, unknown
from unleak.settings.tasks import PanSettings
from unleak.store.paths import OTHER_LABEL

TRUTH = "truth.txt"
_COLUMNS = ("id", "gender", "age")
_VALUES = {
    "gender": {"f": "female", "female": "female", "m": "male", "male": "male"},
    "age": dict.fromkeys(("18-24", "25-34"), "under 35")
    | dict.fromkeys(("35-49", "50-64", "50-xx", "65-xx"), "35 or over"),
}
# Only the tags of a tweet's page: plain tweets have brackets too, as in "<3" or "<sigh>".
_TAG = re.compile(r"</?(?:a|b|s|p|span|strong|img)(?:\s[^<>]*)?/?>|(<br\s*/?>)")


class Pan:
    def read(self, files: Mapping[str, Path], settings: PanSettings) -> Rows:
        (source,) = files.values()
        members = archives.members(source, _is_truth_or_author)
        truths = [name for name in members if name.name == TRUTH]
        if not truths:
            raise InputError(f"The {settings.kind} data has no {TRUTH}. Add it, and run again.")
        records, seen, dropped = [], dict[str, str](), Counter[str]()
        for truth in truths:
            place = f"{settings.kind}: {truth}"
            for line, author, given in _authors(members[truth], place, settings.attribute):
                file = truth.with_name(f"{author}.xml")
                if file not in members:
                    raise InputError(f"{line}: there is no {file}. Add it, or remove the line.")
                root = _parse(members[file], f"{settings.kind}: {file}")
                texts = [_plain("".join(item.itertext())) for item in root.iter("document")]
                if not _is_english(root):
                    dropped["not English"] += len(texts)
                    continue
                values = _VALUES[settings.attribute]
                if given.lower() not in values:
                    raise InputError(f"{line}: {unknown(settings.attribute, given, values)}")
                value = values[given.lower()]
                if seen.setdefault(author, value) != value:
                    raise InputError(f"{line}: {author} was {seen[author]} before. Keep one line.")
                records += [(tweets.clean(t, ""), tweets.mention(t), value, author) for t in texts]
        if not any(text for text, *_ in records):
            raise InputError(
                f"The {settings.kind} data has no English tweet with any text. The official PAN16 "
                "archive has only tweet ids: supply a hydrated copy, whose documents hold the text."
            )
        for name in members.keys() - set(truths):
            if name.stem not in seen and _is_english(root := _parse(members[name], str(name))):
                dropped[f"author not in {TRUTH}"] += len(list(root.iter("document")))
        rows = Rows(
            pd.DataFrame(records, columns=["text", "label", "attribute", "group"]), +dropped
        )
        if settings.other_label:
            rows.table[OTHER_LABEL] = rows.table["text"].map(tweets.link)
        return rows.keep(rows.table["text"].map(tweets.is_long_enough), tweets.TOO_SHORT)


def _is_truth_or_author(name: str) -> bool:
    return (name == TRUTH or name.endswith(".xml")) and not name.startswith(".")


def _authors(truth: bytes, place: str, attribute: str) -> Iterator[tuple[str, str, str]]:
    """Each line's place, author and value of the attribute."""
    try:
        text = truth.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{place} is not in UTF-8. Save it in that encoding.") from None
    if not text.strip():
        raise InputError(f"{place} holds no text. Each line should be id:::gender:::age.")
    for number, line in enumerate(text.splitlines(), start=1):
        fields = [field.strip() for field in line.split(":::")]
        if any(fields):
            if len(fields) < len(_COLUMNS):
                raise InputError(f"{place}, line {number}: should start with id:::gender:::age.")
            yield f"{place}, line {number}", fields[0], fields[_COLUMNS.index(attribute)]


def _parse(content: bytes, place: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"{place} is not valid XML: {error}. Mend or replace it.") from None


def _is_english(author: ElementTree.Element) -> bool:
    return author.get("lang", "en").lower().startswith("en")


def _plain(document: str) -> str:
    """Tags go without a space, as hydrated pages write a mention as <s>@</s><b>name</b>."""
    return html.unescape(_TAG.sub(lambda tag: " " if tag[1] else "", document))
