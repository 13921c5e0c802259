"""The model: an encoder, and a head that predicts the label from its embedding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from unleak.encoders.base import Encoder
from unleak.networks import mlp
from unleak.storage.embeddings import Embeddings
from unleak.training.corpus import Corpus, Indices

_INFERENCE_ROWS = 256


class Classifier(nn.Module):
    def __init__(
        self, encoder: Encoder, head_layers: Sequence[int], dropout: float, labels: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Dropout(dropout), mlp([encoder.width, *head_layers, labels], dropout)
        )

    def trained_weights(self) -> dict[str, Tensor]:
        """A copy of all but the frozen parameters, which the pretrained model holds already."""
        frozen = {
            name
            for name, parameter in self.named_parameters(remove_duplicate=False)
            if not parameter.requires_grad
        }
        state = self.state_dict()
        return {name: state[name].to("cpu", copy=True) for name in state if name not in frozen}

    @torch.no_grad()
    def embed(self, corpus: Corpus, rows: Indices) -> Embeddings:
        self.eval()
        # Texts of like length waste little on padding, which changes no embedding.
        order = np.argsort(corpus.lengths[rows], kind="stable")
        vectors, scores = [], []
        for start in range(0, len(rows), _INFERENCE_ROWS):
            z = self.encoder(corpus.batch(rows[order[start : start + _INFERENCE_ROWS]]).tokens)
            vectors.append(z.cpu().numpy())
            scores.append(self.head(z).cpu().numpy())
        back = np.argsort(order)
        return Embeddings(
            np.concatenate(vectors)[back], np.concatenate(scores)[back], corpus.rows.iloc[rows]
        )
