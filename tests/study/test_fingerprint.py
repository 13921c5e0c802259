from typing import Annotated

import pytest

from unleak.settings.base import AddedLater
from unleak.settings.fingerprint import Fingerprinted
from unleak.study.specs import STAGES

MODEL_ON = {"train", "probe"}
TOKENS_ON = {"tokenize", *MODEL_ON}


def folders(grid):
    return {spec.rule: spec.id for spec in grid.entries[0].probe.lineage()}


def test_stored_results_keep_their_folders(grid_of):
    """If this fails, users would retrain: mark a new setting with `AddedLater`."""
    assert folders(grid_of()) == {
        "download": "sotu_addresses.jsonl_944d6c76c133",
        "prepare": "person-era_df2305bfe821",
        "tokenize": "person-era_wordpiece_88a604e588ef",
        "train": "person-era_gru_w-1_seed0_bae7c6e5e053",
        "probe": "person-era_gru_w-1_seed0_bae7c6e5e053/probes_3018964cfda7",
    }
    bert = folders(grid_of({"encoders": ["bert"], "regularizers": ["mi"]}))
    assert bert["train"] == "person-era_bert-base-uncased_mi-1_seed0_bddd79e7554b"


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        ({"probes": {"patience": 3}}, {"probe"}),
        ({"training": {"learning_rate": 0.5}}, MODEL_ON),
        ({"weights": [1.0000001]}, MODEL_ON),
        ({"seeds": [1]}, MODEL_ON),
        ({"regularizers": [{"name": "w", "within_label": True}]}, MODEL_ON),
        ({"encoders": [{"name": "gru", "layers": 1}]}, MODEL_ON),
        ({"encoders": [{"name": "gru", "vocabulary_size": 500}]}, TOKENS_ON),
        ({"tasks": [{"name": "person-era", "splits": {"seed": 1}}]}, {"prepare", *TOKENS_ON}),
        ({"name": "other", "max_accuracy_loss": 0.2}, set()),
        ({"regularizers": [{"name": "Wasserstein", "kind": "w", "weights": [1, 5]}]}, set()),
        ({"tasks": [{"name": "mine", "kind": "sotu"}]}, set()),
        ({"training": {"learning_rate": "1e-4", "max_gradient_norm": 1}}, set()),
        ({"encoders": [{"name": "gru", "training": {"steps": 30_000}}]}, set()),
    ],
)
def test_a_setting_moves_only_the_artefacts_that_depend_on_it(grid_of, change, moved):
    before, after = folders(grid_of()), folders(grid_of(change))
    assert {rule for rule in before if before[rule] != after[rule]} == moved


def test_the_site_is_no_part_of_a_fingerprint(grid_of, tmp_path):
    elsewhere = grid_of(results="elsewhere", device="cuda", mirror=str(tmp_path))
    assert elsewhere.fingerprint == grid_of().fingerprint


def test_none_ignores_settings_that_it_does_not_use(grid_of):
    none = {"regularizers": ["none"]}
    changed = none | {"weights": [7], "training": {"accuracy_margin": 0.3}}
    assert folders(grid_of(changed)) == folders(grid_of(none))


def test_a_pretrained_models_revision_counts(grid_of):
    main, pinned = (
        folders(grid_of({"encoders": [{"name": "bert", "revision": revision}]}))
        for revision in ("main", "abc123")
    )
    assert {rule for rule in main if main[rule] != pinned[rule]} == {"fetch_model", *TOKENS_ON}


@pytest.mark.parametrize("encoder", ["gru", "bert", {"name": "bert", "frozen": True}])
def test_a_frozen_spec_comes_back_as_the_same_artefact(grid_of, encoder):
    grid = grid_of({"encoders": [encoder], "regularizers": ["none", "mi", "mmd", "sd"]})
    for spec in (spec for entry in grid.entries for spec in entry.probe.lineage()):
        assert STAGES[spec.rule].model_validate_json(spec.model_dump_json()).folder == spec.folder


def test_a_later_setting_counts_only_where_it_changes_the_behaviour():
    class Released(Fingerprinted):
        steps: int = 5

    class Later(Released):
        ramp: Annotated[int, AddedLater(old=0)] = 100

    assert Later(ramp=0).fingerprint == Released().fingerprint
    assert Later().fingerprint != Released().fingerprint
