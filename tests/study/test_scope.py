"""Entries that differ by task, sweeps, and splits that follow the seed."""

import pytest

from unleak.errors import InputError

MIXED = {
    "tasks": ["adult", "german", "person-era"],
    "encoders": [
        {"name": "gru", "tasks": "person-era"},
        {
            "name": "mlp",
            "training": {"steps": 50, "batch_size": 32},
            "tasks": {"adult": None, "german": {"layers": [8], "training": {"steps": 20}}},
        },
    ],
    "regularizers": ["orthogonal", {"name": "w", "tasks": {"adult": {"weights": [7]}}}],
}


def summary(grid):
    return [(e.task, e.encoder, e.regularizer, e.probe.model.weight) for e in grid.entries]


def test_an_entry_runs_on_its_own_tasks_with_their_settings(grid_of):
    grid = grid_of(MIXED)
    assert summary(grid) == [
        ("adult", "mlp", "orthogonal", 1),
        ("adult", "mlp", "w", 7),
        ("german", "mlp", "orthogonal", 1),
        ("person-era", "gru", "orthogonal", 1),
    ]
    adult, _, german, text = (entry.probe for entry in grid.entries)
    assert (adult.model.encoder.layers, adult.model.training.steps) == ((64,), 50)
    assert (german.model.encoder.layers, german.model.training.steps) == ((8,), 20)
    assert german.model.training.batch_size == 32
    assert (adult.probes.width, text.probes.width) == ((64, 64), None)


def test_narrowing_keeps_a_tasks_settings_and_weights_spare_a_method_without_one(grid_of):
    narrowed = grid_of(MIXED, tasks=["adult"], weights=[2, 3])
    assert [weight for *_, weight in summary(narrowed)] == [1, 2, 3]
    assert narrowed.entries[0].probe.id == grid_of(MIXED).entries[0].probe.id


def test_each_seed_gives_german_another_split_and_adult_the_same(grid_of):
    entries = grid_of(MIXED, seeds=[0, 1], regularizers=["orthogonal"]).entries
    splits = [entry.probe.model.tokens.data.task.splits.seed for entry in entries]
    assert splits == [0, 0, 0, 1, 0, 0]


def test_a_sweep_has_a_model_for_each_pair_and_shares_those_it_can(grid_of):
    sweep = {"entropy_weight": [0.1, 0.55], "width": [2, 4]}
    swept = {"name": "map", "kind": "orthogonal", "sweeps": [sweep]}
    plain, *points = grid_of({"regularizers": ["orthogonal", swept]}).entries
    assert [entry.probe.id == plain.probe.id for entry in points] == [False, False, True, False]
    assert points[1].regularizer == "map (entropy_weight 0.1, width 4)"
    assert points[1].probe.model.regularizer.width == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tasks": "adult"}, 'encoder "gru" cannot read the table data of "adult". Use mlp there'),
        ({"encoders": "resnet"}, "cannot read the text data .* Use gru or transformer"),
        ({"encoders": {"name": "gru", "tasks": "person"}}, 'Did you mean "person-era"'),
        (MIXED | {"encoders": MIXED["encoders"][:1]}, 'no encoder runs on "adult"'),
        (
            {"encoders": {"name": "gru", "tasks": {"person-era": {"layer": 1}}}},
            'tasks.person-era: unknown setting "layer"',
        ),
        ({"regularizers": {"name": "orthogonal", "weights": 1}}, "has no λ"),
        (
            {"regularizers": {"name": "sd", "sweeps": [{"epsilon": [-1], "scaling": [0.5]}]}},
            "sweeps: epsilon: should be greater than 0",
        ),
        ({"tasks": {"name": "adult", "splits": {"test": 0.5}}}, "has test rows of its own"),
        ({"training": {"patience": 2, "selection": "last"}}, "Remove one of the two"),
    ],
)
def test_a_wrong_entry_is_explained(grid_of, settings, message):
    with pytest.raises(InputError, match=message):
        grid_of(settings)
