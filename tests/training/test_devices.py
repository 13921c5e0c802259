"""A step on another device than the CPU, where the host must never wait for a value."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from unleak.training import job
from unleak.training.loop import Loop
from unleak.training.sampler import Batches
from unleak.training.state import RandomState

METHODS = ["none", "w", "j", "fr", "mmd", "wmmd", "reweight", "reversal", "adv", "mi", "club"]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.seen.add(operation)
        return operation(*args, **kwargs or {})


def loop_on(device, workshop, method, **study):
    spec = workshop.plan(method, **study).entries[0].probe.model
    for needed in spec.inputs:
        workshop.make(needed)
    corpus = job.read_corpus(spec, workshop.context, torch.device(device))
    torch.manual_seed(0)
    model = job.model_for(spec, workshop.context, corpus).to(device)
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
    with Operations() as operations:
        batch.penalised(penalty, z).add(z.sum()).backward()
    assert z.grad.is_meta
    # The meta device passes this one, whose CUDA kernel indexes on the host.
    assert torch.ops.aten.nanmedian.default not in operations.seen


def test_an_unused_gpu_generator_is_not_set_again(monkeypatch):
    """That would reseed the dropout inside a cuDNN RNN of the user's own."""
    state, setter = torch.tensor([0]), Mock()
    monkeypatch.setattr(torch.cuda, "get_rng_state", state.clone)
    monkeypatch.setattr(torch.cuda, "set_rng_state", setter)
    with RandomState(torch.device("cuda")).kept():
        pass
    setter.assert_not_called()
    with RandomState(torch.device("cuda")).kept():
        state += 1
    assert setter.call_args.args[0].item() == 0


def test_training_and_encoding_never_use_tf32(workshop, tiny_bert):
    seen = set()

    def note(module, *_):
        seen.add(
            (torch.backends.cudnn.rnn.fp32_precision, torch.backends.cudnn.conv.fp32_precision)
        )

    frozen = {"name": tiny_bert, "frozen": True}
    spec = workshop.plan(training={"steps": 6}, encoders=frozen).entries[0].probe.model
    with torch.nn.modules.module.register_module_forward_hook(note):
        workshop.make(spec)
    assert seen == {("ieee", "ieee")}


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
