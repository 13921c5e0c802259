import re
import subprocess
import sys
from collections import Counter

import pytest

from unleak.errors import InputError

EIGHT = ["none", "adv", "mi", "w", "j", "fr", "mmd", "sd"]


def models(grid):
    return [entry.probe.model for entry in grid.entries]


@pytest.mark.parametrize(("study", "weights"), [("demo", 1), ("demo-sweep", 2)])
def test_the_demo_runs_our_methods_and_all_eight_methods(grid_of, study, weights):
    counts = Counter(entry.regularizer for entry in grid_of(study=study).entries)
    for name in ("none-16", "wmmd", "guided", "balanced-64", "balanced-16", "balanced-2"):
        assert counts.pop(name) == 1
    assert list(counts) == EIGHT
    assert counts.pop("none") == 1
    assert set(counts.values()) == {weights}


def test_sotu_has_both_tasks_five_weights_and_three_seeds(grid_of):
    grid = grid_of(study="sotu")
    assert {entry.task for entry in grid.entries} == {"person-era", "era-party"}
    assert {model.weight for model in models(grid)} == {0, 0.001, 0.01, 0.1, 1, 10}
    assert len({model.id for model in models(grid)}) == 2 * (1 + 7 * 5) * 3


def test_the_configuration_narrows_or_replaces_an_axis(grid_of):
    study = {
        "regularizers": ["none", {"name": "sharp", "kind": "sd", "epsilon": 0.01, "weights": [3]}]
    }
    sharp, mmd = models(grid_of(study, regularizers=["sharp", "mmd"], tasks="era-party"))
    assert (sharp.regularizer.epsilon, sharp.weight, mmd.weight) == (0.01, 3, 1)
    assert sharp.tokens.data.task.attribute == "party"
    weights = [model.weight for model in models(grid_of(study, weights=["0.5", "2"]))]
    assert weights == [0, 0.5, 2]


def test_words_from_the_command_line_are_coerced(grid_of):
    grid = grid_of(weights=["1", "1.0", 1], seeds=0, mirror="null", tasks="null", results=2026)
    assert grid.fingerprint == grid_of().fingerprint


