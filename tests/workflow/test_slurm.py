"""One small study through the shipped profile, on the cluster that `make test-slurm` starts."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

import unleak
from unleak.store.paths import SHIPPED

pytestmark = pytest.mark.skipif(
    not os.environ.get("UNLEAK_TEST_SLURM"), reason="needs the cluster of `make test-slurm`"
)

STEPS = 300
CLUSTER = "slurm={gpu_partition: gpus, gpu_model: standin, max_memory_gb: 14}"


def slurm(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def submitted(rule, task=""):
    """Slurm's own description of each job of a rule, oldest first."""
    lines = slurm("scontrol", "--oneliner", "show", "jobs").splitlines()
    jobs = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines]
    jobs = [job for job in jobs if re.match(rf"rule_{rule}(_wild|$)", job.get("Comment", ""))]
    jobs = [job for job in jobs if task in job["Comment"]]
    return sorted(jobs, key=lambda job: int(job["JobId"]))


@contextmanager
def sweep(checkout, *words):
    """Run Snakemake as the manual says, but asking Slurm more often."""
    command = [checkout.python, "-m", "snakemake", "--profile", "slurm", "-j", "100"]
    command += ["--slurm-init-seconds-before-status-checks", "2"]
    command += ["--seconds-between-status-checks", "2", *words]
    log = checkout.root / "snakemake.log"
    with log.open("w") as output:
        snakemake = subprocess.Popen(command, cwd=checkout.root, stdout=output, stderr=output)
    try:
        yield snakemake
        snakemake.wait(timeout=600)
    finally:
        snakemake.kill()
        print(log.read_text())


