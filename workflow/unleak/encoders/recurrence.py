"""A bidirectional `nn.GRU`, run faster on the CPU with the same weights and values.

torch's own loop slices the packed input at every step, and the backward pass of each slice fills
a tensor the size of the whole input. Here one split does that, and both directions share a step.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout


def run_gru(gru: nn.GRU, inputs: Tensor, batch_sizes: Tensor) -> Tensor:
    """The last layer's states (tokens, 2 × hidden) for the data of a packed sequence."""
    mirror = _mirror(batch_sizes)
    for layer in range(gru.num_layers):
        if layer:
            inputs = dropout(inputs, gru.dropout, gru.training)
        both = torch.stack([inputs, inputs.index_select(0, mirror)])
        forwards, backwards = _run_layer(gru, layer, both, batch_sizes.tolist())
        inputs = torch.cat([forwards, backwards.index_select(0, mirror)], dim=1)
    return inputs


def packed_positions(batch_sizes: Tensor) -> tuple[Tensor, ...]:
    """Of each packed token: its time step, and its text's place from longest to shortest."""
    return (torch.arange(int(batch_sizes[0])) < batch_sizes[:, None]).nonzero(as_tuple=True)


def _mirror(batch_sizes: Tensor) -> Tensor:
    """The packed positions that read every text from its end to its start."""
    time, place = packed_positions(batch_sizes)
    starts = batch_sizes.cumsum(dim=0) - batch_sizes
    return starts[place.bincount()[place] - 1 - time] + place


def _run_layer(gru: nn.GRU, layer: int, inputs: Tensor, batch_sizes: list[int]) -> Tensor:
    """From inputs (direction, tokens, width) to states (direction, tokens, hidden)."""
    w_input, w_hidden, b_input, b_hidden = (
        torch.stack([getattr(gru, f"{name}_l{layer}{side}") for side in ("", "_reverse")])
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    )
    w_hidden, b_hidden = w_hidden.mT, b_hidden[:, None]
    parts = [2 * gru.hidden_size, gru.hidden_size]
    projected = torch.baddbmm(b_input[:, None], inputs, w_input.mT).split(parts, dim=2)
    state = inputs.new_zeros(2, batch_sizes[0], gru.hidden_size)
    states = []
    for x_gates, x_new in zip(*(x.split(batch_sizes, dim=1) for x in projected), strict=True):
        state = state[:, : x_new.shape[1]]
        h_gates, h_new = torch.baddbmm(b_hidden, state, w_hidden).split(parts, dim=2)
        reset, update = (x_gates + h_gates).sigmoid().chunk(2, dim=2)
        state = torch.lerp(torch.addcmul(x_new, reset, h_new).tanh(), state, update)
        states.append(state)
    return torch.cat(states, dim=1)
