"""The bidirectional GRU of Colombo et al. 2022, appendix D.1."""

import torch
from torch import Tensor, nn

from unleak.compute.devices import send
from unleak.encoders.base import Encoder, EncoderInputs, Tokens
from unleak.encoders.recurrence import packed_positions, run_layer
from unleak.settings.encoders import GruSettings


class Gru(Encoder):
    def __init__(self, settings: GruSettings, inputs: EncoderInputs) -> None:
        super().__init__()
        self.width = 2 * settings.hidden_width
        self.pooling = settings.pooling
        self.word_pieces = nn.Embedding(inputs.vocabulary_size, settings.token_width)
        # At torch's default of 1, a word piece needs many updates to outgrow its random start.
        nn.init.normal_(self.word_pieces.weight, std=0.1)
        self.dropout = nn.Dropout(settings.dropout)
        self.gru = nn.GRU(
            settings.token_width,
            settings.hidden_width,
            num_layers=settings.layers,
            bidirectional=True,
        )

    def forward(self, tokens: Tokens) -> Tensor:
        """Embed texts, in float32 on a GPU too: autocast would use float16, which underflows."""
        # Packed by hand, as pack_padded_sequence waits for a GPU.
        lengths, order = tokens.lengths.sort(descending=True)
        batch_sizes = (lengths > torch.arange(int(lengths[0]))[:, None]).sum(dim=1)
        time, place = packed_positions(batch_sizes)
        time, text, length = send(
            torch.stack([time, order[place], lengths[place]]), tokens.ids.device
        )
        states: Tensor = self.word_pieces(tokens.ids[text, time])
        # One at a time, as cuDNN's dropout between layers has a state that no checkpoint can hold.
        for layer in range(self.gru.num_layers):
            states = run_layer(self.gru, layer, self.dropout(states), batch_sizes)
        pooled = states.new_zeros(len(lengths), self.width)
        if self.pooling == "mean":
            return pooled.index_add(0, text, states) / send(tokens.lengths, states.device)[:, None]
        # Each direction has read the whole text at its far end.
        at_end = torch.stack([time == length - 1, time == 0], dim=1)
        return pooled.index_add(
            0, text, (states.unflatten(1, (2, -1)) * at_end[..., None]).flatten(1)
        )
