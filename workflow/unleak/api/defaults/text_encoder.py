"""The default encoder of a table's texts: the smallest pretrained one that can read them."""

import re

import numpy as np
import pandas as pd
from tokenizers import Tokenizer

from unleak.data.pretrained import tokenizer_of
from unleak.errors import InputError
from unleak.pipeline.costs import Machine, Size
from unleak.settings.config import Config
from unleak.settings.encoders import Pretrained
from unleak.study.specs import PretrainedSpec

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_COSTS = {ENGLISH: 1, MULTILINGUAL: 2}
"""The time that each takes for a token, by its layers."""
_MOST_ENCODING_SECONDS = 3600
_MOST_UNREAD = 0.2
"""The largest share of the texts that an encoder may fail to read."""
_SPELLED_OUT = 0.35
"""From this share of words in several pieces, a text is taken for another language."""


def text_encoder(
    rows: int, sample: "pd.Series[str]", config: Config, machine: Machine
) -> tuple[str, str]:
    """Name the encoder for these texts, and say why if it is not the usual one."""
    reasons = []
    for model, cost in _COSTS.items():
        name = model.rpartition("/")[2]
        if cost * Size.of(rows, sample).encoding_seconds(machine) > _MOST_ENCODING_SECONDS:
            reasons.append(f"{name} would take over an hour. To wait, add --encoder {model}.")
            break
        spec = PretrainedSpec(repository=Pretrained(model=model, revision="main"), part="whole")
        try:
            tokenizer = tokenizer_of(spec, config.results, config.mirror)
        except InputError:
            reasons.append(f"{model} could not be fetched from Hugging Face.")
            break
        share = unread_share(tokenizer, sample, knows_english_alone=model == ENGLISH)
        if share <= _MOST_UNREAD:
            return model, " ".join([*reasons, f"{name} is used."]) if reasons else ""
        reasons.append(
            f"{name} cannot read {share:.0%} of the texts, as it lacks their signs or words."
        )
    return "gru", " ".join([*reasons, "A small GRU is trained from scratch."])


def unread_share(tokenizer: Tokenizer, texts: "pd.Series[str]", knows_english_alone: bool) -> float:
    """The share of the texts that have an unknown token, or are in a language that it lacks."""
    tokenizer.no_padding()
    unknown = {tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}

    def is_unread(text: str) -> bool:
        encoding = tokenizer.encode(text, add_special_tokens=False)
        if unknown & set(encoding.ids):
            return True
        if not knows_english_alone:
            return False
        # It has most English words whole, and spells out those of other languages.
        words = [word for word in re.split(r"[\s.,;!?]+", text) if word.isalpha()]
        if len(words) < 3 and "".join(words).isascii():
            return False
        pieces = tokenizer.encode(words, is_pretokenized=True, add_special_tokens=False).word_ids
        return bool(np.mean(np.bincount(np.array(pieces)) > 1) >= _SPELLED_OUT)

    return float(np.mean([is_unread(text) for text in texts]))
