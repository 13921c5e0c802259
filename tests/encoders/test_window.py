"""A model that attends within a sliding window gives what it gives under transformers."""

import pytest
import torch
from transformers import ModernBertConfig, ModernBertModel

from unleak.encoders.base import EncoderInputs, Tokens
from unleak.encoders.transformer import Transformer
from unleak.settings.encoders import TransformerSettings


@pytest.mark.parametrize("keeps_window", [True, False])
def test_a_long_text_keeps_the_window_unless_it_was_audited_without(tmp_path, keeps_window):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    special = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    config = ModernBertConfig(
        vocab_size=50,
        num_hidden_layers=2,
        local_attention=40,
        initializer_range=1.0,
        **sizes,
        **special,
    )
    (model := ModernBertModel(config).eval()).save_pretrained(tmp_path)
    # With no limit, as of a sentence-transformers model, it is tried on short texts alone.
    settings = TransformerSettings(kind="transformer", model="local")
    settings = settings.model_copy(update={"max_length": None})
    encoder = Transformer(settings, EncoderInputs(50, tmp_path, keeps_window=keeps_window)).eval()
    ids = torch.randint(1, 50, (1, 200))
    true = model(input_ids=ids).last_hidden_state.mean(dim=1)
    assert (
        torch.allclose(encoder(Tokens(ids, torch.tensor([200]))), true, atol=1e-5) == keeps_window
    )