def wait_for(snakemake, condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert snakemake.poll() is None, "Snakemake has ended"
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def preempt(job):
    slurm("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")


INTERRUPTIONS = {
    "cancelled": lambda job: slurm("scancel", job),
    "requeued": lambda job: slurm("scontrol", "requeue", job),
    # Last, as it stops all that is running. This cluster cancels a preempted job.
    "preempted": preempt,
}


def interrupt_each_midway(checkout, snakemake):
    folders = {}

    def next_in_training():
        started = {path.parent for path in checkout.results.glob("store/models/*/progress.json")}
        return started - set(folders.values())

    for name, interrupt in INTERRUPTIONS.items():
        folders[name] = folder = wait_for(snakemake, next_in_training).pop()
        interrupt(json.loads((folder / "attempt.json").read_text())["slurm_job"])
    return folders


def test_a_study_survives_its_cluster(fresh, tmp_path, monkeypatch):
    # That folder's name has both an apostrophe and a dollar sign, which a cluster run refuses.
    fresh.root = fresh.root.rename(tmp_path / 'a "checkout" $HOME $(false)')
    fresh.results = fresh.root / "results"
    home = tmp_path / "home"
    home.mkdir(mode=0o555)
    monkeypatch.setenv("HOME", str(home))
    for variable in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"):
        monkeypatch.delenv(variable, raising=False)
    fresh.set_study(regularizers=["none", "w", "mmd"], training={"steps": STEPS})

    assert not torch.cuda.is_available(), "the stand-in GPUs would be real ones"
    one_by_one = ["-j", "1", "--retries", "0", "--config", CLUSTER, "regularizers=[none,w]"]
    with sweep(fresh, *one_by_one) as snakemake:
        wait_for(snakemake, lambda: [j["JobState"] for j in submitted("train")] == ["FAILED"] * 2)
        # The next run has to get past the lock that this leaves.
        snakemake.kill()
    assert list(fresh.root.glob(".snakemake/locks/*"))
    assert not submitted("download")
    for (job,) in (submitted("prepare"), submitted("tokenize")):
        assert (job["JobState"], job["Partition"]) == ("COMPLETED", "main")
        assert "TresPerJob" not in job
    # The second was submitted after the first had failed.
    failed = submitted("train")
    assert [job["Partition"] for job in failed] == ["gpus"] * 2
    assert all(job["TresPerJob"].endswith("gpu:standin:1") for job in failed)
    assert fresh.unleak("status").stdout.count("This job is meant for a GPU") == 2

    with sweep(fresh, "--config", CLUSTER, "device=cpu") as snakemake:
        wait_for(snakemake, lambda: len(submitted("train")) == 2 + 3)
        # From here on, every job starts after these were spoilt.
        kept = {name: (fresh.root / name).read_text() for name in ("config.yaml", "small.yaml")}
        for name in kept:
            (fresh.root / name).write_text("[not YAML")
        folders = interrupt_each_midway(fresh, snakemake)
    assert snakemake.returncode == 0
    for name, text in kept.items():
        (fresh.root / name).write_text(text)

    for folder in folders.values():
        log = (folder / "job.log").read_text()
        resumed_after = int(re.search(r"Resuming after step (\d+)", log)[1])
        assert 0 < resumed_after < STEPS
        steps = pd.read_parquet(folder / "history.parquet")["step"]
        assert steps.tolist() == list(range(1, STEPS + 1))
        assert not (folder / "checkpoint").exists()

    def attempts(name):
        return [job for job in submitted("train")[2:] if folders[name].name in job["Comment"]]

    cancelled, retry = attempts("cancelled")
    assert (cancelled["JobState"], retry["JobState"]) == ("CANCELLED", "COMPLETED")
    assert (cancelled["MinMemoryNode"], retry["MinMemoryNode"]) == ("8000M", "14000M")
    assert retry["TimeLimit"] > cancelled["TimeLimit"]
    for name in ("requeued", "preempted"):
        (job,) = attempts(name)
        assert int(job["Restarts"]) >= 1
    assert "which the cluster stopped" in (fresh.root / "snakemake.log").read_text()

    assert len(fresh.models()) == 3
    assert (fresh.results / "small/report.html").exists()
    # Root may write anywhere, so the proof that nothing needs the home folder is that it is empty.
    assert not list(home.iterdir())
    assert not fresh.plan()


STAND_IN = """
import os, sys

if "unleak.cli.job" in sys.orig_argv and sys.orig_argv[-2] == "train":
    import torch
    import unleak.compute.devices

    torch.set_num_threads(1)  # It is loaded here before the job can set that.

    def on_the_cpu(name, claims, seats):
        assert seats is None  # The cluster shares out its GPUs.
        assert name == "cuda"
        print("On GPU", os.environ["CUDA_VISIBLE_DEVICES"], "of job", os.environ["SLURM_JOB_ID"])
        if "_mmd-" in sys.orig_argv[-1] and "--threads=1" in sys.orig_argv:
            raise MemoryError("no room beside the others")
        return torch.device("cpu")

    unleak.compute.devices.choose_device = on_the_cpu
"""


def test_small_models_share_a_gpu_and_a_transformer_has_its_own(
    fresh, tmp_path, monkeypatch, tiny_bert
):
    """The CPU computes in place of the stand-in GPU that a job is given."""
    fresh.root = fresh.root.rename(tmp_path / "checkout")
    fresh.results = fresh.root / "results"
    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    study = yaml.safe_load((fresh.root / "small.yaml").read_text())
    gru = study["encoders"][0] | {"tasks": ["era-party"], "training": {"steps": STEPS}}
    bert = {"name": tiny_bert, "tasks": ["other"]}
    tasks = [
        {"name": name, "kind": "era-party", "max_rows": 1000} for name in ("era-party", "other")
    ]
    methods = ["none", *({"name": name, "tasks": ["era-party"]} for name in ("w", "mmd"))]
    fresh.set_study(tasks=tasks, encoders=[gru, bert], regularizers=methods)
    cluster = "slurm={gpu_option: gres, gpu_model: standin, models_per_gpu: 3}"

    with sweep(fresh, "--until", "train", "--config", cluster) as snakemake:
        in_training = "store/models/*gru*/progress.json"
        wait_for(snakemake, lambda: len(list(fresh.results.glob(in_training))) == 2)
        slurm("scancel", submitted("share_gpu")[0]["JobId"])
    assert snakemake.returncode == 0

    cancelled, shared = submitted("share_gpu")
    assert (cancelled["JobState"], shared["JobState"]) == ("CANCELLED", "COMPLETED")
    assert shared["TresPerNode"].endswith("gpu:standin:1")
    assert shared["NumCPUs"] == "3"

    def of(model):
        [folder] = fresh.results.glob(f"store/models/*_{model}*")
        [job] = submitted("train", folder.name)
        assert (folder / "done").exists()
        return job, (folder / "job.log").read_text()

    gpus = set()
    for model in ("gru_none", "gru_w-"):
        job, log = of(model)
        gpus.add(re.search(rf"On GPU (\d) of job {shared['JobId']}\n", log)[1])
        assert 0 < int(re.search(r"Resuming after step (\d+)", log)[1]) < STEPS
        assert "TresPerNode" not in job
    assert len(gpus) == 1
    for model in ("gru_mmd-", "bert_uncased"):
        job, log = of(model)
        assert job["TresPerNode"].endswith("gpu:standin:1")
        assert f"of job {job['JobId']}\n" in log
    assert "no room beside the others" in of("gru_mmd-")[1]


def test_each_audit_of_a_comparison_is_a_job(tmp_path):
    rng, profile = np.random.default_rng(0), tmp_path / "profile"
    shipped = yaml.safe_load((SHIPPED / "workflow/profiles/slurm/config.yaml").read_text())
    often = {"slurm-init-seconds-before-status-checks": 2, "seconds-between-status-checks": 2}
    profile.mkdir()
    (profile / "config.yaml").write_text(yaml.safe_dump(shipped | often))
    gender = rng.integers(2, size=400)
    vectors = {f"leak {size}": rng.normal(size * gender) for size in (0, 4)}
    options = {"split": np.resize(["train", "validation", "test"], 400), "out": tmp_path / "a {b}"}
    config = yaml.safe_load(CLUSTER.replace("=", ": "))
    found = unleak.compare(vectors, gender, **options, profile=str(profile), config=config)
    assert len(submitted("audit")) == 2
    assert found.pairs["winner"].tolist() == ["leak 0"]
