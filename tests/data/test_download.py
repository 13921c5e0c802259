import hashlib
import os
from pathlib import Path

import pandas as pd
import pytest

from unleak.data.download import RETRIES, verified_file
from unleak.errors import InputError
from unleak.store.data_records import SourceRecord
from unleak.study.jobs import JobContext

FILE = "TwitterAAE-full-v1.zip"
CONTENT = b"invented bytes " * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def planned(bench, server):
    server.files[FILE] = CONTENT

    def plan(**settings):
        return bench.plan({"name": "dial", "url": server.url} | settings).tokens.data.downloads[0]

    return plan


def stored_files(bench):
    return [path for path in (bench.root / "results").rglob("*") if path.is_file()]


@pytest.mark.parametrize("declared", [{}, {"sha256": SHA256.upper()}])
def test_a_download_outlasts_faults_and_records_its_checksum(bench, server, planned, declared):
    server.faults = ["busy", "cut"]
    folder = bench.make(planned(**declared))
    assert sorted(path.name for path in folder.iterdir()) == [FILE, "record.json"]
    assert (folder / FILE).read_bytes() == CONTENT
    record = SourceRecord.read(folder / "record.json")
    assert (record.origin, record.version) == (f"{server.url}/{FILE}", SHA256)
    assert server.requests[FILE] == 3


@pytest.mark.parametrize("fault", ["busy", "cut"])
def test_a_download_that_keeps_failing_leaves_nothing(bench, server, planned, fault):
    server.faults = [fault] * (RETRIES + 1)
    with pytest.raises(InputError, match=f"could not be downloaded.*mirror as dial/{FILE}"):
        bench.make(planned())
    assert not server.faults
    assert not stored_files(bench)


def test_a_wrong_checksum_leaves_nothing(bench, planned):
    with pytest.raises(InputError, match=f"has the SHA-256 {SHA256}, not aaaa"):
        bench.make(planned(sha256="a" * 64))
    assert not stored_files(bench)


def test_what_a_killed_job_left_is_cleared(bench, planned):
    bench.write(f"results/{planned().folder}/.partial/{FILE}", CONTENT[:9])
    assert (bench.make(planned()) / FILE).read_bytes() == CONTENT
    assert len(stored_files(bench)) == 2


def test_the_mirror_comes_before_the_network(bench, server, planned):
    bench.write(f"mirror/dial/{FILE}", CONTENT)
    assert (bench.make(planned()) / FILE).read_bytes() == CONTENT
    assert not server.requests


@pytest.mark.parametrize(
    ("task", "file"), [("dial", f"dial/{FILE}"), ("pan15", "pan15/pan15-english.tar.gz")]
)
def test_a_stand_in_needs_its_own_checksum_and_gets_its_own_folder(bench, task, file):
    bench.write(f"mirror/{file}", CONTENT)
    (original,) = bench.plan(task).tokens.data.downloads
    with pytest.raises(InputError, match=f"give the task sha256: .*{SHA256}"):
        bench.make(original)
    (stand_in,) = bench.plan({"name": task, "sha256": SHA256}).tokens.data.downloads
    assert bench.make(stand_in).name != original.id


def test_an_address_counts_only_where_no_checksum_is_declared(planned, server):
    elsewhere = f"{server.url}/elsewhere/"
    assert planned().id == planned(url=f"{server.url}/{FILE}").id != planned(url=elsewhere).id
    assert planned(sha256=SHA256).id == planned(sha256=SHA256, url=elsewhere).id


@pytest.mark.parametrize("damage", [lambda copy: os.truncate(copy, 90), Path.unlink])
def test_a_damaged_copy_is_made_again(bench, planned, damage):
    copy = bench.make(spec := planned()) / FILE
    damage(copy)
    assert verified_file(spec, JobContext(bench.root / "results")).read_bytes() == CONTENT


def test_a_users_table_is_not_copied_and_may_not_change(workshop, invented_rows, tmp_path):
    table = invented_rows(count=600).table.assign(unused="a diagnosis").drop(columns="group")
    table.to_csv(file := tmp_path / "t.csv", index=False)
    roles = {"text": "text", "label": "label", "attributes": "attribute"}
    grid = workshop.plan(tasks={"kind": "table", "path": file} | roles)
    data = grid.entries[0].probe.model.tokens.data
    workshop.make(data.downloads[0])
    table[1:].to_csv(file, index=False)
    with pytest.raises(InputError, match="changed since the study was planned"):
        workshop.make(data)
    table.to_csv(file, index=False)
    workshop.make(data)
    stored = {path.name for path in (tmp_path / "store").rglob("*") if path.is_file()}
    assert stored == {"record.json", "rows.parquet"}
    assert "unused" not in pd.read_parquet(workshop.context.folder(data) / "rows.parquet")


def test_yale_b_comes_from_its_archived_address_and_keeps_its_folder(workshop):
    [download] = (
        workshop.plan(tasks="yaleb", encoders="mlp").entries[0].probe.model.tokens.data.downloads
    )
    assert download.source.url.startswith("https://web.archive.org/web/20220127084451id_/http://")
    assert download.id == "yaleb_CroppedYale.zip_7c50aaef0dd8"