def test_training_settings_pile_up_from_defaults_to_the_encoders_own(grid_of):
    encoders = ["gru", "bert", {"name": "google/tiny", "frozen": "true", "training": {"steps": 7}}]
    study = {"encoders": encoders, "training": {"warmup_steps": 2}}
    training = [model.training for model in models(grid_of(study))]
    assert [(t.steps, t.learning_rate, t.warmup_steps) for t in training] == [
        (30_000, 1e-4, 2),
        (10_000, 1e-5, 2),
        (7, 1e-3, 2),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seedz": [0]}, 'unknown setting "seedz". Did you mean "seeds"?'),
        (
            {"training": {"lerning_rate": 1}},
            'training: unknown setting "lerning_rate". Did you mean "learning_rate"?',
        ),
        (
            {"regularizers": ["w", "mdd"]},
            'regularizers[1]: unknown regularizer "mdd". Did you mean "mmd"?',
        ),
        ({"regularizers": [{"name": "sd", "weight": [1]}]}, 'Did you mean "weights"?'),
        ({"regularizers": [{"nmae": "sd"}]}, 'unknown setting "nmae". Did you mean "name"?'),
        ({"regularizers": [{"name": "ours", "knd": "sd"}]}, "A name of your own needs a kind."),
        (
            {"regularizers": [{"name": "mmd", "kernel": "gausian"}]},
            'regularizers[0].kernel: unknown value "gausian". Did you mean "gaussian"?',
        ),
        ({"regularizers": [{"name": "mi", "alpha": 1}]}, "alpha: should be greater than 1, not 1."),
        ({"regularizers": [{"name": "sd", "scaling": 0}]}, "scaling: should be greater than 0"),
        ({"regularizers": [{"name": "none", "weights": [1]}]}, '"none" has no λ'),
        ({"regularizers": ["w", "w"]}, '"w" is listed 2 times'),
        ({"regularizers": []}, "regularizers: should have at least one item."),
        ({"tasks": ["person-age"]}, 'Did you mean "person-era"?'),
        ({"tasks": [{"name": "sotu", "label": "era"}]}, 'are both "era"'),
        (
            {"tasks": [{"name": "sotu", "splits": {"test": 0.7}}]},
            "tasks[0].splits: aux, validation and test must add up to less than 1.",
        ),
        ({"tasks": [{"name": "dial", "sha256": "abc"}]}, "should be 64 hexadecimal digits"),
        ({"tasks": [{"name": "moji", "sha256": "a" * 64}]}, "should hold `file: checksum`"),
        ({"tasks": [{"name": "moji", "sha256": {"dev": "a" * 64}}]}, 'unknown file "dev"'),
        ({"tasks": [{"name": "dial", "url": "/data"}]}, "Put local files in a mirror."),
        ({"tasks": [{"name": "bios", "splits": {"test": 0.1}}]}, "Remove test from splits"),
        ({"encoders": ["transformer"]}, "encoders[0].model: is required."),
        ({"encoders": ["../some/folder"]}, "it has no config.json"),
        ({"encoders": ["too/many/parts"]}, "is not a Hugging Face name"),
        ({"encoders": [{"name": "bert", "frozen": True, "top_layers": []}]}, "top_layers is empty"),
        (
            {"encoders": [{"name": "gru", "training": {"step": 9}}]},
            'encoders[0].training: unknown setting "step". Did you mean "steps"?',
        ),
        ({"weights": [-1]}, "weights[0]: should be greater than or equal to 0, not -1."),
        ({"weights": [float("nan")]}, "weights[0]: should be a finite number"),
        ({"seeds": [0.5]}, "seeds[0]: should be a valid integer"),
        ({"training": {"steps": 3}}, "training.steps: should be greater than or equal to 5"),
        (
            {"training": {"learning_rate": True}},
            "training.learning_rate: should be a number, not true.",
        ),
        ({"training": {"steps": 500}}, "training.warmup_steps is 1000"),
        (
            {"training": {"batch_size": 10}},
            "training.batch_size is 10, but two attribute values need 16",
        ),
        ({"training": {"min_rows_per_value": 1}}, "min_rows_per_value: should be greater"),
        ({"training": {"snapshot_rows": 3}}, "snapshot_rows: should be greater"),
        ({"encoders": [{"name": "bert", "max_length": 2}]}, "max_length: should be greater"),
        ({"training": 5}, "training: should hold `key: value` settings"),
        ({"probes": {"dropout": 1}}, "probes.dropout: should be less than 1"),
        ({"name": "store"}, "cannot name a study's folder"),
        ({"name": "../up"}, "cannot name a study's folder"),
        ("seeds: [0]\nseeds: [1]\n", '"seeds" is set twice'),
        ("tasks: [person-era\n", "is not valid YAML"),
        ("", "should hold settings"),
    ],
)
def test_a_wrong_study_names_the_file_the_key_and_the_way_out(grid_of, settings, message):
    with pytest.raises(InputError, match=rf"(?s)mine\.yaml.*{re.escape(message)}"):
        grid_of(settings)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"seed": 0}, 'unknown setting "seed". Did you mean "seeds"?'),
        ({"study": "demmo"}, 'unknown study "demmo". Did you mean "demo"?'),
        ({"study": "absent.yaml"}, "there is no file absent.yaml"),
        ({"device": "cdua"}, 'device: unknown value "cdua". Did you mean "cuda"?'),
        ({"regularizers": ["sharpe"]}, 'Did you mean "sharp"?'),
        ({"mirror": "absent"}, "mirror: absent is not a folder"),
        ({"results": "a{b}"}, "results: Snakemake reads braces"),
    ],
)
def test_a_wrong_configuration_names_the_key_and_the_way_out(grid_of, config, message):
    with pytest.raises(InputError, match=rf"^config\.yaml or --config: .*{re.escape(message)}"):
        grid_of({"regularizers": [{"name": "sharp", "kind": "sd"}]}, **config)


def test_planning_imports_no_heavy_library():
    check = "import sys, unleak.pipeline.plan; print({'torch', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
