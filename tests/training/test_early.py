import numpy as np
import torch

from unleak.encoders.gru import Gru
from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord
from unleak.training.corpus import Corpus
from unleak.training.job import model_for


def train(workshop, rows=1200, **training):
    spec = workshop.plan("w", {"steps": 12} | training).entries[0].probe.model
    workshop.make(spec, count=rows)
    folder = workshop.context.folder(spec)
    return spec, folder, ModelRecord.read(folder / "record.json").outcome


def test_early_embeddings_are_validation_rows_from_before_the_first_update_on(workshop):
    spec, folder, outcome = train(workshop, rows=9000, snapshot_rows=100, selected_rows=100)
    assert [(snapshot.step, snapshot.file) for snapshot in outcome.early] == [
        (0, "early/step-0.parquet"),
        (10, "early/step-10.parquet"),
    ]
    assert len(outcome.snapshots) == 6
    first, later = (Embeddings.read(folder / snapshot.file) for snapshot in outcome.early)
    assert first.rows["split"].tolist() == ["validation"] * 1000
    assert first.rows.equals(later.rows)
    assert not np.allclose(first.vectors, later.vectors)

    corpus = Corpus.read(workshop.context.folder(spec.tokens), torch.device("cpu"))
    torch.manual_seed(spec.seed)
    untrained = model_for(spec, workshop.context, corpus)
    expected = corpus.embedded(untrained, corpus.sample("validation", 1000))
    np.testing.assert_array_equal(first.vectors, expected.vectors)


def test_they_leave_training_alone_even_if_the_encoder_draws_random_numbers(workshop, monkeypatch):
    forward = Gru.forward
    monkeypatch.setattr(Gru, "forward", lambda gru, tokens: forward(gru, tokens) + torch.rand(()))
    _, without, outcome = train(workshop, early_steps=[])
    assert outcome.early == ()
    _, folder, outcome = train(workshop, early_steps=[3, 0, 3])
    assert [snapshot.step for snapshot in outcome.early] == [0, 3]
    for file in ("history.parquet", "weights.safetensors"):
        assert (folder / file).read_bytes() == (without / file).read_bytes()
