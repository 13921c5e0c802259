"""The orthogonal method: its terms, where their gradients go, and what a run stores."""

import math

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence

import unleak
from unleak.encoders.base import EncoderInputs
from unleak.encoders.classifier import Classifier
from unleak.encoders.gaussian import Gaussian, GaussianEncoder
from unleak.encoders.mlp import Mlp
from unleak.errors import InputError
from unleak.regularizers.entropy import Entropy
from unleak.settings.registry import ENCODERS, REGULARIZERS
from unleak.settings.training import TrainingSettings
from unleak.store.audit_records import ProbeRecord
from unleak.store.embeddings import Embeddings
from unleak.training.corpus import Batch
from unleak.training.optimizer import Optimizer
from unleak.training.orthogonal import OrthogonalObjective


def settings(**changes):
    return REGULARIZERS.parse({"name": "orthogonal"} | changes)


def objective(**changes):
    torch.manual_seed(0)
    method = settings(**changes)
    trunk = Mlp(ENCODERS.parse("mlp"), EncoderInputs(0, shape=(108,)))
    encoder = GaussianEncoder(trunk, method)
    return OrthogonalObjective(Classifier(encoder, method.layers, 0, 2), method, 2, epoch_steps=10)


def terms_of(objective, step=1):
    label, attribute = torch.arange(32) % 2, torch.arange(32) // 16
    batch = Batch(torch.randn(32, 108), label, attribute, None, (attribute, label), np.arange(32))
    return objective.terms(batch, step)


def parts_of(objective):
    return {
        "trunk": objective.encoder.trunk,
        "target branch": objective.encoder.branch,
        "target discriminator": objective.model.head,
        "sensitive branch": objective.sensitive_branch,
        "sensitive discriminator": objective.penalty,
    }


@pytest.mark.parametrize(
    ("term", "reached"),
    [
        ("task_loss", {"trunk", "target branch", "target discriminator"}),
        ("sensitive_loss", {"sensitive branch", "sensitive discriminator"}),
        ("penalty", {"trunk", "target branch", "sensitive discriminator"}),
        ("target_prior_loss", {"trunk", "target branch"}),
        ("sensitive_prior_loss", {"trunk", "sensitive branch"}),
    ],
)
def test_each_term_reaches_all_of_its_own_parts_and_no_other(term, reached):
    built = objective()
    terms_of(built)[term].backward()
    for name, part in parts_of(built).items():
        moved = {p.grad is not None and bool(p.grad.any()) for p in part.parameters()}
        assert moved == {name in reached}


def test_it_has_the_published_number_of_parameters():
    # 24,715 with one logit for a binary label, where we have two.
    networks = objective().networks()
    assert sum(p.numel() for network in networks for p in network.parameters()) == 24_715 + 65


def test_the_entropy_term_is_zero_for_a_uniform_guess_and_log_m_for_a_certain_one():
    entropy = Entropy(settings(width=3), values=3)
    entropy.discriminator = torch.nn.Identity()
    assert entropy(torch.zeros(4, 3), None) == pytest.approx(0, abs=1e-6)
    assert entropy(1000 * torch.eye(3), None) == pytest.approx(math.log(3))


def test_a_gaussian_has_torchs_divergence_and_fresh_noise_in_each_row():
    torch.manual_seed(0)
    mean, std, prior = torch.tensor([1.0, -2]), torch.tensor([0.5, 3]), torch.tensor([0.0, 1])
    gaussian = Gaussian(mean.expand(20_000, 2), 2 * std.log().expand(20_000, 2))
    expected = kl_divergence(Normal(mean, std), Normal(prior, 1)).sum()
    torch.testing.assert_close(gaussian.divergence_from(prior), expected)
    torch.testing.assert_close(gaussian.sample().T.cov(), std.square().diag(), atol=0.05, rtol=0.03)


@pytest.mark.parametrize(("priors", "product"), [("orthogonal", 0), ("same", 1)])
def test_the_priors_means(priors, product):
    built = objective(width=5, priors=priors)
    assert built.target_prior @ built.sensitive_prior == product
    assert built.target_prior.norm() == built.sensitive_prior.norm() == 1


@pytest.mark.parametrize(
    ("changes", "step", "entropy_weight", "prior_weight"),
    [
        ({}, 10, 0.55, 0.037),
        ({}, 151, 0.55 * 1.66**0.5, 0.037 * 0.8**0.5),
        ({}, 601, 0.55 * 1.66**2, 0.037 * 0.8**2),
        ({"entropy": False}, 1, 0, 0.037),
        ({"priors": "none"}, 1, 0.55, 0),
    ],
)
def test_the_loss_follows_the_schedule_and_the_ablations(
    changes, step, entropy_weight, prior_weight
):
    built = objective(**changes)
    assert built.weights(step) == pytest.approx((entropy_weight, prior_weight))
    terms = terms_of(built, step)
    priors = terms["target_prior_loss"] + terms["sensitive_prior_loss"]
    penalties = entropy_weight * terms["penalty"] + prior_weight * priors
    torch.testing.assert_close(
        terms["loss"], terms["task_loss"] + terms["sensitive_loss"] + penalties
    )


def test_the_optimiser_is_adam_with_l2_and_the_discriminators_have_their_own_settings():
    ours, theirs = (objective(learning_rate=0.1, weight_decay=0.5) for _ in range(2))
    training = TrainingSettings(optimizer="adam", warmup_steps=0, max_gradient_norm=None)
    optimizer = Optimizer(ours.groups(), training)
    groups = [
        {"params": part.parameters()} | ({"lr": 0.1, "weight_decay": 0.5} if "disc" in name else {})
        for name, part in parts_of(theirs).items()
    ]
    adam = torch.optim.Adam(groups, lr=training.learning_rate, weight_decay=training.weight_decay)
    for step in (1, 2):
        torch.manual_seed(step)
        optimizer.descend(terms_of(ours)["loss"], step)
        torch.manual_seed(step)
        adam.zero_grad()
        terms_of(theirs)["loss"].backward()
        adam.step()
    for first, second in zip(ours.networks(), theirs.networks(), strict=True):
        torch.testing.assert_close(first.state_dict(), second.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.slow
def test_on_text_the_papers_probe_reads_the_sample_and_the_audit_the_mean(workshop):
    method = {"name": "orthogonal", "entropy": False, "prior_weight": 0.01}
    probes = {"max_steps": 200, "replication": {}}
    spec = (
        workshop.plan(method, {"steps": 200, "selection": "last"}, probes=probes).entries[0].probe
    )
    workshop.make(spec.model)
    # The attribute goes into the means at a size that the noise drowns.
    path = workshop.context.folder(spec.model) / "embeddings.parquet"
    stored = Embeddings.read(path)
    assert stored.vectors.shape == stored.sampled.shape == (len(stored.rows), 2)
    assert 0.1 < (stored.sampled - stored.vectors).std() < 1.5
    stored.vectors[:, 0] = 0.01 * (stored.rows["attribute"] == "north")
    stored.write(path)
    workshop.make(spec)
    probed = ProbeRecord.read(workshop.context.folder(spec) / "record.json")
    assert (probed.selected.leakage, probed.selected.verdict) == (1, "leaks")
    assert probed.selected.leakage_paper == probed.replication.sensitive_accuracy < 0.7
    assert probed.replication.target_accuracy > 0.9
    assert "stochastic" in probed.selected.notes[0]


def test_it_is_not_offered_as_a_penalty_for_another_loop():
    with pytest.raises(InputError, match="no penalty on its own"):
        unleak.regularizer("orthogonal")
