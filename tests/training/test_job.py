import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord
from unleak.store.parquet import read_frame
from unleak.training import job
from unleak.training.corpus import Corpus
from unleak.training.optimizer import Optimizer

METHODS = ["none", "adv", "mi", "w", "j", "fr", "mmd", "sd"]
INNER_TERMS = {
    "adv": {"head_loss", "adversary_loss"},
    "mi": {"head_loss", "adversary_loss", "ratio_loss"},
}
SHORT = {"steps": 10}


def train(workshop, *arguments, shape=None, **study):
    spec = workshop.plan(*arguments, **study).entries[0].probe.model
    workshop.make(spec, **(shape or {}))
    folder = workshop.context.folder(spec)
    return spec, folder, ModelRecord.read(folder / "record.json")


def assert_weights_give_the_embeddings(workshop, spec, folder):
    corpus = Corpus.read(workshop.context.folder(spec.tokens), torch.device("cpu"))
    model = job.model_for(spec, workshop.context, corpus)
    model.load_state_dict(load_file(folder / "weights.safetensors"), strict=False)
    stored = Embeddings.read(folder / "embeddings.parquet")
    rows = np.searchsorted(corpus.rows["row"], stored.rows["row"])
    np.testing.assert_allclose(corpus.embedded(model, rows).vectors, stored.vectors, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_three_labels_beside_three_attribute_values(workshop, method):
    _, folder, record = train(workshop, method, weights=0.01, shape={"labels": 3, "values": 3})
    assert record.outcome.status == "ok"
    assert record.outcome.accuracy > 0.9
    history = read_frame(folder / "history.parquet")
    terms = {"loss", "task_loss", "penalty", "gradient_norm"} | INNER_TERMS.get(method, set())
    assert set(history) == {"step", "learning_rate"} | terms
    assert history["step"].tolist() == list(range(1, 61))
    total = history["task_loss"] + 0.01 * history["penalty"]
    np.testing.assert_allclose(history["loss"], total, atol=1e-6)
    assert record.inner_split == ("aux" if method in INNER_TERMS else None)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS[1:])
def test_a_weight_lowers_the_penalty_on_validation_rows(workshop, method):
    def mean_value(weight):
        folder = train(workshop, method, weights=weight)[1]
        return read_frame(folder / "evaluations.parquet")["regularizer_value"].mean()

    assert mean_value(3) < mean_value(0)


def test_the_learning_rate_warms_up(workshop):
    history = read_frame(train(workshop, training=SHORT)[1] / "history.parquet")
    expected = [0.002, 0.004, 0.006, 0.008, *[0.01] * 6]
    np.testing.assert_allclose(history["learning_rate"], expected)


def test_a_model_has_five_even_snapshots_and_the_selected_one(workshop):
    caps = {"snapshot_rows": 100, "selected_rows": 150, "evaluations": 12}
    spec, folder, record = train(workshop, "w", training=caps)
    *even, selected = record.outcome.snapshots
    assert [snapshot.step for snapshot in even] == [12, 24, 36, 48, 60]
    assert (selected.file, selected.step) == ("embeddings.parquet", record.outcome.step)
    assert all(snapshot.regularizer_value > 0 for snapshot in record.outcome.snapshots)
    for snapshot in even:
        assert set(Embeddings.read(folder / snapshot.file).rows["split"].value_counts()) == {100}

    stored = Embeddings.read(folder / selected.file)
    sizes = stored.rows["split"].value_counts()
    assert sizes["train"] == 150
    assert sizes["test"] == sum(c.rows for c in record.tokens.data.cells if c.split == "test") > 150
    right = (
        np.array(record.tokens.data.labels)[stored.scores.argmax(axis=1)] == stored.rows["label"]
    )
    assert record.outcome.accuracy == right[stored.rows["split"] == "test"].mean()
    assert selected.step < 60
    assert_weights_give_the_embeddings(workshop, spec, folder)


def test_none_keeps_its_most_accurate_step(workshop):
    _, folder, record = train(workshop, training={"accuracy_margin": 0.9, "steps": 20})
    accuracies = read_frame(folder / "evaluations.parquet")["validation_accuracy"]
    assert record.outcome.validation_accuracy == accuracies.max() > accuracies.min()


