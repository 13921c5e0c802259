"""A step on another device than the CPU, where the host must never wait for a value."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from unleak.training import job
from unleak.training.loop import Loop
from unleak.training.sampler import Batches

METHODS = ["none", "w", "j", "fr", "mmd", "wmmd", "reweight", "reversal", "adv", "mi", "club"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def loop_on(device, workshop, method, **study):
    spec = workshop.plan(method, **study).entries[0].probe.model
    for needed in spec.inputs:
        workshop.make(needed)
    corpus = job.read_corpus(spec, workshop.site, torch.device(device))
    torch.manual_seed(0)
    model = job.model_for(spec, workshop.site, corpus).to(device)
    batches = Batches(corpus, "train", spec.training, [0, 0])
    return Loop(job.build_objective(spec, model, corpus), batches, spec.training)


@pytest.fixture(scope="module")
def workshop(workshop_in, tmp_path_factory):
    return workshop_in(tmp_path_factory.mktemp("store"))


@pytest.fixture(params=["gru", "transformer"])
def encoder(request):
    if request.param == "gru":
        return {"name": "gru", "hidden_width": 8, "dropout": 0}
    return {"name": request.getfixturevalue("tiny_bert"), "dropout": 0}


@pytest.mark.parametrize("method", METHODS)
def test_a_penalty_reads_no_value_back(workshop, method):
    """The meta device has shapes and no values, so whatever would wait for a GPU raises there."""
    loop = loop_on("cpu", workshop, method)
    batch, penalty = next(loop.batches), loop.objective.penalty.to("meta")
    z = torch.empty(64, 16, device="meta", requires_grad=True)
    batch = replace(batch, attribute=batch.attribute.to("meta"), label=batch.label.to("meta"))
    batch.penalised(penalty, z).add(z.sum()).backward()
    assert z.grad.is_meta


@needs_gpu
@pytest.mark.parametrize("method", METHODS)
def test_a_step_on_a_gpu_never_waits(workshop, encoder, method):
    loop = loop_on("cuda", workshop, method, encoders=encoder)
    loop.take_step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        loop.take_step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(np.isfinite(row["loss"]) for row in loop.state_dict()["history"])


@needs_gpu
@pytest.mark.parametrize("method", ["sd", "wmmd"])
def test_a_gpu_gives_the_cpus_loss_and_keeps_the_penalty_in_float32(workshop, encoder, method):
    losses = []
    for device in ("cpu", "cuda"):
        loop = loop_on(device, workshop, method, encoders=encoder)
        objective, batch = loop.objective, next(loop.batches)
        assert objective.terms(batch, 60)["penalty"].dtype == torch.float32
        objective.model.eval()
        losses.append(objective.terms(batch, 60)["task_loss"].item())
    assert losses[1] == pytest.approx(losses[0], abs=1e-3)
