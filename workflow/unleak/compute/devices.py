"""Choosing the device that torch computes on, and the precision that it computes with."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import quote

import torch
from filelock import BaseFileLock, FileLock, Timeout
from torch import Tensor, nn
from torch.amp.autocast_mode import is_autocast_available

from unleak.errors import InputError
from unleak.store.locks import holder

_OLDEST_IN_CUDA_13 = (7, 5)
_SECONDS_BETWEEN_TRIES = 0.5


def choose_device(name: str, claims: Path | None = None, seats: int | None = None) -> torch.device:
    """Resolve the `device` setting. A GPU that is there or was asked for is never passed over.

    The processes that name one folder of `claims` spread over the machine's GPUs. One that is
    given `seats` waits until it has one of the first so many on some GPU.
    """
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    device = torch.device("cuda")
    if claims and torch.cuda.device_count() > (0 if seats else 1):
        # With its number, as any other thread's current GPU stays the first.
        device = torch.device("cuda", _claim_gpu(claims, seats)[0])
        torch.cuda.set_device(device)
    if claims:
        # In a job of our own. torch refuses to read this switch while `true_float32` disagrees.
        torch.backends.cudnn.allow_tf32 = False
    if problem := _gpu_problem():
        raise InputError(
            f"This job is meant for a GPU, but torch {torch.__version__} on {platform.node()} "
            f"{problem}. Install {_fitting_build()}, or set device to cpu."
        )
    return device


@cache
def _claim_gpu(claims: Path, seats: int | None) -> tuple[int, BaseFileLock]:
    """A GPU with the fewest jobs. The cache keeps its lock, and so the claim, until exit."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = range(torch.cuda.device_count())
    names = [visible.split(",")[gpu].strip() if visible else str(gpu) for gpu in gpus]
    for attempt in count():
        # The first seat is taken last, as it is the only one for a large model.
        for seat in reversed(range(seats)) if seats else count():
            for gpu, name in enumerate(names):
                path = claims / quote(f"{platform.node()}-{name}-{seat}.lock", safe="")
                with suppress(Timeout):
                    (lock := FileLock(path)).acquire(timeout=0)
                    return gpu, lock
        if attempt == 0:
            print(f"Waiting for a turn on a GPU. One is held by {holder(path)}.", flush=True)
        time.sleep(_SECONDS_BETWEEN_TRIES)
    raise AssertionError


def _gpu_problem() -> str | None:
    if not torch.cuda.is_available():
        return "finds no GPU"
    try:
        # A build without kernels for this card, or a card in use, shows only when it computes.
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return f"cannot use its GPU ({str(error).splitlines()[0]})"
    return None


def _fitting_build() -> str:
    if torch.cuda.is_initialized() and torch.cuda.get_device_capability() < _OLDEST_IN_CUDA_13:
        return (
            f"torch's CUDA 12.6 build, as the others have no kernels for a "
            f"{torch.cuda.get_device_name()} (see docs/guides/cluster.md)"
        )
    return "a CUDA build of torch that suits the GPU and its driver"


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor from the host, without waiting for the work that a GPU has queued."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def mixed_precision(module: nn.Module, inputs: Tensor) -> AbstractContextManager[object]:
    """bfloat16 while `module` trains on a GPU that has it. Stored embeddings stay exact."""
    if module.training and inputs.is_cuda and torch.cuda.is_bf16_supported(False):
        return torch.autocast("cuda", torch.bfloat16)
    return nullcontext()


def full_precision(device: torch.device) -> AbstractContextManager[object]:
    """Undoes a caller's autocast."""
    kind = device.type
    return torch.autocast(kind, enabled=False) if is_autocast_available(kind) else nullcontext()


@contextmanager
def true_float32() -> Iterator[None]:
    """Keep cuDNN from rounding float32 to TF32, which has three digits.

    A caller's choice returns.
    """
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    operations = (
        cudnn.rnn,
        cudnn.conv,
        backends.cuda.matmul,
        mkldnn.rnn,
        mkldnn.conv,
        mkldnn.matmul,
    )
    with ExitStack() as stack:
        # From the top down, as a switch that has once been set no longer follows the one above it.
        for switch in (backends, cudnn, *operations):
            if (before := switch.fp32_precision) != "ieee":
                stack.callback(setattr, switch, "fp32_precision", before)
                switch.fp32_precision = "ieee"
        yield


@contextmanager
def float32_by_default() -> Iterator[None]:
    """Make float32 the default type for the layers and tensors that are made in the block.

    A caller's default type returns.
    """
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(before)
