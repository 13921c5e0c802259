"""Choosing the device that torch computes on, and the precision that it computes with."""

import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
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

_OLDEST_IN_CUDA_13 = (7, 5)


def choose_device(name: str, claims: Path | None = None) -> torch.device:
    """Resolve the `device` setting. A GPU that is there or was asked for is never passed over.

    The processes that name one folder of `claims` spread over the machine's GPUs.
    """
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    device = torch.device("cuda")
    if claims and torch.cuda.device_count() > 1:
        # With its number, as any other thread's current GPU stays the first.
        device = torch.device("cuda", _claim_gpu(claims)[0])
        torch.cuda.set_device(device)
    if problem := _gpu_problem():
        raise InputError(
            f"This job is meant for a GPU, but torch {torch.__version__} on {platform.node()} "
            f"{problem}. Install {_fitting_build()}, or set device to cpu."
        )
    return device


@cache
def _claim_gpu(claims: Path) -> tuple[int, BaseFileLock]:
    """A GPU with the fewest jobs. The cache keeps its lock, and so the claim, until exit."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = range(torch.cuda.device_count())
    names = [visible.split(",")[gpu].strip() if visible else str(gpu) for gpu in gpus]
    for seat in count():
        for gpu, name in enumerate(names):
            lock = FileLock(claims / quote(f"{platform.node()}-{name}-{seat}.lock", safe=""))
            with suppress(Timeout):
                lock.acquire(timeout=0)
                return gpu, lock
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
            f"{torch.cuda.get_device_name()} (see docs/cluster.md)"
        )
    return "a CUDA build of torch that suits the GPU and its driver"


def send(tensor: Tensor, device: torch.device) -> Tensor:
    """From the host, without waiting for the work that a GPU has queued."""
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
    """By default cuDNN rounds float32 to TF32, with three digits. A caller's choice returns."""
    backends: Any = torch.backends
    operations = (
        *(backends.cudnn.rnn, backends.cudnn.conv, backends.cuda.matmul),
        *(backends.mkldnn.rnn, backends.mkldnn.conv, backends.mkldnn.matmul),
    )
    before = [operation.fp32_precision for operation in operations]
    try:
        # torch refuses to read this older switch while it disagrees with the newer ones.
        backends.cudnn.allow_tf32 = False
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield
    finally:
        backends.cudnn.allow_tf32 = before[:2] == ["tf32", "tf32"]
        for operation, precision in zip(operations, before, strict=True):
            operation.fp32_precision = precision
