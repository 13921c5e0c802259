"""Large matrix products, by the faster of torch's two libraries for this processor.

torch multiplies with MKL, which leaves AVX-512 unused on AMD's processors. There oneDNN is about
twice as fast, in the same float32. It takes milliseconds to prepare each new shape of product.

A long loop should fill one output in place. Small results that are kept between oneDNN's products
can split the freed memory, so that each further product takes new memory.
"""

from functools import cache, partial
from itertools import repeat
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

_LEAST_MULTIPLICATIONS, _LEAST_SIDE = 2_000_000, 16
"""A smaller product gains less than the call costs."""
_PADDED_TO = 128


@cache
def prefers_onednn() -> bool:
    """Whether oneDNN is faster.

    The processor's kind decides and no timing, so that a seed repeats.
    """
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`nn.functional.linear` where no gradient is needed. A 3-D `weight` is a batch of layers."""
    if weight.ndim == 3:
        if _is_for_onednn(x[0], weight[0]):
            return torch.stack(list(map(linear, x, weight, repeat(None) if bias is None else bias)))
        return x @ weight.mT if bias is None else torch.baddbmm(bias[:, None], x, weight.mT)
    if not _is_for_onednn(x, weight):
        return nn.functional.linear(x, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return product


def multiply_faster(model: nn.Module) -> None:
    """Make a model's linear layers multiply by `linear`, forwards and backwards."""
    for layer in model.modules():
        if type(layer) is nn.Linear:
            layer.forward = partial(_through, layer)  # type: ignore[method-assign]


def _through(layer: nn.Linear, x: Tensor) -> Tensor:
    if not _is_for_onednn(x, layer.weight):
        return nn.functional.linear(x, layer.weight, layer.bias)
    rows = in_few_shapes(x.flatten(0, -2))
    product: Tensor = _Linear.apply(rows, layer.weight, layer.bias)  # type: ignore[no-untyped-call]
    return torch.unflatten(product[: x.shape[:-1].numel()], 0, x.shape[:-1])


def in_few_shapes(rows: Tensor) -> Tensor:
    """Add rows of zeros, so that products with them have few shapes to prepare."""
    return nn.functional.pad(rows, (0, 0, 0, -len(rows) % _PADDED_TO))


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return linear(x, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        of_bias = gradient.sum(dim=0) if ctx.needs_input_grad[2] else None
        return linear(gradient, weight.T), linear(gradient.T, x.T), of_bias


def _is_for_onednn(x: Tensor, weight: Tensor) -> bool:
    outputs, inputs = weight.shape
    return (
        x.numel() * outputs >= _LEAST_MULTIPLICATIONS
        and min(inputs, outputs, x.numel() // inputs) >= _LEAST_SIDE
        and x.is_cpu
        and x.dtype == torch.float32
        and prefers_onednn()
    )
