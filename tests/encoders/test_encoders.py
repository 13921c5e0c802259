import json
from unittest.mock import Mock

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from unleak.encoders import recurrence
from unleak.encoders.base import EncoderInputs, Tokens
from unleak.encoders.pieces import cuts
from unleak.errors import InputError
from unleak.settings.registry import ENCODERS

VOCABULARY = 50
SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
BERT_SIZES = SIZES | {"intermediate_size": 16, "max_position_embeddings": 40}
ARCHITECTURES = {
    "bert": BERT_SIZES,
    "roberta": BERT_SIZES,
    "distilbert": SIZES | {"hidden_dim": 16},
    "gpt2": SIZES | {"bos_token_id": 0, "eos_token_id": 0},
    "t5": SIZES | {"d_ff": 16, "d_kv": 8},
    "bart": {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1},
}


def build(entry, folder=None, vocabulary=VOCABULARY):
    torch.manual_seed(0)
    settings = ENCODERS.parse(entry)
    return ENCODERS.load(settings.kind)(settings, EncoderInputs(vocabulary, folder))


def random_transformer(folder, architecture, sizes, **settings):
    config = transformers.AutoConfig.for_model(architecture, vocab_size=VOCABULARY, **sizes)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return build({"name": f"random/{architecture}", "max_length": 32} | settings, folder)


def tokens(texts, padding=0):
    rows = [torch.tensor(text) for text in texts]
    ids = pad_sequence(rows, batch_first=True, padding_value=padding)
    return Tokens(ids, torch.tensor([len(text) for text in texts]))


@pytest.fixture(
    scope="module",
    params=["gru last", "gru mean", "pretrained cls", "pretrained mean", *ARCHITECTURES],
)
def encoder(request, tmp_path_factory, workshop_in):
    kind, _, pooling = request.param.partition(" ")
    folder = tmp_path_factory.mktemp(kind)
    if kind == "gru":
        return build({"name": "gru", "pooling": pooling}).eval()
    if kind == "pretrained":
        entry = {"name": request.getfixturevalue("tiny_bert"), "pooling": pooling}
        workshop = workshop_in(folder)
        weights = workshop.plan(encoders=entry).entries[0].probe.model.pretrained
        workshop.make(weights)
        return build(entry, workshop.context.folder(weights) / "files").eval()
    return random_transformer(folder, kind, ARCHITECTURES[kind]).eval()


token_ids = st.integers(2, VOCABULARY - 1)


@given(st.lists(st.lists(token_ids, min_size=1, max_size=30), min_size=2, max_size=4), token_ids)
def test_padding_does_not_change_an_embedding(encoder, texts, padding):
    together = encoder(tokens(texts, padding))
    alone = torch.cat([encoder(tokens([text])) for text in texts])
    assert together.shape == (len(texts), encoder.width)
    torch.testing.assert_close(together, alone, atol=1e-5, rtol=1e-4)


def test_every_token_counts(encoder):
    z = encoder(tokens([[5, 6, 7], [9, 6, 7], [5, 9, 7], [5, 6, 9]]))
    assert ((z[1:] - z[0]).norm(dim=1) > 1e-5).all()


@pytest.mark.parametrize("pooling", ["last", "mean"])
@given(st.lists(st.lists(token_ids, min_size=1, max_size=12), min_size=1, max_size=5))
def test_the_gru_has_the_values_and_gradients_of_torchs_own(pooling, texts):
    def plain(text):
        states, last = encoder.gru(encoder.word_pieces(torch.tensor(text)))
        return states.mean(dim=0) if pooling == "mean" else last[-2:].flatten()

    def with_gradients(z):
        return z, torch.autograd.grad(z.sin().sum(), list(encoder.parameters()))

    encoder = build({"name": "gru", "hidden_width": 5, "pooling": pooling}).double().eval()
    expected = torch.stack([plain(text) for text in texts])
    torch.testing.assert_close(with_gradients(encoder(tokens(texts))), with_gradients(expected))
    with torch.no_grad():
        torch.testing.assert_close(encoder(tokens(texts)), expected)


def test_the_default_gru_is_the_papers():
    encoder = build("gru", vocabulary=30_522)
    assert (encoder.gru.num_layers, encoder.gru.bidirectional, encoder.width) == (2, True, 256)
    assert sum(p.numel() for p in encoder.parameters()) == pytest.approx(2.2e6, rel=0.1)


@pytest.mark.parametrize("frozen", [False, True])
def test_only_a_fine_tuned_body_gets_gradients_and_dropout(tmp_path, frozen):
    encoder = random_transformer(tmp_path, "bert", BERT_SIZES, frozen=frozen).train()
    encoder(tokens([[5, 6, 7]])).square().sum().backward()
    assert any(p.grad is not None for p in encoder.body.parameters()) != frozen
    assert encoder.body.training != frozen
    assert all(p.grad is not None for p in encoder.top.parameters())


