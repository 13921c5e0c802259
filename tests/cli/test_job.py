from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from unleak.errors import InputError
from unleak.pipeline.jobs import run_store_job
from unleak.study.jobs import StoreOrder


@pytest.fixture
def spec(workshop):
    spec = workshop.plan(training={"steps": 10}, probes={"max_steps": 5}).entries[0].probe
    workshop.make(spec.model)
    return spec


def order(workshop, spec, **changes):
    folder = workshop.context.folder(spec)
    frozen = spec.model_dump(mode="json") | changes
    StoreOrder(spec=frozen, device="cpu", mirror=None).write(folder / "spec.json")
    return folder


def test_a_job_for_a_finished_model_only_restores_its_marker(workshop, spec):
    folder = order(workshop, spec.model)
    before = (folder / "weights.safetensors").stat().st_mtime_ns
    run_store_job("train", folder / "done")
    assert (folder / "done").exists()
    assert (folder / "weights.safetensors").stat().st_mtime_ns == before


def test_a_second_job_waits_for_the_first_and_keeps_its_work(workshop, spec):
    folder = order(workshop, spec)
    with ThreadPoolExecutor() as pool:
        with FileLock(folder / ".lock"):
            second = pool.submit(run_store_job, "probe", folder / "done")
            with pytest.raises(TimeoutError):
                second.result(timeout=1)
            workshop.make(spec)
            first = (folder / "record.json").stat().st_mtime_ns
        second.result()
    assert (folder / "record.json").stat().st_mtime_ns == first


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 0}, "another version"), ({"probes": {"seed": 9}}, "Start Snakemake again")],
)
def test_a_spec_that_is_not_the_folders_is_refused(workshop, spec, change, message):
    folder = order(workshop, spec, **change)
    with pytest.raises(InputError, match=message):
        run_store_job("probe", folder / "done")
    assert not (folder / "done").exists()
