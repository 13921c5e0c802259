"""Any Hugging Face text encoder, fine-tuned or frozen."""

from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from transformers import (
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForTextEncoding,
)

from unleak.encoders.base import Encoder, EncoderInputs, Tokens
from unleak.errors import InputError
from unleak.networks import mlp
from unleak.study.settings.encoders import TransformerSettings


class Transformer(Encoder):
    def __init__(self, settings: TransformerSettings, inputs: EncoderInputs) -> None:
        super().__init__()
        assert inputs.pretrained is not None
        self.settings = settings
        self.body = _load(inputs.pretrained).requires_grad_(not settings.frozen)
        widths = (self._try_out(inputs.vocabulary_size), *settings.top_layers)
        self.top = mlp(widths, settings.dropout)
        self.width = widths[-1]
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Dropout would make a frozen model's output differ from one step to the next.
        self.body.train(mode and not self.settings.frozen)
        return self

    def forward(self, tokens: Tokens) -> Tensor:
        embedding: Tensor = self.top(self._pool(tokens))
        return embedding

    def _pool(self, tokens: Tokens) -> Tensor:
        mask = tokens.mask
        output = self.body(input_ids=tokens.ids, attention_mask=mask.long())
        states: Tensor = output.last_hidden_state
        if self.settings.pooling == "cls":
            return states[:, 0]
        return states.masked_fill(~mask[..., None], 0).sum(dim=1) / mask.sum(dim=1, keepdim=True)

    @torch.no_grad()
    def _try_out(self, vocabulary_size: int) -> int:
        """Refuse a model that cannot keep our promises, before training. Return its width."""
        model, max_length = self.settings.model, self.settings.max_length
        self.body.eval()
        ids = torch.linspace(0, vocabulary_size - 1, max_length + 2).long()[1:-1].repeat(3, 1)
        ids[2, 1:] = ids[2, 1:].flip(0)
        try:
            padded = self._pool(Tokens(ids, torch.tensor([3, max_length, max_length])))
        except (IndexError, RuntimeError) as error:
            raise InputError(
                f'"{model}" fails on {max_length} tokens ({error}). Lower its max_length.'
            ) from None
        alone = self._pool(Tokens(ids[:1, :3], torch.tensor([3])))
        if not torch.allclose(padded[:1], alone, rtol=1e-3, atol=1e-3):
            raise InputError(f'Padding changes the embeddings of "{model}". Choose another model.')
        if torch.allclose(padded[1], padded[2]):
            raise InputError(
                f'With pooling: {self.settings.pooling}, the embedding of "{model}" depends on '
                "a text's first token alone. Set pooling: mean."
            )
        return padded.shape[1]


def _load(folder: Path) -> Any:
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    has_encoder_class = type(config) in MODEL_FOR_TEXT_ENCODING_MAPPING
    loader = AutoModelForTextEncoding if has_encoder_class else AutoModel
    model = loader.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
    )
    return model.get_encoder() if hasattr(model, "decoder") else model