@pytest.mark.parametrize(
    ("architecture", "sizes", "settings", "message"),
    [
        ("bert", BERT_SIZES, {"max_length": 41}, "Lower its max_length"),
        ("gpt2", ARCHITECTURES["gpt2"], {"pooling": "cls"}, "Set pooling: mean"),
        ("fnet", {"hidden_size": 16, "num_hidden_layers": 1}, {}, "Padding changes"),
    ],
)
def test_an_unfit_model_is_refused(tmp_path, architecture, sizes, settings, message):
    with pytest.raises(InputError, match=message):
        random_transformer(tmp_path, architecture, sizes, **settings)


@pytest.mark.parametrize("change", [{"num_hidden_layers": 2}, {"intermediate_size": 8}])
def test_weights_that_would_be_left_random_are_refused(tmp_path, change):
    random_transformer(tmp_path, "bert", BERT_SIZES)
    transformers.AutoConfig.from_pretrained(tmp_path, **change).save_pretrained(tmp_path)
    with pytest.raises(InputError, match=r"do not fit its config\.json.*encoder\.layer"):
        build({"name": "random/bert", "max_length": 32}, tmp_path)


def test_a_checkpoint_with_a_head_and_no_pooler_loads_in_silence(tmp_path, capfd):
    config = transformers.BertConfig(vocab_size=VOCABULARY, **BERT_SIZES)
    transformers.BertForMaskedLM(config).save_pretrained(tmp_path)
    verbosity, _ = transformers.logging.get_verbosity(), capfd.readouterr()
    build({"name": "random/bert", "max_length": 32}, tmp_path)
    assert capfd.readouterr().err == ""
    assert transformers.logging.get_verbosity() == verbosity


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
def test_pieces_have_the_values_and_gradients_of_one_padded_batch(tmp_path, architecture):
    def with_gradients(z):
        parameters = list(encoder.parameters())
        return z, torch.autograd.grad(z.sin().sum(), parameters, materialize_grads=True)

    encoder = (
        random_transformer(tmp_path, architecture, ARCHITECTURES[architecture]).double().eval()
    )
    batch = tokens([list(range(2, 3 + 7 * i % 31)) for i in range(40)])
    assert cuts(sorted(batch.lengths.tolist(), reverse=True))
    states = encoder.body(batch.ids, attention_mask=batch.mask.long()).last_hidden_state
    expected = (states * batch.mask[..., None]).sum(dim=1) / batch.lengths[:, None]
    torch.testing.assert_close(with_gradients(encoder(batch)), with_gradients(expected))


def test_a_cut_is_made_only_where_it_spares_enough_padding():
    assert cuts([20] * 30 + [19] * 30) == []
    assert cuts([100] + [20] * 30 + [5] * 30) == [1, 31]


@pytest.mark.parametrize("key", [None, "attn_implementation", "_attn_implementation"])
def test_no_kernel_is_asked_of_the_hub(tmp_path, monkeypatch, key):
    random_transformer(tmp_path, "bert", BERT_SIZES)
    if key:
        edit_config(tmp_path, {key: "kernels-community/flash-attn2"})
    for fetcher in ("modeling_utils.kernelize", "modeling_utils.lazy_import_flash_attention"):
        monkeypatch.setattr(f"transformers.{fetcher}", Mock(side_effect=AssertionError))
    encoder = build({"name": "random/bert", "max_length": 32}, tmp_path).train().eval()
    assert (encoder.body.use_kernels, encoder.body.config._attn_implementation) == (False, "sdpa")


def edit_config(folder, changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"quantization_config": {"quant_method": "mxfp4"}},
        {"transformers_weights": "adapter_model.bin"},
        {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}},
    ],
)
def test_a_model_that_asks_for_code_or_a_pickle_is_refused(tmp_path, changes):
    random_transformer(tmp_path, "bert", BERT_SIZES)
    edit_config(tmp_path, changes)
    with pytest.raises(InputError, match="runs no code"):
        build({"name": "random/bert", "max_length": 32}, tmp_path)


def test_the_grus_dropout_comes_from_torchs_generator_on_the_path_that_a_gpu_takes(monkeypatch):
    def embed():
        torch.manual_seed(1)
        return encoder(tokens([[5, 6, 7], [8, 9]]))

    encoder, kernel = build({"name": "gru", "hidden_width": 5}), Mock(wraps=torch.gru)
    expected = embed()
    monkeypatch.setattr(torch, "gru", kernel)
    monkeypatch.setattr(recurrence, "_by_hand", recurrence._by_torch)
    torch.testing.assert_close(embed(), expected)
    assert [call.kwargs["dropout"] for call in kernel.call_args_list] == [0, 0]
