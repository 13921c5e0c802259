import re
from types import SimpleNamespace

import pytest
from snakemake.iocontainers import ResourceList
from snakemake_executor_plugin_slurm.utils import set_gres_string

from unleak.pipeline.resources import resources
from unleak.study.grid import expand
from unleak.study.loading import load_config, load_study

CLUSTER = {"account": 1234, "partition": "cpus", "gpu_partition": "gpus", "gpu_model": "a100"}


def ask(rule, encoder="gru", regularizer="w", attempt=1, own=None, **config):
    config = load_config({"encoders": encoder, "regularizers": regularizer, **config})
    lineage = expand(load_study(config)).entries[0].probe.lineage()
    spec = next((spec for spec in lineage if spec.rule == rule), None)
    asked = resources(config, lambda wildcards: spec, own)
    grown = {name: asked.pop(name)(None, attempt) for name in ("runtime", "mem_mb")}
    fixed = {name: value(None) if callable(value) else value for name, value in asked.items()}
    return grown | {name: value for name, value in fixed.items() if value is not None}


@pytest.mark.parametrize(
    ("rule", "encoder", "gpu"),
    [
        ("train", "gru", True),
        ("probe", "bert", True),
        ("probe", "gru", False),
        ("probe", {"name": "bert", "frozen": True}, False),
        ("tokenize", "bert", False),
        ("figure", "bert", False),
    ],
)
def test_only_training_and_wide_probes_ask_for_a_gpu(rule, encoder, gpu):
    asked = ask(rule, encoder, slurm=CLUSTER)
    assert asked["slurm_account"] == "1234"
    place = (asked.get("gpu"), asked.get("gpu_model"), asked["slurm_partition"])
    assert place == ((1, "a100", "gpus") if gpu else (None, None, "cpus"))
    assert "gpu" not in ask(rule, encoder, device="cpu")


def test_larger_work_asks_for_more():
    gru, bert = ({"name": name, "training": {"steps": 10_000}} for name in ("gru", "bert"))
    small, large, nested = ask("train", gru), ask("train", bert), ask("train", bert, "mi")
    assert small["mem_mb"] < large["mem_mb"]
    assert small["runtime"] < large["runtime"] < nested["runtime"]
    assert ask("train", gru, device="cpu")["runtime"] > small["runtime"]


def test_retries_ask_for_double_up_to_the_limits():
    limits = {"max_hours": 1, "max_memory_gb": 20}
    attempts = [ask("train", attempt=attempt, slurm=limits) for attempt in (1, 2, 3)]
    assert [asked["mem_mb"] for asked in attempts] == [8000, 16_000, 20_000]
    assert [asked["runtime"] for asked in attempts] == [21, 41, 60]


def requested(rule, own, **slurm):
    """The options that Snakemake's Slurm plugin makes of a wide model's resources."""
    asked = ResourceList(fromdict=ask(rule, "bert", slurm=CLUSTER | slurm, own=own) | own)
    return set_gres_string(SimpleNamespace(resources=asked)).strip(), asked.slurm_partition


@pytest.mark.parametrize(
    ("option", "own", "expected"),
    [
        ("gpus", {}, ("--gpus=a100:1", "gpus")),
        ("gres", {}, ("--gres=gpu:a100:1", "gpus")),
        ("gpus", {"gpu": 0}, ("", "cpus")),
        ("gres", {"gpu": 0}, ("", "cpus")),
        ("gpus", {"gres": "gpu:h100:2"}, ("--gres=gpu:h100:2", "gpus")),
    ],
)
def test_a_gpu_is_asked_for_once_and_as_the_cluster_wants(option, own, expected):
    assert requested("probe", own, gpu_option=option) == expected


def test_a_dry_run_for_a_cluster_shows_shared_gpus(fresh):
    fresh.set_study(encoders=["gru", "bert"], regularizers=["none", "w", "j"])
    cluster = "slurm={models_per_gpu: 2, gpu_model: a100}"
    words = ["--config", cluster]
    jobs = fresh.plan("--profile", "slurm", *words)
    assert (jobs["share_gpu"], jobs["train"]) == (1, 6)
    assert re.search(r"share_gpu 2-models", fresh.output)
    assert "share_gpu" not in fresh.plan(*words)
