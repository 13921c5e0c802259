"""Any Hugging Face text encoder, fine-tuned or frozen."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import (
    CONFIG_MAPPING,
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForTextEncoding,
)
from transformers.utils import logging

from unleak.compute.devices import mixed_precision
from unleak.compute.networks import mlp
from unleak.encoders.base import Encoder, EncoderInputs, Tokens
from unleak.encoders.pieces import in_pieces
from unleak.encoders.sentence import POOLINGS, read_modules
from unleak.errors import InputError
from unleak.settings.encoders import TransformerSettings
from unleak.store.paths import SENTENCE_MODULES

_ACTIVE_SETTINGS = ("quantization_config", "fusion_config", "transformers_weights")
_SEE_ALL_TOKENS = ("albert", "bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")
"""Their mask holds the padding alone. A ready one would drop another model's sliding window."""
_TRIED_LENGTH = 16
"""For a model that sets its own length, which it can be trusted to read."""


class Transformer(Encoder):
    def __init__(self, settings: TransformerSettings, inputs: EncoderInputs) -> None:
        super().__init__()
        assert inputs.pretrained is not None
        self.settings = settings
        self.body = _load(inputs.pretrained, settings.model)
        self.pooling, self.after_pooling = _pooling(settings, inputs.pretrained)
        self.requires_grad_(not settings.frozen)
        self.takes_ready_mask = False
        """A model that builds its own looks at the padding, which makes the host wait for a GPU."""
        widths = (self._try_out(inputs), *settings.top_layers)
        self.top = mlp(widths, settings.dropout)
        self.width = widths[-1]
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Dropout would make a frozen model's output differ from one step to the next.
        self.body.train(mode and not self.settings.frozen)
        return self

    def forward(self, tokens: Tokens) -> Tensor:
        # A GPU gains less from the spared padding than it loses to more launches.
        pooled = in_pieces(self.pool, tokens) if tokens.ids.is_cpu else self.pool(tokens)
        embedding: Tensor = self.top(pooled)
        return embedding

    def pool(self, tokens: Tokens) -> Tensor:
        mask = tokens.mask
        attention = mask[:, None, None] if self.takes_ready_mask else mask.long()
        with mixed_precision(self.body, tokens.ids):
            output = self.body(input_ids=tokens.ids, attention_mask=attention)
        states: Tensor = output.last_hidden_state.to(self.body.dtype)
        pooled: Tensor = self.after_pooling(POOLINGS[self.pooling](states, mask[..., None]))
        return pooled

    @torch.no_grad()
    def _try_out(self, inputs: EncoderInputs) -> int:
        """Refuse a model that cannot keep our promises, before training. Return its width."""
        model, max_length = self.settings.model, self.settings.max_length or _TRIED_LENGTH
        self.body.eval()
        ids = torch.linspace(0, inputs.vocabulary_size - 1, max_length + 2).long()[1:-1]
        ids = ids.repeat(3, 1)
        ids[2, 1:] = ids[2, 1:].flip(0)
        batch = Tokens(ids, torch.tensor([3, max_length, max_length]))
        try:
            padded = self.pool(batch)
        except (IndexError, RuntimeError) as error:
            raise InputError(
                f'"{model}" fails on {max_length} tokens ({error}). Lower its max_length.'
            ) from None
        alone = self.pool(Tokens(ids[:1, :3], torch.tensor([3])))
        if not torch.allclose(padded[:1], alone, rtol=1e-3, atol=1e-3):
            raise InputError(f'Padding changes the embeddings of "{model}". Choose another model.')
        if torch.allclose(padded[1], padded[2]):
            raise InputError(
                f'With pooling: {self.pooling}, the embedding of "{model}" depends on '
                "a text's first token alone. Set pooling: mean."
            )
        if inputs.keeps_window and self.body.config.model_type not in _SEE_ALL_TOKENS:
            return padded.shape[1]
        self.takes_ready_mask = True
        try:
            self.takes_ready_mask = torch.allclose(self.pool(batch), padded, atol=1e-6)
        except Exception:  # Each architecture refuses it in its own way.
            self.takes_ready_mask = False
        return padded.shape[1]


def _pooling(settings: TransformerSettings, folder: Path) -> tuple[str, nn.Sequential]:
    if settings.has_modules:
        return read_modules(folder, settings.model)
    if settings.pooling is None and (folder / SENTENCE_MODULES).exists():
        raise InputError(
            f'"{settings.model}" is a sentence-transformers model. Give the encoder pooling: model '
            "to follow its own modules, or pooling: mean or cls to use its transformer alone."
        )
    return settings.pooling or "mean", nn.Sequential()


def _inert_config(folder: Path, name: str) -> Any:
    """Its configuration, unless loading the folder would run code or unpickle a file."""
    given = json.loads((folder / "config.json").read_bytes())
    asked = [key for key in _ACTIVE_SETTINGS if given.get(key)]
    asked += [file.name for file in folder.glob("adapter_config.json")]
    if given.get("model_type") not in CONFIG_MAPPING:
        asked.append(f"the unknown model_type {given.get('model_type')}")
    for index in folder.glob("*.index.json"):
        shards = json.loads(index.read_bytes())["weight_map"].values()
        asked += [shard for shard in shards if not shard.endswith(".safetensors")]
    if asked:
        raise InputError(
            f'"{name}" asks for {asked[0]}. unleak runs no code that a model names, and opens only '
            "safetensors weights. Choose another model."
        )
    # A configuration may name kernels on the hub as its implementations. None is the built-in one.
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config._attn_implementation = config._experts_implementation = None
    return config


def _load(folder: Path, name: str) -> Any:
    config = _inert_config(folder, name)
    has_encoder_class = type(config) in MODEL_FOR_TEXT_ENCODING_MAPPING
    loader = AutoModelForTextEncoding if has_encoder_class else AutoModel
    with quietly():
        model, found = loader.from_pretrained(
            folder,
            config=config,
            use_kernels=False,  # On a GPU, it would fetch them from the hub and run them.
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    unused = ("pooler.", "decoder.") if config.is_encoder_decoder else ("pooler.",)
    # transformers fills these with random numbers.
    unfilled = {*found["missing_keys"], *(key for key, *_ in found["mismatched_keys"])}
    if lacking := [key for key in unfilled if not key.startswith(unused)]:
        raise InputError(
            f'The weights of "{name}" do not fit its config.json: {len(lacking)} are missing or '
            f"have another shape, such as {min(lacking)}."
        )
    return model.get_encoder() if hasattr(model, "decoder") else model


@contextmanager
def quietly() -> Iterator[None]:
    """No progress bar, and no list of a checkpoint's unused heads. A caller's settings return."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
