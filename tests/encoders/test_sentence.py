"""A sentence-transformers model's own modules are followed, or refused."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from safetensors.torch import save_file

from unleak import load
from unleak.errors import InputError
from unleak.exporting.folder import audited_rows, export_model
from unleak.selection.results import Result
from unleak.training.corpus import Corpus

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cat", "dog", "north", "south", "red", "old"]
LENGTH = 6
DENSE = {"linear.weight": torch.arange(40.0).reshape(5, 8).sin() / 4, "linear.bias": torch.ones(5)}
POOLED = {
    "cls": lambda states: states[0],
    "mean": lambda states: states.mean(dim=0),
    "max": lambda states: states.amax(dim=0),
    "lasttoken": lambda states: states[-1],
}


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "sentences"
    transformers.BertTokenizer({w: i for i, w in enumerate(WORDS)}).save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    sizes["initializer_range"] = 0.5
    config = transformers.BertConfig(vocab_size=len(WORDS), num_hidden_layers=1, **sizes)
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    paths = {"Transformer": "", "Pooling": "1_Pooling", "Dense": "2_Dense", "Normalize": "3_N"}
    modules = [{"type": f"sentence_transformers.models.{k}", "path": p} for k, p in paths.items()]
    write(folder / "modules.json", modules)
    write(folder / "sentence_bert_config.json", {"max_seq_length": LENGTH})
    older = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    write(folder / "1_Pooling/config.json", {"word_embedding_dimension": 8} | older)
    write(
        folder / "2_Dense/config.json", {"activation_function": "torch.nn.modules.activation.Tanh"}
    )
    save_file(DENSE, folder / "2_Dense/model.safetensors")
    return folder


def plan(workshop, model, **settings):
    encoder = {"kind": "transformer", "model": str(model), "frozen": True} | settings
    training = {"steps": 6, "snapshots": 0, "evaluations": 1}
    return workshop.plan("none", training, encoders=encoder, probes={"max_steps": 5}).entries[0]


@pytest.mark.parametrize("pooling", POOLED)
def test_its_pooling_layers_and_length_are_followed(workshop, folder, pooling):
    if pooling != "cls":
        write(folder / "1_Pooling/config.json", {"pooling_mode": pooling})
    spec = plan(workshop, folder).probe.model
    workshop.make(spec.encoded, count=300)
    tokens, encoded = workshop.context.folder(spec.tokens), workshop.context.folder(spec.encoded)
    found = Corpus.read(tokens, torch.device("cpu"), encoded).inputs.take(np.arange(20))

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    body = transformers.AutoModel.from_pretrained(folder)
    texts = pd.read_parquet(workshop.context.folder(spec.tokens.data) / "rows.parquet")["text"]
    for text, vector in zip(texts, found, strict=False):
        ids = tokenizer(text, truncation=True, max_length=LENGTH, return_tensors="pt")
        pooled = POOLED[pooling](body(**ids).last_hidden_state[0])
        dense = (DENSE["linear.weight"] @ pooled + DENSE["linear.bias"]).tanh()
        torch.testing.assert_close(vector, dense / dense.norm(), atol=1e-5, rtol=0)


@pytest.mark.parametrize("frozen", [True, False])
def test_an_export_has_the_modules_too(workshop, folder, tmp_path, frozen):
    entry = plan(workshop, folder, frozen=frozen, width=4)
    workshop.make(entry.probe, count=400)
    result = Result.read(entry, tmp_path)
    export_model(result, tmp_path, tmp_path / "exported", None)
    texts, audited = audited_rows(result, tmp_path)
    np.testing.assert_allclose(load(tmp_path / "exported").embed(texts), audited, atol=1e-5)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("1_Pooling/config.json", {"pooling_mode": ["cls", "max"]}, "pooling cls and max"),
        ("1_Pooling/config.json", {"pooling_mode_weightedmean_tokens": True}, "weightedmean"),
        ("2_Dense/config.json", {"activation_function": "mine.Tanh"}, "activation mine.Tanh"),
        ("2_Dense/config.json", {"use_residual": True}, "use_residual"),
        ("config_sentence_transformers.json", {"default_prompt_name": "query"}, "prompt_name"),
        ("modules.json", [{"type": "mine.Transformer", "path": ""}], "modules mine.Transformer"),
    ],
)
def test_what_cannot_be_followed_is_refused(workshop, folder, file, content, message):
    write(folder / file, content)
    with pytest.raises(InputError, match=message):
        workshop.make(plan(workshop, folder).probe.model.encoded, count=300)


def test_one_that_planning_could_not_know_is_refused_until_its_pooling_is_chosen(
    workshop, folder, tmp_path
):
    workshop.context = type(workshop.context)(tmp_path / "results", mirror=tmp_path.parent)
    name = f"{tmp_path.name}/{folder.name}"
    with pytest.raises(InputError, match="Give the encoder pooling: model"):
        workshop.make(plan(workshop, name).probe.model.encoded, count=300)
    for pooling, width in (("mean", 8), ("model", 5)):
        encoded = plan(workshop, name, pooling=pooling).probe.model.encoded
        workshop.make(encoded)
        assert (
            json.loads((workshop.context.folder(encoded) / "record.json").read_text())["width"]
            == width
        )


def test_only_a_model_with_modules_of_its_own_leaves_its_earlier_folder(workshop):
    def folder_of(model, **settings):
        return plan(workshop, model, **settings).probe.folder

    assert folder_of("some/bert") == folder_of("some/bert", pooling="mean")
    mini = "sentence-transformers/all-MiniLM-L6-v2"
    assert folder_of(mini) == folder_of(mini, pooling="model") != folder_of(mini, pooling="mean")
