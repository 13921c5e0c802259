"""What an embedding keeps of its input. One that keeps nothing hides any attribute."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from unleak.auditing.kept import Account
from unleak.encoders.base import Tokens
from unleak.encoders.inputs import Indices
from unleak.store.audit_records import Kept
from unleak.store.embeddings import Embeddings, Matrix
from unleak.store.model_records import Outcome
from unleak.store.paths import EMBEDDINGS
from unleak.training.corpus import Corpus

_ROWS, _PIECES = 4000, 512


class Content:
    """A row's input as numbers with a mean of 0 and a mean variance of 1.

    Of a text, they say which of the commonest word pieces it has.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        sample = corpus.inputs.take(corpus.sample("train", _ROWS))
        if isinstance(sample, Tokens):
            counts = torch.bincount(
                sample.ids[sample.mask], minlength=corpus.record.vocabulary_size
            )
            ranks = counts.argsort(descending=True, stable=True).argsort()
            self._places = ranks.clamp(max=_PIECES)
        numbers = self._numbers(sample)
        self._mean, self.width = numbers.mean(dim=0), numbers.shape[1]
        self._spread = (numbers - self._mean).std().clamp_min(1e-12)

    def _numbers(self, inputs: Tokens | Tensor) -> Tensor:
        if not isinstance(inputs, Tokens):
            return inputs.flatten(1)
        # Padding repeats a text's last piece, and so adds none.
        present = torch.zeros(len(inputs.ids), _PIECES + 1, device=inputs.ids.device)
        return present.scatter_(1, self._places[inputs.ids], 1)[:, :_PIECES]

    def of(self, inputs: Tokens | Tensor) -> Tensor:
        return (self._numbers(inputs) - self._mean) / self._spread

    def kept_by(self, embeddings: Embeddings) -> Kept:
        """Measure on test rows what the embeddings keep."""
        places = self.corpus.rows.set_index("row").index.get_indexer(
            pd.Index(embeddings.rows["row"])
        )

        def inputs(rows: Indices) -> Matrix:
            return self._numbers(self.corpus.inputs.take(places[rows])).cpu().numpy()

        return Account(inputs, embeddings.rows["split"], "test").of(embeddings.vectors)


def kept_by_model(corpus: Corpus, outcome: Outcome, folder: Path) -> dict[str, Any]:
    """Measure what a model's embedding keeps, as fields of its record."""
    if outcome.status == "diverged":
        return dict(Kept())
    return dict(Content(corpus).kept_by(Embeddings.read(folder / EMBEDDINGS)))
