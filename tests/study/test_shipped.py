from collections import Counter

import pytest

from unleak.study.grid import Grid
from unleak.study.loading import BUILT_IN
from unleak.study.specs import STAGES


def jobs(grid):
    return {spec.folder: spec for entry in grid.entries for spec in entry.probe.lineage()}


@pytest.mark.parametrize("study", sorted(path.stem for path in BUILT_IN.glob("*.yaml")))
def test_a_study_plans_without_data_and_its_frozen_specs_come_back(grid_of, study):
    grid = grid_of(study=study, seeds=0, weights=1)
    assert Grid.model_validate_json(grid.model_dump_json()).fingerprint == grid.fingerprint
    for folder, spec in jobs(grid).items():
        assert STAGES[spec.rule].model_validate_json(spec.model_dump_json()).folder == folder


@pytest.mark.parametrize(
    ("config", "models"),
    [
        ({"study": "paper"}, 288),
        ({"study": "paper", "seeds": [0, 1, 2]}, 864),
        ({"study": "paper-open"}, 288),
        ({"study": "paper-cpu"}, 144),
        ({"study": "pan15"}, 22),
        ({"study": "orthogonal"}, 280),
    ],
)
def test_a_study_has_its_number_of_models(grid_of, config, models):
    assert Counter(spec.rule for spec in jobs(grid_of(**config)).values())["train"] == models


def test_the_paper_has_the_settings_of_its_appendix(grid_of):
    for entry in grid_of(study="paper").entries:
        model, training = entry.probe.model, entry.probe.model.training
        expected = {"gru": (30_000, 1e-4, 1000), "bert": (10_000, 1e-5, 1000)}[entry.encoder]
        assert (training.steps, training.learning_rate, training.warmup_steps) == expected
        assert model.tokens.pretrained.repository.model == "google-bert/bert-base-uncased"


def test_paper_open_shares_the_dial_models_and_needs_nothing_supplied(grid_of):
    paper, free = (jobs(grid_of(study=study)) for study in ("paper", "paper-open"))
    assert sum(spec.rule == "train" and folder in paper for folder, spec in free.items()) == 144
    assert not any(spec.source.supplied for spec in free.values() if spec.rule == "download")


def test_the_repeated_seeds_share_their_first_with_the_grid(grid_of):
    first = jobs(grid_of(study="paper-cpu-seeds", seeds=0))
    assert first.keys() <= jobs(grid_of(study="paper-cpu")).keys()