def test_the_nested_loop_keeps_aux_rows_from_the_encoder(workshop, monkeypatch):
    """Algorithm 2: ψ and the head learn on aux rows, and the encoder alone on training rows."""
    events, models = [], []
    batch, descend, build = Corpus.batch, Optimizer.descend, job.model_for

    def spy_on_batch(corpus, rows):
        if models[0].training:
            events.append(set(corpus.rows["split"].iloc[rows]))
        return batch(corpus, rows)

    def spy_on_descend(optimizer, loss, step):
        before = models[0].trained_weights()
        norm = descend(optimizer, loss, step)
        after = models[0].trained_weights()
        moved = {name.split(".")[0] for name in before if not before[name].equal(after[name])}
        events.append(moved or {"adversary"})
        return norm

    monkeypatch.setattr(job, "model_for", lambda *a: models.append(build(*a)) or models[0])
    monkeypatch.setattr(Corpus, "batch", spy_on_batch)
    monkeypatch.setattr(Optimizer, "descend", spy_on_descend)
    train(workshop, {"name": "adv", "inner_steps": 2}, training=SHORT)
    one_step = [{"aux"}, {"head"}, {"adversary"}] * 2 + [{"train"}, {"encoder"}]
    assert events == one_step * 10


def test_without_aux_rows_the_inner_loop_uses_training_rows_and_says_so(workshop):
    task = {"name": "person-era", "splits": {"aux": 0}}
    assert train(workshop, "adv", tasks=task, training=SHORT)[2].inner_split == "train"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["mi", "sd"])
def test_the_seed_alone_decides_the_numbers(workshop_in, tmp_path, method):
    folders = [
        train(workshop_in(tmp_path / name), method, seeds=seed, training=SHORT)[1]
        for name, seed in [("first", 1), ("again", 1), ("other", 2)]
    ]
    for file in ("weights.safetensors", "history.parquet", "embeddings.parquet"):
        first, again, other = ((folder / file).read_bytes() for folder in folders)
        assert first == again != other


@pytest.mark.parametrize("method", METHODS)
def test_a_run_that_blows_up_is_a_result_with_its_step(workshop, method):
    _, folder, record = train(workshop, method, training={"learning_rate": 1e30})
    history = read_frame(folder / "history.parquet")
    assert (record.outcome.status, record.outcome.step) == ("diverged", len(history))
    assert not np.isfinite(history.iloc[-1]).all()
    assert np.isfinite(history.iloc[:-1]).all(axis=None)
    assert (record.outcome.accuracy, record.outcome.snapshots) == (None, ())


def test_a_late_nan_leaves_nothing_to_select(workshop, monkeypatch):
    descend = Optimizer.descend
    monkeypatch.setattr(
        Optimizer,
        "descend",
        lambda self, loss, step: descend(self, loss * (np.nan if step == 50 else 1), step),
    )
    _, folder, record = train(workshop, "w")
    assert (record.outcome.status, record.outcome.step) == ("diverged", 50)
    left = {path.name for path in folder.iterdir()}
    # `run_store_job`, which this test goes around, removes the first two.
    left -= {"checkpoint", "progress.json"}
    assert left == {"record.json", "history.parquet", "evaluations.parquet", "tensorboard"}


def test_a_model_that_learns_nothing_is_collapsed(workshop):
    record = train(workshop, training={"learning_rate": 1e-9, **SHORT})[2]
    assert record.outcome.status == "collapsed"


def test_skipped_penalties_reach_the_record(workshop):
    regularizer = {"name": "w", "within_label": True}
    training = {"batch_size": 4, "min_rows_per_value": 2}
    _, folder, record = train(workshop, regularizer, training=training)
    zeros = (read_frame(folder / "history.parquet")["penalty"] == 0).sum()
    assert 0 < record.skipped_penalties == zeros < 60


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [False, True])
def test_a_pretrained_encoder_learns(workshop, tiny_bert, frozen):
    encoder = {"name": tiny_bert, "frozen": frozen}
    training = {"steps": 30, "learning_rate": 3e-3 if frozen else 5e-4, "evaluations": 5}
    spec, folder, record = train(workshop, "mmd", weights=0.1, encoders=encoder, training=training)
    assert record.outcome.accuracy > 0.9
    assert any("body" in name for name in load_file(folder / "weights.safetensors")) != frozen
    assert len(record.versions[tiny_bert]) == 40
    assert_weights_give_the_embeddings(workshop, spec, folder)


def test_the_gru_can_use_a_pretrained_tokenizer(workshop, tiny_bert):
    encoder = {"name": "gru", "tokenizer": tiny_bert, "hidden_width": 8, "token_width": 8}
    record = train(workshop, encoders=encoder)[2]
    assert record.tokens.vocabulary_size == 30_522
    assert record.outcome.accuracy > 0.9
    assert not list(workshop.context.results.glob("store/pretrained/**/*.safetensors"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_and_is_probed_on_cuda(workshop_in, tmp_path, method):
    workshop = workshop_in(tmp_path, "cuda")
    record = train(workshop, method, weights=0.01)[2]
    workshop.make(workshop.plan(method, weights=0.01).entries[0].probe)
    assert record.device != "cpu"
    assert record.outcome.accuracy > 0.9


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_an_error_not_a_slow_run(workshop_in, tmp_path):
    with pytest.raises(ValueError, match="finds no GPU"):
        train(workshop_in(tmp_path, "cuda"))
