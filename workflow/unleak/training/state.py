"""The state of a run: nested lists and dictionaries of tensors and plain values, never pickled."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from unleak.compute.tensors import Tensors, read_tensors, write_tensors
from unleak.store.files import write_text

State = dict[str, Any]

_TENSOR = "unleak.tensor"
"""In the JSON file, the key of a tensor's name in the safetensors file."""


class Stateful(Protocol):
    def state_dict(self) -> State: ...

    def load_state_dict(self, state: State, /) -> object: ...


def gather(parts: Mapping[str, Stateful]) -> State:
    return {name: part.state_dict() for name, part in parts.items()}


def restore(parts: Mapping[str, Stateful], state: State) -> None:
    for name, part in parts.items():
        part.load_state_dict(state[name])


class RandomState:
    """torch's generators. A run may go on with another kind of device than it began on."""

    def __init__(self, device: torch.device) -> None:
        self.on_gpu = device.type == "cuda"

    def state_dict(self) -> State:
        cuda = torch.cuda.get_rng_state() if self.on_gpu else None
        return {"cpu": torch.get_rng_state(), "cuda": cuda}

    def load_state_dict(self, state: State) -> None:
        torch.set_rng_state(state["cpu"])
        # Setting it, even to what it is, reseeds the dropout inside a user's cuDNN RNN.
        saved = state["cuda"]
        if self.on_gpu and saved is not None and not saved.equal(torch.cuda.get_rng_state()):
            torch.cuda.set_rng_state(saved)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """What the block draws leaves the numbers after it as they would have been."""
        before = self.state_dict()
        try:
            yield
        finally:
            self.load_state_dict(before)


def write_state(values_path: Path, tensors_path: Path, state: State) -> None:
    tensors: Tensors = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        name = str(len(tensors))
        # A copy, since safetensors refuses tensors that share memory, as tied weights do.
        tensors[name] = tensor.detach().to("cpu", copy=True).contiguous()
        return {_TENSOR: name}

    write_text(values_path, json.dumps(state, default=set_aside))
    write_tensors(tensors_path, tensors)


def read_state(values_path: Path, tensors_path: Path) -> State:
    tensors = read_tensors(tensors_path)
    state: State = json.loads(
        values_path.read_bytes(),
        object_hook=lambda value: tensors[value[_TENSOR]] if _TENSOR in value else value,
    )
    return state
