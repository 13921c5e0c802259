"""A layer of a bidirectional `nn.GRU`, faster on the CPU with the same values and gradients.

torch's own loop slices the packed input at every step, and the backward pass of each slice fills a
tensor the size of the whole input. Here both directions share a step, and the backward pass is
written out. A step works on so few numbers that the cost of a call decides, so it uses numpy.
"""

import warnings
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from unleak.compute.products import in_few_shapes, linear

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")

Array = NDArray[np.floating]
Places = NDArray[np.int64]


def run_layer(gru: nn.GRU, layer: int, inputs: Tensor, batch_sizes: Tensor) -> Tensor:
    """Give one layer's states (tokens, 2 × hidden) for the data of a packed sequence."""
    sides = ("", "_reverse")
    weights = [getattr(gru, f"{name}_l{layer}{side}") for side in sides for name in _WEIGHTS]
    return (_by_hand if inputs.is_cpu else _by_torch)(inputs, batch_sizes, weights)


def _by_hand(inputs: Tensor, batch_sizes: Tensor, weights: list[Tensor]) -> Tensor:
    both = map(torch.stack, zip(weights[:4], weights[4:], strict=True))
    states: Tensor = _Layer.apply(inputs, *both, _Order(batch_sizes))  # type: ignore[no-untyped-call]
    return states


def _by_torch(inputs: Tensor, batch_sizes: Tensor, weights: list[Tensor]) -> Tensor:
    start = inputs.new_zeros(2, int(batch_sizes[0]), weights[1].shape[1])
    options: Any = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "bidirectional": True}
    with warnings.catch_warnings():
        # cuDNN copies one layer's weights into a buffer of their own, which costs little.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        is_learning = torch.is_grad_enabled()
        return torch.gru(inputs, batch_sizes, start, weights, train=is_learning, **options)[0]


def packed_positions(batch_sizes: Tensor) -> tuple[Tensor, ...]:
    """Give each packed token's time step, and its text's place from longest to shortest."""
    return (torch.arange(int(batch_sizes[0])) < batch_sizes[:, None]).nonzero(as_tuple=True)


class _Order:
    """Where each step's numbers lie: in the packed order, with the second direction mirrored."""

    def __init__(self, batch_sizes: Tensor) -> None:
        time, place = (positions.numpy() for positions in packed_positions(batch_sizes))
        sizes = batch_sizes.tolist()
        starts = list(accumulate(sizes, initial=0))
        self.texts, self.tokens = sizes[0], starts[-1]
        # States have a row of zeros for each text ahead of the first step's.
        before = [0, *(self.texts + start for start in starts[:-2])]
        self.previous: Places = np.take(before, time) + place
        self.steps = [
            (slice(start, end), slice(first, first + end - start))
            for (start, end), first in zip(pairwise(starts), before, strict=True)
        ]
        """Each step's tokens, and the states that it starts from."""
        mirror = np.take(starts, np.bincount(place)[place] - 1 - time) + place
        self.swap: Places = np.column_stack([2 * np.arange(self.tokens), 2 * mirror + 1]).ravel()
        """The permutation of (token, direction) from this order to the packed one, and back."""

    def swapped(self, x: Array) -> Array:
        return x.reshape(len(self.swap), -1).take(self.swap, axis=0).reshape(x.shape)


