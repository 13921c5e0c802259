"""An exported model as modules of sentence-transformers: Transformer, Pooling, Dense, Normalize.

The files are in that library's oldest layout, which all its releases read.
"""

import json
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from torch import Tensor, nn
from transformers import PreTrainedTokenizerFast

from unleak.encoders.gaussian import GaussianEncoder
from unleak.encoders.projected import Erased, Projected
from unleak.encoders.sentence import OLDER_POOLING_NAMES, Normalize
from unleak.encoders.transformer import Transformer, quietly
from unleak.erasers.balanced import BalancedCodes
from unleak.erasers.codes import Codebook
from unleak.errors import InputError
from unleak.serving.inputs import standalone_tokenizer
from unleak.serving.manifest import MODULES
from unleak.serving.model import Model
from unleak.store.embeddings import Matrix
from unleak.store.files import write_text
from unleak.store.paths import SENTENCE_MODULES

_STEEP = 2.0**60
"""Under Hardtanh, this slope leaves only a number's sign."""
_FLAT = 2.0**-24


def write(folder: Path) -> Callable[[Any], Matrix]:
    """Add the modules to an exported folder. Return what embeds texts with that library alone."""
    model = Model(folder, torch.device("cpu"))
    if (reads := model.manifest.reads) != "text":
        raise _cannot(f"this model reads {reads}, and that library reads text")
    with torch.no_grad():
        reader, *layers = _flattened(model.classifier.encoder)
        assert isinstance(reader, Transformer)
        if isinstance(model.codebook, BalancedCodes):
            layers += _balanced(model.codebook)
        elif model.codebook:
            layers += _rounding(model.codebook, model.classifier.head)
    modules = ["Transformer", "Pooling"]
    _write_transformer(reader, folder, folder / MODULES / "0_Transformer")
    _write_json(folder / MODULES / "1_Pooling" / "config.json", _pooling(reader))
    for layer, following in zip(layers, [*layers[1:], None], strict=False):
        if isinstance(layer, nn.Linear):
            _write_dense(layer, following, folder / MODULES / f"{len(modules)}_Dense")
            modules.append("Dense")
        elif isinstance(layer, Normalize):
            modules.append("Normalize")
    listed = [
        {
            "idx": place,
            "name": str(place),
            "path": f"{MODULES}/{place}_{kind}",
            "type": f"sentence_transformers.models.{kind}",
        }
        for place, kind in enumerate(modules)
    ]
    _write_json(folder / SENTENCE_MODULES, listed)
    with quietly():
        served = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
    return lambda texts: np.asarray(served.encode(list(texts), show_progress_bar=False))


def _cannot(why: str) -> InputError:
    return InputError(
        f"sentence-transformers cannot run it: {why}. Nothing was written. Use --onnx instead."
    )


def _flattened(encoder: nn.Module) -> list[nn.Module]:
    """The transformer, and then each layer above its pooling. An activation follows its layer."""
    if isinstance(encoder, Transformer):
        return [encoder, *encoder.after_pooling, *encoder.top]
    if isinstance(encoder, Projected):
        return [*_flattened(encoder.trunk), encoder.projection]
    if isinstance(encoder, GaussianEncoder):
        *hidden, last = encoder.branch.layers
        assert isinstance(last, nn.Linear)
        mean = _linear(last.weight[: encoder.width], last.bias[: encoder.width])
        return [*_flattened(encoder.trunk), *hidden, mean]
    if isinstance(encoder, Erased):
        # Through its rank, as one matrix in float32 would keep a trace of what was erased.
        rank = int(torch.linalg.matrix_rank(encoder.eraser, rtol=1e-10))
        left, sizes, right = torch.linalg.svd(encoder.eraser)
        down = (left * sizes)[:, :rank]
        layers = _linear(down.T, -encoder.mean @ down), _linear(right[:rank].T, encoder.mean)
        return [*_flattened(encoder.trunk), *layers]
    raise _cannot("that library has no module for a GRU")


