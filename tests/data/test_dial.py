import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from unleak.data.builtin.dial import Dial
from unleak.errors import InputError
from unleak.settings.registry import TASKS

AA, WHITE = ("0.9", "0.05"), ("0.05", "0.9")


def line(text, posteriors=AA, user=1):
    head = ["1", '"Tue Jan 01 12:00:00 +0000 2013"', f'"{user}"', "[-80.0, 32.0]", '"450000000001"']
    return "\t".join([*head, json.dumps(text), posteriors[0], "0.03", "0.02", posteriors[1]])


def corpus(users=100):
    return [
        line(f"{mention}tweet {i} of user {user} {face}", AA if user % 2 else WHITE, user)
        for user in range(users)
        for i, (face, mention) in enumerate((f, m) for f in "😂😭" for m in ("", "@ann "))
    ]


def archive(lines, member="TwitterAAE-full-v1/twitteraae_all"):
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as members:
        members.writestr("TwitterAAE-full-v1/twitteraae_all_aa", "another member")
        members.writestr(member, "\n".join(lines) + "\n")
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="dial-sentiment", **settings):
        (tmp_path / "dial.zip").write_bytes(content)
        return Dial().read({"dial": tmp_path / "dial.zip"}, TASKS.parse({"name": name, **settings}))

    return read


def test_each_line_is_labelled_once_or_counted(read):
    rows = read(
        archive(
            [
                line('so "good"\nright now 😂😍 \ud83d', user=7),
                line("@ann fish &amp; chips : (", WHITE, user=8),
                line("both at once 😂😭"),
                line("neither of the two"),
                line("said by two people :)"),
                line("said by two people :)", ("0.4", "0.4")),
                line("on the very edge :)", ("0.8", "0.1")),
                line("with no estimate :)", ("null", "NaN")),
                line("too short :)"),
                line("@ann @bob @cy :)"),
            ]
        )
    )
    assert rows.table[["text", "label", "attribute", "group"]].to_numpy().tolist() == [
        ['so "good" right now', "happy", "AA", "7"],
        ["_TWITTER-ENTITY_ fish & chips", "sad", "White", "8"],
    ]
    assert rows.dropped == {
        "neither happy nor sad, or both": 2,
        "no dialect over 0.8": 3,
        "repeated in the corpus": 1,
        "under 3 words": 2,
    }


def test_the_mention_task_counts_words_after_it_removes_mentions(read):
    lines = [line("@ann see you soon 😂😭"), line("see you later"), line("@ann @bob see you")]
    table = read(archive(lines), "dial-mention").table
    assert dict(zip(table["text"], table["label"], strict=True)) == {
        "see you soon": "mention",
        "see you later": "no mention",
    }


def test_the_sample_is_bounded_and_owes_nothing_to_the_order_of_lines(read):
    lines = [*corpus(), "a damaged line"]
    rows, backwards = (read(archive(order), cell_rows=30) for order in (lines, lines[::-1]))
    assert rows.table.equals(backwards.table)
    assert rows.table.groupby(["label", "attribute"]).size().tolist() == [30] * 4
    assert rows.dropped == {"malformed line": 1, "not sampled": 280}
    assert 40 < rows.table["group"].astype(int).mean() < 60


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>Moved</html>", "not a zip file"),
        (archive(corpus(), "twitteraae_limited"), "holds no twitteraae_all"),
        (archive([*corpus(), *["six\tother\tfields\tin\ta\tline"] * 50]), "50 malformed lines"),
    ],
    ids=["page", "member", "fields"],
)
def test_another_file_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["dial-sentiment", "dial-mention"])
def test_a_served_archive_becomes_balanced_splits_of_distinct_users(bench, server, name):
    server.files["TwitterAAE-full-v1.zip"] = archive(corpus())
    table = bench.prepare({"name": name, "url": server.url})
    assert table["split"].value_counts().to_dict() == pytest.approx(
        {"train": 260, "aux": 60, "validation": 40, "test": 40}, abs=8
    )
    assert (table.groupby("group")["split"].nunique() == 1).all()
    assert (table.value_counts(["split", "label", "attribute"]).groupby("split").std() == 0).all()
