"""Tables and images: invented files in the upstream formats, and the real ones where at hand."""

import hashlib
import io
import os
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from unleak.data.builtin.yaleb import LIGHTING
from unleak.data.tokens import tokenize
from unleak.errors import InputError
from unleak.study.jobs import JobContext
from unleak.training.corpus import Corpus

REAL = Path(os.environ.get("UNLEAK_TEST_DATA", "")).resolve()
real = pytest.mark.skipif("UNLEAK_TEST_DATA" not in os.environ, reason="no UNLEAK_TEST_DATA")


@pytest.fixture
def bench(bench, monkeypatch):
    study = bench.study
    monkeypatch.setattr(bench, "study", lambda *t, **s: study(*t, **{"encoders": "mlp"} | s))
    return bench


def corpus_of(bench, task, **encoder):
    spec = bench.plan(task, encoders={"name": "mlp"} | encoder).tokens
    bench.prepare(task)
    context = JobContext(bench.root / "results")
    bench.record.write(context.folder(spec.data) / "record.json")
    tokenize(spec, context).write(context.folder(spec) / "record.json")
    return Corpus.read(context.folder(spec), torch.device("cpu"))


def inputs(corpus, split):
    return corpus.batch(corpus.split(split)).inputs.numpy()


def served(server, name, files):
    server.files |= files
    sha256 = {file: hashlib.sha256(content).hexdigest() for file, content in files.items()}
    return {"name": name, "url": server.url, "sha256": sha256}


def adult_lines(ages, country="?", end=""):
    sexes, incomes = ("Male", "Female"), ("<=50K", ">50K")
    return "".join(
        f"{age}, Private, 7, HS-grad, 9, Divorced, Sales, Wife, White, {sexes[age % 2]}, 0, 0, 40, "
        f"{country}, {incomes[age // 2 % 2]}{end}\n"
        for age in ages
    )


def adult(server, extra=""):
    test = "|1x3 Cross validator\n" + adult_lines(range(1000, 1040), "Peru", ".")
    training = adult_lines(range(200)) + extra + "\n"
    return served(server, "adult", {"adult.data": training.encode(), "adult.test": test.encode()})


def test_adult_keeps_its_test_rows_and_fits_its_features_on_training_rows(bench, server):
    corpus = corpus_of(bench, adult(server))
    sizes = corpus.rows["split"].value_counts().to_dict()
    assert sizes == {"train": 160, "test": 40, "aux": 20, "validation": 20}
    assert corpus.record.data.labels == ("<=50K", ">50K")
    assert corpus.record.features.categories["native-country"] == ("?",)
    assert corpus.record.features.categories["sex"] == ("Female", "Male")
    training, test = inputs(corpus, "train"), inputs(corpus, "test")
    assert training.shape[1] == 6 + 9
    assert (training[:, 0].mean(), training[:, 0].std()) == pytest.approx((0, 1), abs=1e-5)
    assert test[:, 0].min() > 10
    assert (set(training[:, -1]), set(test[:, -1])) == ({1}, {0})


def test_a_row_that_is_in_both_files_stays_a_test_row(bench, server):
    rows = bench.prepare(adult(server, adult_lines([1000], "Peru")))
    assert rows.loc[rows["feature:age"] == 1000, "split"].tolist() == ["test"]
    assert bench.record.dropped == {"repeated features": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("39, Private\n", "line 201 has 2 fields, not 15"),
        (adult_lines([7]).replace("7,", "inf,", 1), 'line 201 has the age "inf", not a number'),
        (adult_lines([7]).replace("Female", "F"), 'line 201 has the sex "F"'),
    ],
)
def test_a_damaged_line_is_named(bench, server, line, message):
    with pytest.raises(InputError, match=message):
        bench.prepare(adult(server, line))


def test_german_reads_sex_from_the_status_code(bench, server):
    lines = (
        f"A11 6 A34 A43 {n} A65 A75 4 A9{n % 5 + 1} A101 4 A121 67 A143 A152 2 A173 1 A192 A201 "
        f"{n % 2 + 1}\n"
        for n in range(200)
    )
    rows = bench.prepare(served(server, "german", {"german.data": "".join(lines).encode()}))
    assert set(rows.loc[rows["attribute"] == "female", "feature:status"]) == {"A92", "A95"}
    assert ((rows["label"] == "good") == (rows["feature:amount"] % 2 == 0)).all()