def _rounding(codebook: Codebook, head: nn.Module) -> Iterator[nn.Module]:
    """`Codebook.choose` as a tournament: a row gets the one code that wins all its matches."""
    scoring, *further = (layer for layer in head.modules() if isinstance(layer, nn.Linear))
    if further:
        raise _cannot("its codes depend on a head with hidden layers")
    labels, (slopes, offsets) = codebook.labels, codebook.nearness()
    scores = torch.cat([scoring.weight, scoring.bias[:, None]], dim=1).double()
    nearness = torch.cat([slopes, offsets[:, None]], dim=1)
    own = torch.eye(len(labels))
    matches, sides = [], []
    for a, b in combinations(labels.unique(), 2):
        matches.append(scores[a] - scores[b])
        sides.append((labels == a).float() - (labels == b).float())
    for i, j in combinations(range(len(labels)), 2):
        if labels[i] == labels[j]:
            matches.append(nearness[i] - nearness[j])
            sides.append(own[i] - own[j])
    if not matches:
        raise _cannot("it has a single code")
    margins, side = _STEEP * torch.stack(matches), torch.stack(sides, dim=1)
    yield from (_linear(margins[:, :-1], margins[:, -1]), nn.Hardtanh())
    # A draw goes to the first of the two.
    yield from (_linear(2 * torch.eye(len(matches)), torch.ones(len(matches))), nn.Hardtanh())
    yield from (_linear(side, 1 - side.abs().sum(dim=1)), nn.ReLU())
    yield _linear(codebook.vectors.T, torch.zeros(codebook.vectors.shape[1]))


def _balanced(codes: BalancedCodes) -> Iterator[nn.Module]:
    """`BalancedCodes.choose` as layers, each of which has one activation for all its units.

    The input passes ReLU as its two signs, and its nearness passes tanh scaled down to where that
    changes nothing. A sigmoid is (1 + tanh(x / 2)) / 2, and a steep softmax picks the best code.
    """
    width, count = codes.slopes.shape
    signs = torch.cat([torch.eye(width), -torch.eye(width)], dim=1).double()
    first = torch.cat([signs, codes.hidden], dim=1)
    yield from (_linear(first.T, torch.cat([0 * signs[0], codes.hidden_bias])), nn.ReLU())
    second = torch.block_diag(signs.T @ codes.slopes * _FLAT, codes.output / 2)
    yield _linear(second.T, torch.cat([codes.offsets * _FLAT, codes.output_bias / 2]))
    yield nn.Tanh()
    third = torch.cat([torch.eye(count) / _FLAT, codes.tilts / 2])
    yield from (_linear(_STEEP * third.T, _STEEP * codes.tilts.sum(dim=0) / 2), nn.Softmax())
    yield _linear(codes.vectors.T, torch.zeros(width))


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")
    layer.load_state_dict({"weight": weight.float(), "bias": bias.float()}, assign=True)
    return layer


def _write_transformer(reader: Transformer, folder: Path, place: Path) -> None:
    tokenizer = standalone_tokenizer(folder)
    assert tokenizer.truncation is not None
    assert tokenizer.padding is not None
    length, padding = tokenizer.truncation["max_length"], tokenizer.padding["pad_token"]
    with quietly():
        reader.body.save_pretrained(place)
        PreTrainedTokenizerFast(
            tokenizer_object=tokenizer,
            pad_token=padding,
            model_max_length=length,
            model_input_names=["input_ids", "attention_mask"],
        ).save_pretrained(place)
    _write_json(place / "sentence_bert_config.json", {"max_seq_length": length})


def _pooling(reader: Transformer) -> dict[str, object]:
    flags = OLDER_POOLING_NAMES | {"lasttoken": "lasttoken"}
    return {"word_embedding_dimension": reader.body.config.hidden_size} | {
        f"pooling_mode_{flag}": name == reader.pooling for flag, name in flags.items()
    }


def _write_dense(layer: nn.Linear, following: nn.Module | None, place: Path) -> None:
    is_plain = isinstance(following, nn.Linear | Normalize | None)
    activation = nn.Identity if is_plain else type(following)
    settings = {
        "in_features": layer.in_features,
        "out_features": layer.out_features,
        "bias": layer.bias is not None,
        "activation_function": f"{activation.__module__}.{activation.__name__}",
    }
    _write_json(place / "config.json", settings)
    weights = {f"linear.{name}": value.contiguous() for name, value in layer.state_dict().items()}
    save_file(weights, place / "model.safetensors")


def _write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")
