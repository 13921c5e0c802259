"""A layer of a bidirectional `nn.GRU`, trained faster on the CPU with the same gradients.

torch's own loop slices the packed input at every step, and the backward pass of each slice fills a
tensor the size of the whole input. Here both directions share a step, and the backward pass is
written out, so that all but three operations of a step are done once for all tokens.
"""

import warnings
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def run_layer(gru: nn.GRU, layer: int, inputs: Tensor, batch_sizes: Tensor) -> Tensor:
    """That layer's states (tokens, 2 × hidden) for the data of a packed sequence."""
    forwards, backwards = (
        [getattr(gru, f"{name}_l{layer}{side}") for name in _WEIGHTS] for side in ("", "_reverse")
    )
    is_learning = torch.is_grad_enabled()
    if inputs.is_cpu and is_learning:
        both = map(torch.stack, zip(forwards, backwards, strict=True))
        states: Tensor = _Layer.apply(inputs, *both, _mirror(batch_sizes), batch_sizes.tolist())  # type: ignore[no-untyped-call]
        return states
    start = inputs.new_zeros(2, int(batch_sizes[0]), gru.hidden_size)
    options: Any = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": True}
    with warnings.catch_warnings():
        # cuDNN copies one layer's weights into a buffer of their own, which costs little.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        weights = forwards + backwards
        return torch.gru(inputs, batch_sizes, start, weights, train=is_learning, **options)[0]


def packed_positions(batch_sizes: Tensor) -> tuple[Tensor, ...]:
    """Of each packed token: its time step, and its text's place from longest to shortest."""
    return (torch.arange(int(batch_sizes[0])) < batch_sizes[:, None]).nonzero(as_tuple=True)


def _mirror(batch_sizes: Tensor) -> Tensor:
    """The packed positions that read every text from its end to its start. Its own inverse."""
    time, place = packed_positions(batch_sizes)
    starts = batch_sizes.cumsum(dim=0) - batch_sizes
    return starts[place.bincount()[place] - 1 - time] + place


def _by_direction(forwards: Tensor, backwards: Tensor, mirror: Tensor) -> Tensor:
    return torch.stack([forwards, backwards.index_select(0, mirror)])


class _Layer(torch.autograd.Function):
    """h = (1 − update) · new + update · previous. Inside, tensors are (direction, tokens, ·)."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        inputs, w_input, w_hidden, b_input, b_hidden, mirror, sizes = arguments
        width = w_hidden.shape[2]
        x = _by_direction(inputs, inputs, mirror)
        # Each step turns its part of this into the reset gate, the update gate and the new state.
        gates = torch.baddbmm(b_input[:, None], x, w_input.mT)
        states, previous, recalled = x.new_empty(3, 2, len(inputs), width)
        parts = gates[..., : 2 * width], *gates.chunk(3, dim=2), states, previous, recalled
        state, bias, weight = x.new_zeros(2, sizes[0], width), b_hidden[:, None], w_hidden.mT
        for both, reset, update, new, after, before, memory in _steps(parts, sizes):
            before.copy_(state[:, : before.shape[1]])
            h_both, h_new = torch.baddbmm(bias, before, weight).split(2 * width, dim=2)
            both.add_(h_both).sigmoid_()
            new.addcmul_(reset, memory.copy_(h_new)).tanh_()
            state = torch.lerp(new, before, update, out=after)
        ctx.save_for_backward(x, w_input, w_hidden, gates, previous, recalled, mirror)
        ctx.sizes = sizes
        return torch.cat([states[0], states[1].index_select(0, mirror)], dim=1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, w_input, w_hidden, gates, previous, recalled, mirror = ctx.saved_tensors
        reset, update, new = gates.chunk(3, dim=2)
        d_states = _by_direction(*gradient.chunk(2, dim=1), mirror)  # type: ignore[call-arg]
        # The slopes of h, which each step multiplies by the gradient at h.
        to_new = torch.ops.aten.tanh_backward(1 - update, new)
        d_hidden = torch.empty_like(gates)
        d_reset, d_update, d_recalled = d_hidden.chunk(3, dim=2)
        torch.ops.aten.sigmoid_backward(to_new * recalled, reset, grad_input=d_reset)
        torch.ops.aten.sigmoid_backward(previous - new, update, grad_input=d_update)
        torch.mul(to_new, reset, out=d_recalled)
        carried = x.new_zeros(2, 0, new.shape[2])
        parts = d_states, d_states[:, :, None], d_hidden, d_hidden.unflatten(2, (3, -1)), update
        for d_state, for_each_gate, d_gates, by_gate, kept in _steps(parts, ctx.sizes)[::-1]:
            d_state[:, : carried.shape[1]] += carried
            by_gate *= for_each_gate
            carried = (d_state * kept).baddbmm_(d_gates, w_hidden)
        d_w_hidden, d_b_hidden = d_hidden.mT @ previous, d_hidden.sum(dim=1)
        # On the input's side, the new state is not multiplied by the reset gate.
        torch.mul(d_states, to_new, out=d_recalled)
        d_forwards, d_backwards = d_hidden @ w_input
        d_inputs = d_forwards + d_backwards.index_select(0, mirror)
        return d_inputs, d_hidden.mT @ x, d_w_hidden, d_hidden.sum(dim=1), d_b_hidden, None, None


def _steps(tensors: tuple[Tensor, ...], sizes: list[int]) -> list[tuple[Tensor, ...]]:
    return list(zip(*(tensor.split_with_sizes(sizes, dim=1) for tensor in tensors), strict=True))
