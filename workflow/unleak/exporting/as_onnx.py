"""An exported model as one ONNX graph, which runs without unleak and without torch."""

import json
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pandas as pd
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from unleak.encoders.base import Tokens
from unleak.encoders.gru import Gru
from unleak.errors import InputError
from unleak.reading.categories import GAP, WHOLE, missing_keys, value_key
from unleak.serving.inputs import standalone_tokenizer
from unleak.serving.manifest import ONNX, Manifest
from unleak.serving.model import Model
from unleak.store.data_records import FeaturesRecord, Scaling
from unleak.store.embeddings import Matrix
from unleak.store.paths import TOKENIZER

_GRAPH = f"{ONNX}/model.onnx"
_OPSET = 20
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_INDICATORS = "indicators"
"""Torch has no strings, so its graph starts at these, and nodes are put in front of it."""


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """On import, ONNX Runtime would store an id of this machine and start reporting to its makers.

    A caller who has imported it has made their own choice.
    """
    before = os.environ.get(_NO_TELEMETRY)
    os.environ[_NO_TELEMETRY] = "1"
    try:
        yield
    finally:
        del os.environ[_NO_TELEMETRY]
        os.environ.update({} if before is None else {_NO_TELEMETRY: before})


@_without_telemetry()
def write(folder: Path) -> Callable[[Any], Matrix]:
    """Add the graph to an exported folder. Return what embeds rows with those files alone."""
    model = Model(folder, torch.device("cpu"))
    manifest, graph = model.manifest, _Graph(model).eval()
    example = _example(manifest)
    varying = {0: "rows", 1: "tokens"} if manifest.reads == "text" else {0: "rows"}
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                graph,
                (tuple(example.values()),),
                input_names=list(example),
                output_names=["embeddings", "probabilities"],
                dynamic_shapes=((varying,) * len(example),),
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"torch cannot write this encoder as ONNX: {cause}") from None
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # They hold the paths of this machine's source files.
    about: dict[str, Any] = {"labels": manifest.labels}
    if manifest.reads == "features" and (record := manifest.features):
        about |= {"numbers": list(record.numbers), "categories": list(record.categories)}
        about |= {"gap": GAP.pattern, "whole_number": WHOLE.pattern}
        about["spellings"] = {name: _spellings(name, manifest) for name in record.categories}
    program.model.metadata_props["unleak"] = json.dumps(about)
    (folder / ONNX).mkdir()
    if manifest.features and manifest.features.has_indicators:
        onnx.save(_reading_categories(program.model_proto, manifest.features), folder / _GRAPH)
    else:
        program.save(folder / _GRAPH)
    if manifest.reads == "text":
        standalone_tokenizer(folder).save(str(folder / ONNX / TOKENIZER))
    return _embedder(folder, manifest)


def _spellings(name: str, manifest: Manifest) -> dict[str, str]:
    """A column's categories by their plain spelling, for the card's snippet."""
    assert manifest.features is not None
    known = {value_key(value): value for value in manifest.features.categories[name]}
    keys = missing_keys(name, manifest.missing)
    return known | {value_key(key): "" for key in keys}


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter talks of its own internals. Our check of its graph is what counts."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _example(manifest: Manifest) -> dict[str, Tensor]:
    if (record := manifest.features) is None:
        mask = torch.tensor([[1, 1, 1, 0], [1, 1, 1, 1], [1, 0, 0, 0]])
        return {"input_ids": torch.ones_like(mask), "attention_mask": mask}
    if manifest.reads == "images":
        return {"images": torch.zeros(3, *record.shape, dtype=torch.uint8)}
    parts = {
        "numbers": torch.zeros(3, len(record.numbers), dtype=torch.float64),
        _INDICATORS: torch.zeros(3, sum(map(len, record.categories.values())), dtype=torch.bool),
    }
    return {name: part for name, part in parts.items() if part.shape[1]}


class _Graph(nn.Module):
    """What `outputs` computes, from tensors to tensors. It takes `model` apart."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.manifest, self.codebook = model.manifest, model.codebook
        self.classifier = model.classifier
        if self.manifest.reads == "text":
            holder: Any = self.classifier
            name = "encoder"
            while hasattr(getattr(holder, name), "trunk"):
                holder, name = getattr(holder, name), "trunk"
            reader = getattr(holder, name)
            setattr(holder, name, (_Gru if isinstance(reader, Gru) else _WholeBatch)(reader))

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        z = self.classifier.encoder(self._prepared(inputs))
        scores = self.classifier.head(z)
        if self.codebook:
            code = self.codebook.choose(z, scores)
            z, scores = self.codebook.vectors[code], self.codebook.scores[code]
        return z, scores.softmax(dim=1)

    def _prepared(self, inputs: tuple[Tensor, ...]) -> Tokens | Tensor:
        if (record := self.manifest.features) is None:
            return Tokens(inputs[0], inputs[1].sum(dim=1))
        if self.manifest.reads == "images":
            return _scaled(inputs[0].movedim(1, -1), *record.channels).movedim(-1, 1)
        parts = list(inputs)
        if record.numbers:
            is_missing = parts[0].isnan()
            for place, name in enumerate(record.numbers):
                for number in _missing_numbers(name, self.manifest):
                    is_here = torch.arange(len(record.numbers)) == place
                    is_missing = is_missing | (is_here & (parts[0] == number))
            parts[0] = _scaled(parts[0], *record.numbers.values()).masked_fill(is_missing, 0)
            if record.gaps:
                parts.insert(1, is_missing[:, list(map(list(record.numbers).index, record.gaps))])
        return torch.cat([part.float() for part in parts], dim=1)


def _missing_numbers(name: str, manifest: Manifest) -> Iterator[Tensor]:
    """Those that `--missing` named, as the graph is given them."""
    if manifest.reads == "features":
        scale = 100 if (manifest.units or {}).get(name) == "%" else 1
        for key in missing_keys(name, manifest.missing):
            if isinstance(key, float):
                yield torch.tensor([key / scale], dtype=torch.float64)


def _scaled(values: Tensor, *columns: Scaling) -> Tensor:
    mean, std = torch.tensor([(each.mean, each.std) for each in columns], dtype=torch.float64).T
    return values.double().sub(mean).div(std).float()


class _WholeBatch(nn.Module):
    """A transformer that does not cut its batch into pieces, whose number depends on the rows."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, tokens: Tokens) -> Any:
        return self.transformer.top(self.transformer.pool(tokens))


