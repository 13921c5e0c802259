"""Large matrix products, by the faster of torch's two libraries for this processor.

torch multiplies with MKL, which leaves AVX-512 unused on AMD's processors. There oneDNN is about
twice as fast, in the same float32. It takes milliseconds to prepare each new shape of product.

A long loop should fill one output in place. Small results that are kept between oneDNN's products
can split the freed memory, so that each further product takes new memory.
"""

from functools import cache, partial
from itertools import repeat

import torch
from torch import Tensor, nn

_LEAST_MULTIPLICATIONS, _LEAST_SIDE = 2_000_000, 16
"""A smaller product gains less than the call costs."""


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


def for_inference(model: nn.Module) -> None:
    """Make its linear layers multiply by `linear`. It can learn no more after that."""
    for layer in model.requires_grad_(False).modules():
        if type(layer) is nn.Linear:
            layer.forward = partial(linear, weight=layer.weight, bias=layer.bias)  # type: ignore[method-assign]


def _is_for_onednn(x: Tensor, weight: Tensor) -> bool:
    outputs, inputs = weight.shape
    return (
        x.numel() * outputs >= _LEAST_MULTIPLICATIONS
        and min(inputs, outputs, x.numel() // inputs) >= _LEAST_SIDE
        and x.is_cpu
        and x.dtype == torch.float32
        and prefers_onednn()
    )