def packed(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"folder/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def records(classes, seed):
    """Red is dark and blue is bright."""
    noise = np.random.default_rng(seed).integers(50, size=(len(classes), 3, 1024))
    pixels = (noise + np.array([[0], [100], [200]])).reshape(len(classes), -1)
    return np.column_stack([classes, pixels]).astype(np.uint8).tobytes()


def cifar10(server, **changes):
    files = {f"data_batch_{n}.bin": records(np.arange(12) % 2, n) for n in range(1, 6)}
    files |= {"test_batch.bin": records(np.arange(8) % 2, 0), "batches.meta.txt": b"ship\ncat\n\n"}
    files = {name: content for name, content in (files | changes).items() if content}
    return served(server, "cifar10", {"cifar-10-binary.tar.gz": packed(files)})


def test_cifar10_predicts_living_and_scales_each_channel(bench, server):
    corpus = corpus_of(bench, cifar10(server))
    pairs = set(zip(corpus.rows["label"], corpus.rows["attribute"], strict=True))
    assert pairs == {("living", "cat"), ("not living", "ship")}
    training = inputs(corpus, "train")
    assert training.shape == (48, 3, 32, 32)
    assert training.mean(axis=(0, 2, 3)) == pytest.approx([0, 0, 0], abs=1e-4)
    plain = inputs(corpus_of(bench, cifar10(server), standardize=False), "test")
    assert 255 * plain.mean(axis=(0, 2, 3)) == pytest.approx([24.5, 124.5, 224.5], abs=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "no test_batch.bin"), (b"1" * 3000, "whole records"), (records([2], 0), "the class 2")],
    ids=["missing", "cut", "unknown class"],
)
def test_a_damaged_cifar_archive_is_refused(bench, server, content, message):
    with pytest.raises(InputError, match=message):
        bench.prepare(cifar10(server, **{"test_batch.bin": content}))


def test_cifar100_takes_both_classes_from_its_records(bench, server):
    fine = np.arange(120) % 3
    classes = np.column_stack([fine == 0, fine])
    files = {"train.bin": records(classes, 0), "test.bin": records(classes[:9], 1)}
    files |= {
        "coarse_label_names.txt": b"fish\nfruit\n",
        "fine_label_names.txt": b"pear\nray\ntrout",
    }
    rows = bench.prepare(served(server, "cifar100", {"cifar-100-binary.tar.gz": packed(files)}))
    pairs = dict(zip(rows["attribute"], rows["label"], strict=True))
    assert pairs == {"pear": "fruit", "ray": "fish", "trout": "fish"}


def yale(server):
    buffer, rng = io.BytesIO(), np.random.default_rng(0)
    with zipfile.ZipFile(buffer, "w") as archive:
        for person in ("yaleB01", "yaleB02", "yaleB03", "yaleB04", "yaleB05", "yaleB06"):
            start = f"CroppedYale/{person}/{person}_P00"
            for azimuth, elevation in [*LIGHTING, (130, 20)]:
                image = b"P5\n168 192\n255\n" + rng.bytes(168 * 192)
                archive.writestr(f"{start}A{azimuth:+04}E{elevation:+03}.pgm", image)
            for other in ("_Ambient.pgm", "A+000E+90.pgm.bad", ".info"):
                archive.writestr(start + other, "no image")
    return served(server, "yaleb", {"CroppedYale.zip": buffer.getvalue()})


def test_yale_trains_on_one_seeded_image_of_each_person_and_light(bench, server):
    task = yale(server)
    first, other = (bench.prepare(task | {"splits": {"seed": seed}}) for seed in (0, 1))
    training = first[first["split"] == "train"]
    assert training.groupby(["label", "attribute"]).size().tolist() == [1] * 30
    assert set(training["row"]) != set(other.loc[other["split"] == "train", "row"])
    assert (len(first), bench.record.dropped) == (6 * 34, {"light in no group": 6})


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("yaleB09_P00A+000E+00.pgm,train", "is not in the archive"),
        ("yaleB01_P00A+000E+00.pgm,dev", 'is "dev", not train or test'),
        ("yaleB01_P00A+000E+00.pgm,train\nyaleB01_P00A+000E+00.pgm,test", "2 times"),
    ],
)
def test_a_wrong_split_file_is_refused(bench, server, lines, message):
    bench.write("mine.csv", f"file,split\n{lines}\n")
    with pytest.raises(InputError, match=message):
        bench.prepare(yale(server) | {"split_file": "mine.csv"})


def test_a_repacked_archive_needs_its_checksum(bench):
    with pytest.raises(InputError, match="give its sha256 too"):
        bench.plan({"name": "yaleb", "file": "faces.tar"})


@real
def test_the_published_yale_split_gives_the_known_scores_of_a_logistic_regression(bench):
    bench.mirror = REAL
    sha256 = "46ca88a1b30ad8beb7f3909c439d17991a0a66ef5f0a6f466fac92cc50d70b95"
    task = {"name": "yaleb", "file": "CroppedYale.tar.bz2", "sha256": sha256}
    rows = bench.prepare(task | {"split_file": str(REAL / "yaleb/paper_split.csv")})
    x = np.frombuffer(b"".join(rows["image"]), np.uint8).reshape(len(rows), -1) / 255
    training = rows["split"] == "train"
    assert (training.sum(), (~training).sum(), x.shape[1]) == (190, 1096, 504)
    for column, known in (("label", 0.764), ("attribute", 0.964)):
        fitted = LogisticRegression(max_iter=1000).fit(x[training], rows[column][training])
        assert fitted.score(x[~training], rows[column][~training]) == pytest.approx(
            known, abs=0.005
        )


@real
@pytest.mark.parametrize(("task", "rows", "width"), [("adult", 48_842, 108), ("german", 1000, 61)])
def test_the_real_tables_have_their_published_sizes(bench, task, rows, width):
    bench.mirror = REAL
    corpus = corpus_of(bench, task)
    assert len(corpus.rows) + sum(corpus.record.data.dropped.values()) == rows
    assert corpus.record.features.shape == (width,)
