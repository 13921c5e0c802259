"""Labelling and cleaning tweets, after Elazar and Goldberg (2018)."""

import re

MIN_WORDS = 3
TOO_SHORT = f"under {MIN_WORDS} words"
PLACEHOLDER = "_TWITTER-ENTITY_"

HAPPY = (
    *(":)", ":-)", ": )", ":D", "=)", "(:", "(-:", "(=", "\u263a\ufe0f"),
    *"😀😃😄😁😆😅😂🤣😊🙂😍😘😜😝😈😹😺",
)
SAD = (
    *(":(", ":-(", ": (", "=(", "):", ")-:", ") :", ")=", "\u2639\ufe0f"),
    *"😒😞😔😣😫😩😤😠😡😢😭😨😰🤒👿🤢😟🙁😖😦😧😿",
)

_HAPPY, _SAD = (re.compile("|".join(map(re.escape, items))) for items in (HAPPY, SAD))
_MENTION = re.compile(r"@\w+")
# With their joiners, and the lone surrogates that a cut-off tweet can end in.
_EMOJI = re.compile("[\U0001f000-\U0001faff\u2639\u263a\ufe0f\u200d\ud800-\udfff]")
# A repeated mouth goes whole, as the brackets that remained would give the label away.
_EMOTICON = re.compile(r"(?::[- ]?|=)(?:\)+|\(+)|(?:\)+|\(+)(?:[- ]?:|=)|:D+|:p\b|;\)+")


def sentiment(tweet: str) -> str | None:
    """Judge a tweet's sentiment by its emoji and emoticons.

    None if it has neither sort, or both.
    """
    happy, sad = bool(_HAPPY.search(tweet)), bool(_SAD.search(tweet))
    return None if happy == sad else "happy" if happy else "sad"


def mention(tweet: str) -> str:
    return "mention" if _MENTION.search(tweet) else "no mention"


def link(tweet: str) -> str:
    return "link" if re.search("https?://", tweet) else "no link"


def clean(tweet: str, mentions_become: str) -> str:
    """Remove all that defines either label."""
    text = _EMOJI.sub(" ", _MENTION.sub(f" {mentions_become} ", tweet))
    # A removal can bring two halves of an emoticon together.
    removed = 1
    while removed:
        text, removed = _EMOTICON.subn(" ", " ".join(text.split()))
    return text


def is_long_enough(text: str) -> bool:
    words = text.split()
    return len(words) >= MIN_WORDS and any(word != PLACEHOLDER for word in words)