class _Gru(nn.Module):
    """With ONNX's own GRU, which takes each text's length in place of a packed batch."""

    def __init__(self, encoder: Gru) -> None:
        super().__init__()
        self.word_pieces, self.pooling = encoder.word_pieces, encoder.pooling
        self.hidden = encoder.gru.hidden_size
        self.layers = [_in_onnx_order(encoder.gru, i) for i in range(encoder.gru.num_layers)]

    def forward(self, tokens: Tokens) -> Tensor:
        states: Tensor = self.word_pieces(tokens.ids.T)
        steps, rows = states.shape[:2]
        for weights in self.layers:
            both, last = torch.onnx.ops.symbolic_multi_out(
                "::GRU",
                (states, *weights, tokens.lengths.int()),
                {
                    "hidden_size": self.hidden,
                    "direction": "bidirectional",
                    "linear_before_reset": 1,
                },
                dtypes=(states.dtype, states.dtype),
                shapes=((steps, 2, rows, self.hidden), (2, rows, self.hidden)),
                version=_OPSET,
            )
            states = both.transpose(1, 2).flatten(2)
        if self.pooling == "mean":
            return (states * tokens.mask.T[..., None]).sum(dim=0) / tokens.lengths[:, None]
        return last.transpose(0, 1).flatten(1)


def _in_onnx_order(gru: nn.GRU, layer: int) -> list[Tensor]:
    """Both directions stacked, with the update gate before the reset gate."""

    def stacked(name: str) -> Tensor:
        both = torch.stack([getattr(gru, f"{name}_l{layer}{side}") for side in ("", "_reverse")])
        reset, update, new = both.detach().chunk(3, dim=1)
        return torch.cat([update, reset, new], dim=1)

    biases = torch.cat([stacked("bias_ih"), stacked("bias_hh")], dim=1)
    return [stacked("weight_ih"), stacked("weight_hh"), biases]


def _reading_categories(model: onnx.ModelProto, record: FeaturesRecord) -> onnx.ModelProto:
    """In place of the indicators, it takes one column of strings for each category."""
    graph, known = model.graph, list(record.categories.values())
    constants = {
        "category_columns": np.repeat(np.arange(len(known)), list(map(len, known))),
        "category_values": np.array([value for values in known for value in values], object),
    }
    graph.initializer.extend(onnx.numpy_helper.from_array(constants[n], n) for n in constants)
    node = onnx.helper.make_node
    graph.node.insert(0, node("Gather", ["categories", "category_columns"], ["repeated"], axis=1))
    graph.node.insert(1, node("Equal", ["repeated", "category_values"], [_INDICATORS]))
    graph.input[-1].CopyFrom(
        onnx.helper.make_tensor_value_info(
            "categories", onnx.TensorProto.STRING, ["rows", len(known)]
        )
    )
    return model


def _embedder(folder: Path, manifest: Manifest) -> Callable[[Any], Matrix]:
    import onnxruntime  # Only now, with its telemetry off.

    try:
        session = onnxruntime.InferenceSession(folder / _GRAPH)
    except Exception as error:  # Its errors share no class.
        raise InputError(f"ONNX Runtime cannot run this encoder: {error}") from None

    def inputs(rows: Any) -> dict[str, np.ndarray]:
        if (record := manifest.features) is None:
            batch = Tokenizer.from_file(str(folder / ONNX / TOKENIZER)).encode_batch(list(rows))
            return {
                "input_ids": np.array([text.ids for text in batch]),
                "attention_mask": np.array([text.attention_mask for text in batch]),
            }
        if not isinstance(rows, pd.DataFrame):
            return {"images": rows}
        numbers = rows[list(record.numbers)] if manifest.reads == "features" else rows
        parts = {
            "numbers": numbers.to_numpy(np.float64),
            "categories": rows[list(record.categories)].fillna("").to_numpy(object),
        }
        return {given.name: parts[given.name] for given in session.get_inputs()}

    return lambda rows: np.asarray(session.run(["embeddings"], inputs(rows))[0])
