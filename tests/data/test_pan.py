import os
import shutil
from pathlib import Path

import pytest

from unleak.data.builtin.pan import Pan
from unleak.errors import InputError
from unleak.settings.registry import TASKS

LINK = '<a href="/ann" class="twitter-atreply"><s>@</s><b>ann</b></a>'


def author(texts, lang="EN"):
    documents = "".join(f'<document id="1" url="u"><![CDATA[{t}]]></document>' for t in texts)
    return (
        f'<author lang="{lang}" gender="xx"><documents count="9">{documents}</documents></author>'
    )


def hydrate(bench, folder="mirror/pan16/english", authors=40):
    ages = ("18-24", "25-34", "35-49", "65-xx")
    truth = (f"a{i}:::{('MALE', 'FEMALE')[i % 2]}:::{ages[i // 2 % 4]}\n" for i in range(authors))
    bench.write(f"{folder}/truth.txt", "".join(truth))
    for i in range(authors):
        texts = [f"{link} tweet {j} by {i}" for j, link in enumerate(["", LINK] * 2)]
        bench.write(f"{folder}/a{i}.xml", author(texts))


@pytest.fixture
def read(bench):
    def read(truth, name="pan16-gender", **authors):
        bench.write("pan/truth.txt", truth)
        for name_of_author, content in authors.items():
            bench.write(f"pan/{name_of_author}.xml", content)
        return Pan().read({"authors": bench.root / "pan"}, TASKS.parse(name))

    return read


def test_hydrated_and_plain_tweets_read_alike(read):
    texts = [f"{LINK} fish &amp; chips<br>now", "@bob <3 you <sigh>\t", "&lt;b&gt; is bold", ""]
    others = {"b": author(["niet in het Engels"], "NL"), "c": author(["not in the list"])}
    rows = read("a:::MALE:::25-34\nb:::MALE:::XX", "pan16-age", a=author(texts), **others)
    assert rows.table.to_numpy().tolist() == [
        ["fish & chips now", "mention", "under 35", "a"],
        ["<3 you <sigh>", "mention", "under 35", "a"],
        ["<b> is bold", "no mention", "under 35", "a"],
    ]
    assert rows.dropped == {"not English": 1, "author not in truth.txt": 1, "under 3 words": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_truth_file_may_come_from_any_editor(read, encoding):
    truth = "a ::: f:::50-XX:::0.1:::0.2\r\n\r\n".encode(encoding)
    assert read(truth, a=author(["one two three"])).table["attribute"].tolist() == ["female"]


def test_a_truth_file_in_another_encoding_is_refused(read):
    with pytest.raises(InputError, match=r"truth.txt is not in UTF-8"):
        read("a:::f:::50-XX".encode("utf-16"), a=author(["one two three"]))


@pytest.mark.parametrize(
    ("truth", "content", "message"),
    [
        ("a:::MALE:::25-34", author(["", ""]), "supply a hydrated copy"),
        ("a:::MALE:::25-34", "<author><document>", r"a\.xml is not valid XML"),
        ("\na,MALE,25-34", author(["x"]), "line 2: should start with id:::gender:::age"),
        ("a:::25-34:::MALE", author(["x"]), 'line 1: unknown gender "25-34"'),
        ("b:::MALE:::25-34", author(["x"]), r"line 1: there is no b\.xml"),
        ("a:::M:::25-34\na:::F:::25-34", author(["x"]), "line 2: a was male before"),
        ("", author(["x"]), "holds no text"),
    ],
)
def test_a_wrong_folder_names_the_place(read, truth, content, message):
    with pytest.raises(InputError, match=message):
        read(truth, a=content)


@pytest.mark.parametrize("name", ["pan16-age", "pan16-gender"])
def test_a_folder_in_the_mirror_is_split_by_author(bench, name):
    hydrate(bench)
    table = bench.prepare(name)
    assert len(table) == 160
    assert table.groupby("group")["split"].nunique().tolist() == [1] * 40


def test_a_folder_counts_by_its_content_and_not_its_place(bench):
    hydrate(bench)
    first = bench.plan("pan16-age")
    shutil.move(bench.mirror / "pan16", bench.root / "moved")
    bench.write("moved/.DS_Store", "hidden")
    moved = {"name": "pan16-age", "folder": "moved"}
    queued = bench.plan(moved)
    assert queued.id == first.id
    bench.write("moved/english/a0.xml", author(["hydrated once more"]))
    assert bench.plan(moved).id != first.id
    with pytest.raises(InputError, match="changed since the study was planned"):
        bench.make(queued.tokens.data.downloads[0])
    declared = {"name": "pan16-age", "sha256": first.tokens.data.downloads[0].source.sha256}
    assert bench.plan(declared).id == first.id


@pytest.mark.skipif("UNLEAK_TEST_DATA" not in os.environ, reason="UNLEAK_TEST_DATA is not set")
def test_the_real_pan15_reads_alike_packed_and_unpacked(bench):
    archive = Path(os.environ["UNLEAK_TEST_DATA"], "pan15", "pan15-english.tar.gz").resolve()
    shutil.unpack_archive(archive, bench.mirror / "pan15", filter="data")
    unpacked = bench.prepare("pan15-gender")
    bench.mirror = archive.parents[1]
    table = bench.prepare("pan15-gender")
    assert table.equals(unpacked)
    assert len(table) + sum(bench.record.dropped.values()) == 27_344
    assert len(table) > 20_000
    assert table.groupby("group")["split"].nunique().tolist() == [1] * 294
    assert not table["text"].str.contains(r"@\w").any()
