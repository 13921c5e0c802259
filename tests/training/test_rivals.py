"""The rivals of the paper's methods, and the settings that came with `wmmd`."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from unleak.compute.tensors import read_tensors
from unleak.erasers.linear import fit_inlp, fit_leace
from unleak.probes.quick import quick_leakage
from unleak.probes.samples import Sample
from unleak.probes.whitening import Whitening
from unleak.regularizers.club import club_bound
from unleak.settings.registry import REGULARIZERS
from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord
from unleak.store.parquet import read_frame
from unleak.training import job

GRU = {"name": "gru", "token_width": 8, "hidden_width": 8, "layers": 1}


def made(workshop, *arguments, **study):
    spec = workshop.plan(*arguments, **study).entries[0].probe.model
    workshop.make(spec)
    folder = workshop.context.folder(spec)
    return spec, folder, ModelRecord.read(folder / "record.json")


def linear_leakage(folder):
    stored = Embeddings.read(folder / "embeddings.parquet")
    s = stored.rows["attribute"].factorize()[0]
    parts = (stored.rows["split"] == split for split in ("aux", "test"))
    return quick_leakage(*(Sample(stored.vectors[part], s[part]) for part in parts))


def objective_of(workshop, method, **study):
    spec = workshop.plan(method, **study).entries[0].probe.model
    workshop.make(spec.tokens)
    corpus = job.read_corpus(spec, workshop.context, torch.device("cpu"))
    model = job.model_for(spec, workshop.context, corpus).eval()
    return spec, model, corpus


@pytest.mark.parametrize(("agreement", "expected"), [(0.8, 0.41589), (0.6, 0.12164)])
def test_club_has_its_reference_value(agreement, expected):
    z, s = torch.arange(10) // 5, torch.tensor([0, 0, 0, 0, 1, 0, 1, 1, 1, 1])
    q = torch.tensor([[agreement, 1 - agreement], [1 - agreement, agreement]])[z]
    assert club_bound(q.log(), s).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("counts", [(700, 700, 600), (1990, 10)])
def test_leace_gives_all_values_one_mean_and_leaves_no_residue(counts):
    torch.manual_seed(0)
    s = torch.repeat_interleave(torch.tensor(counts))
    z = (torch.randn(2000, 6) + torch.eye(6)[s]).double() * torch.logspace(-5, 3, 6)
    z -= z.mean(dim=0)
    erased = z @ fit_leace(z, s, REGULARIZERS.parse("leace"))
    for value in range(len(counts)):
        assert (erased[s == value].mean(dim=0) / z.std(dim=0)).abs().max() < 1e-8
    assert Whitening.fit(erased.float().numpy()).dropped == len(counts) - 1


@pytest.mark.parametrize(
    ("values", "rounds", "shift", "rank"),
    [(2, 1, 3, 5), (3, 1, 3, 4), (7, 50, 9, 1), (2, 50, 0, 6)],
)
def test_inlp_removes_what_classifiers_read_but_never_all(values, rounds, shift, rank):
    torch.manual_seed(0)
    s = torch.arange(8400) % values
    noise = torch.randn(8400 // values, 6).repeat_interleave(values, dim=0)
    z = (noise + shift * torch.eye(7)[s, :6]).double()
    settings = REGULARIZERS.parse({"name": "inlp", "rounds": rounds})
    projection = fit_inlp(z - z.mean(dim=0), s, settings)
    torch.testing.assert_close(projection @ projection, projection)
    assert projection.trace().item() == pytest.approx(rank)


@pytest.mark.parametrize("eraser", ["leace", "inlp"])
def test_an_eraser_uses_the_stored_none_model_and_removes_its_linear_leak(workshop, eraser):
    none, source, _ = made(workshop, "none")
    before = {path: path.stat().st_mtime_ns for path in source.rglob("*")}
    spec, folder, record = made(workshop, {"name": eraser, "head_steps": 50})
    assert spec.inputs == (none, none.tokens)
    assert before == {path: path.stat().st_mtime_ns for path in source.rglob("*")}
    assert record.outcome.accuracy > 0.9
    assert linear_leakage(folder) < 0.58 < 0.65 < linear_leakage(source)

    weights = read_tensors(folder / "weights.safetensors")
    mean, projection = (weights[f"encoder.{name}"].numpy() for name in ("mean", "eraser"))
    raw, erased = (Embeddings.read(f / "embeddings.parquet") for f in (source, folder))
    np.testing.assert_allclose(mean + (raw.vectors - mean) @ projection, erased.vectors, atol=1e-6)
    np.testing.assert_allclose(mean, raw.vectors[raw.rows["split"] == "train"].mean(0), atol=1e-5)


def test_an_eraser_of_a_diverged_model_has_diverged(workshop):
    training = {"learning_rate": 1e30, "max_gradient_norm": None}
    assert made(workshop, "leace", training)[2].outcome.status == "diverged"


def test_reversal_sends_the_adversary_down_its_loss_and_the_encoder_up(workshop):
    spec, model, corpus = objective_of(workshop, "reversal", weights=3)
    objective, batch = job.build_objective(spec, model, corpus), corpus.batch(np.arange(64))
    z = model.encoder(batch.inputs)
    task = cross_entropy(model.head(z), batch.label)
    adversary = cross_entropy(objective.penalty.classifier(z), batch.attribute)
    for part, wanted in ((model, task - 3 * adversary), (objective.penalty, adversary)):
        parameters = list(part.parameters())
        torch.testing.assert_close(
            torch.autograd.grad(objective.terms(batch, 1)["loss"], parameters),
            torch.autograd.grad(wanted, parameters, retain_graph=True),
        )


def test_reweighting_makes_label_and_attribute_independent(workshop):
    spec, model, corpus = objective_of(workshop, "reweight")
    corpus.attribute[::3] = corpus.label[::3]
    rows = corpus.split("train")
    cells = np.histogram2d(corpus.label[rows], corpus.attribute[rows], 2)[0]
    weighted = cells * job.build_objective(spec, model, corpus).cell_weights[:, :2].numpy()
    assert (np.linalg.matrix_rank(cells, 0.01), np.linalg.matrix_rank(weighted, 0.01)) == (2, 1)
    np.testing.assert_allclose(weighted.sum(axis=1), cells.sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize("method", ["club", "reversal", "reweight"])
def test_a_rival_learns_the_label(workshop, method):
    record = made(workshop, method, weights=0.1)[2]
    assert record.outcome.accuracy > 0.9
    assert record.inner_split == ("aux" if method == "club" else None)


def test_wmmd_hides_what_none_shows_at_the_same_width(workshop):
    study = {
        "training": {"steps": 150},
        "encoders": GRU | {"width": 14, "pooling": "mean"},
        "weights": 3,
    }
    (_, plain, _), (_, folder, record) = (made(workshop, m, **study) for m in ("none", "wmmd"))
    assert (record.width, record.outcome.step) == (14, 150)
    assert record.outcome.accuracy > 0.95
    assert linear_leakage(folder) < 0.6 < 0.7 < linear_leakage(plain)

    history = read_frame(folder / "history.parquet")
    weight = 3 * np.minimum(1, history["step"] / 75) ** 3
    total = history["task_loss"] + weight * history["penalty"]
    np.testing.assert_allclose(history["loss"], total, atol=1e-5)
    np.testing.assert_allclose(history["learning_rate"][75:], 0.01 * np.arange(75, 0, -1) / 75)


def test_an_entry_can_change_the_encoder(workshop):
    entries = ["none", {"name": "wide", "kind": "none", "encoder": {"width": None}}, "leace"]
    narrow, wide, erased = (
        entry.probe.model for entry in workshop.plan(entries, encoders=GRU | {"width": 4}).entries
    )
    assert wide.id == workshop.plan().entries[0].probe.model.id != narrow.id == erased.base.id
