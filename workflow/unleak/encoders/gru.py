"""The bidirectional GRU of Colombo et al. 2022, appendix D.1."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from unleak.encoders.base import Encoder, EncoderInputs, Tokens
from unleak.encoders.recurrence import packed_positions, run_gru
from unleak.study.settings.encoders import GruSettings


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
            dropout=settings.dropout if settings.layers > 1 else 0.0,
            bidirectional=True,
        )

    def forward(self, tokens: Tokens) -> Tensor:
        ids = pack_padded_sequence(
            tokens.ids, tokens.lengths, batch_first=True, enforce_sorted=False
        )
        inputs = self.dropout(self.word_pieces(ids.data))
        if inputs.is_cpu and torch.is_grad_enabled():
            packed = ids._replace(data=run_gru(self.gru, inputs, ids.batch_sizes))
        else:
            packed, _ = self.gru(ids._replace(data=inputs))
        return self._pool(packed, tokens.lengths)

    def _pool(self, packed: PackedSequence, lengths: Tensor) -> Tensor:
        """Pool in the packed layout, which has no padding to leave out."""
        assert packed.sorted_indices is not None
        states, lengths = packed.data, lengths.to(packed.data.device)
        time, place = (index.to(states.device) for index in packed_positions(packed.batch_sizes))
        text = packed.sorted_indices[place]
        if self.pooling == "mean":
            weighted = states / lengths[text, None]
        else:
            # Each direction has read the whole text at its far end.
            at_end = torch.stack([time == lengths[text] - 1, time == 0], dim=1)
            weighted = states * at_end.repeat_interleave(self.gru.hidden_size, dim=1)
        return states.new_zeros(len(lengths), self.width).index_add(0, text, weighted)
