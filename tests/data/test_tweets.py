import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from unleak.data.builtin import tweets


def test_the_lists_have_the_recipes_sizes():
    assert (len(set(tweets.HAPPY)), len(set(tweets.SAD))) == (8 + 18, 8 + 23)


@pytest.mark.parametrize(
    ("tweet", "label"),
    [
        ("fine : )", "happy"),
        ("😂😍", "happy"),
        ("oh \U0001f62d", "sad"),
        ("😂 :(", None),
        ("", None),
    ],
)
def test_a_tweet_has_one_sentiment_or_none(tweet, label):
    assert tweets.sentiment(tweet) == label


@pytest.mark.parametrize(
    ("tweet", "cleaned"),
    [
        ("@ann so good :))) \n😂🏽 really", "so good really"),
        ("why ((: not :\U0001f923) now \ud83d", "why not now"),
        ("Re:post (a note) http://a.example/b ;) :p", "Re:post (a note) http://a.example/b"),
    ],
)
def test_cleaning_keeps_the_words(tweet, cleaned):
    assert tweets.clean(tweet, "") == cleaned


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*tweets.HAPPY, *tweets.SAD, *":-=() \nD@a"])))
def test_nothing_that_defines_a_label_is_left(pieces):
    text = tweets.clean("".join(pieces), "")
    assert not any(item in text for item in (*tweets.HAPPY, *tweets.SAD))
    assert tweets.mention(text) == "no mention"