class _Layer(torch.autograd.Function):
    """h = (1 − update) · new + update · previous. Gates are (gate, token, direction, width)."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        inputs, w_input, w_hidden, b_input, b_hidden, order = arguments
        tokens, width = order.tokens, w_hidden.shape[2]
        x = in_few_shapes(inputs)
        bias = b_input.clone()
        bias[:, : 2 * width] += b_hidden[:, : 2 * width]
        read = linear(x, w_input.flatten(0, 1), bias.flatten()).numpy().reshape(-1, width)
        places = 3 * order.swap + np.arange(3)[:, None]
        gates = read.take(places, axis=0).reshape(3, tokens, 2, width)
        weight = w_hidden.detach().numpy().reshape(2, 3, width, width).swapaxes(0, 1)
        states, recalled = _recur(gates, weight, b_hidden.detach().numpy()[:, 2 * width :], order)
        ctx.save_for_backward(x, w_input)
        ctx.kept = gates, states, recalled, weight, order
        return torch.from_numpy(order.swapped(states[order.texts :])).flatten(1)

    @staticmethod
    @once_differentiable
    @np.errstate(all="ignore")
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, w_input), (gates, states, recalled, weight, order) = ctx.saved_tensors, ctx.kept
        tokens, width = order.tokens, weight.shape[3]
        d_states = order.swapped(gradient.numpy()).reshape(tokens, 2, width)
        d_gates = _recur_back(d_states, gates, states, recalled, weight, order)
        previous = states.take(order.previous, axis=0).swapaxes(0, 1)
        # The hidden side has its gates in the order: new, reset, update.
        d_w_hidden = np.roll(d_gates[:3].transpose(0, 2, 3, 1) @ previous, -1, axis=0)
        d_biases = np.ones(tokens, d_gates.dtype) @ d_gates.reshape(4, tokens, -1)
        d_biases = d_biases.reshape(4, 2, width)
        # The padding takes any finite numbers: `x` is 0 there.
        places = np.zeros((2 * len(x), 3), np.int64)
        places[: 2 * tokens] = order.swap[:, None] + 2 * tokens * np.arange(3)
        packed = d_gates[1:].reshape(-1, width).take(places, axis=0)
        d_read = torch.from_numpy(packed).view(len(x), -1)
        d_inputs = linear(d_read, w_input.flatten(0, 1).T)[:tokens]
        d_w_input = linear(x.T, d_read.T).T.reshape(w_input.shape)
        by_gate = d_w_hidden, d_biases[1:], d_biases[[1, 2, 0]]
        others = (torch.from_numpy(each).transpose(0, 1).flatten(1, 2) for each in by_gate)
        return d_inputs, d_w_input, *others, None


@np.errstate(all="ignore")  # The training loop looks for a divergence itself.
def _recur(gates: Array, weight: Array, bias: Array, order: _Order) -> tuple[Array, Array]:
    """The states, and what the reset gate let through. `gates` turn from inputs into values."""
    reset, update, new = gates
    states = np.empty((order.texts + order.tokens, *new.shape[1:]), new.dtype)
    states[: order.texts] = 0
    after, recalled = states[order.texts :], np.empty_like(new)
    weight, bias = np.ascontiguousarray(weight.mT), np.tile(bias, (order.texts, 1, 1))
    scratch = np.empty((3, *bias.shape), new.dtype)
    for rows, before in order.steps:
        previous, both, fresh, state = states[before], gates[:2, rows], new[rows], after[rows]
        hidden, memory = scratch[:, : len(state)], recalled[rows]
        np.matmul(previous.swapaxes(0, 1), weight, hidden.swapaxes(1, 2))
        both += hidden[:2]
        # numpy has no sigmoid, which is (1 + tanh(x / 2)) / 2.
        both *= 0.5
        np.tanh(both, both)
        both += 1
        both *= 0.5
        np.add(hidden[2], bias[: len(state)], memory)
        memory *= reset[rows]
        fresh += memory
        np.tanh(fresh, fresh)
        np.subtract(previous, fresh, state)
        state *= update[rows]
        state += fresh
    return states, recalled


def _recur_back(
    d_states: Array, gates: Array, states: Array, recalled: Array, weight: Array, order: _Order
) -> Array:
    """The gradients before each gate's function: new (hidden side), reset, update, new (input)."""
    (reset, update, new), after = gates, states[order.texts :]
    d_gates = np.empty((4, *new.shape), new.dtype)
    weight = np.roll(weight, 1, axis=0)
    scratch = np.empty((3, order.texts, *new.shape[1:]), new.dtype)
    carried = scratch[0, :0]
    for rows, before in reversed(order.steps):
        d_state, fresh, own = d_states[rows], new[rows], d_gates[:, rows]
        d_recalled, d_reset, d_update, d_new = own[0], own[1], own[2], own[3]
        d_state[: len(carried)] += carried
        carried = d_state * update[rows]
        d_state -= carried
        np.multiply(fresh, fresh, d_new)
        np.subtract(1, d_new, d_new)
        d_new *= d_state
        # (1 − update) · (previous − new) is previous − h.
        np.subtract(states[before], after[rows], d_update)
        d_update *= carried
        np.multiply(d_new, reset[rows], d_recalled)
        np.subtract(d_new, d_recalled, d_reset)
        d_reset *= recalled[rows]
        through = scratch[:, : len(d_state)]
        np.matmul(own[:3].swapaxes(1, 2), weight, through.swapaxes(1, 2))
        for gate in range(3):
            carried += through[gate]
    return d_gates
