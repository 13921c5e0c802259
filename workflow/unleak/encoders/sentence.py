"""What a sentence-transformers model does to its transformer's states: Pooling, Dense, Normalize.

Its folder lists these modules in modules.json. They are built here from their settings, so nothing
that the folder names is imported. Any other module or setting is refused.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from unleak.errors import InputError
from unleak.store.paths import SENTENCE_MODULES


def _mean(states: Tensor, mask: Tensor) -> Tensor:
    return states.masked_fill(~mask, 0).sum(dim=1) / mask.sum(dim=1)


def _last(states: Tensor, mask: Tensor) -> Tensor:
    return states.take_along_dim(mask.sum(dim=1, keepdim=True) - 1, dim=1)[:, 0]


POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: states.masked_fill(~mask, -torch.inf).amax(dim=1),
    "mean": _mean,
    "lasttoken": _last,
}
"""The ways to pool states (n, tokens, d) under a mask (n, tokens, 1), by name."""

OLDER_POOLING_NAMES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}
_ACTIVATIONS = {kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU)}
_POOLED = "sentence_embedding"
_NEUTRAL = {
    "module_input_name": _POOLED,
    "module_output_name": _POOLED,
    "use_residual": False,
    "default_prompt_name": None,
    "truncate_dim": None,
}
"""Settings that change the embedding at any other value."""


class Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


def read_modules(folder: Path, name: str) -> tuple[str, nn.Sequential]:
    """Read a model's modules, and give a key of `POOLINGS` and the layers after it."""

    def refuse(what: str) -> NoReturn:
        raise InputError(
            f'unleak cannot follow the sentence-transformers model "{name}": it has {what}. To use '
            "its transformer alone, set the encoder's pooling to mean or cls."
        )

    def settings_in(path: Path) -> dict[str, Any]:
        settings: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
        for key, neutral in _NEUTRAL.items():
            if settings.get(key) not in (neutral, None):
                refuse(f"{key}: {settings[key]}")
        return settings

    if not (folder / SENTENCE_MODULES).is_file():
        refuse(f"no {SENTENCE_MODULES}")
    settings_in(folder / "config_sentence_transformers.json")
    modules = json.loads((folder / SENTENCE_MODULES).read_bytes())
    kinds = [_kind(module["type"]) for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or not set(kinds[2:]) <= {"Dense", "Normalize"}:
        refuse(f"the modules {', '.join(kinds)}")
    places = [folder / module["path"] for module in modules]
    modes = _pooling_modes(settings_in(places[1] / "config.json"))
    if len(modes) != 1 or modes[0] not in POOLINGS:
        refuse(f"the pooling {' and '.join(modes) or 'undefined'}")
    layers = nn.Sequential()
    for kind, place in zip(kinds[2:], places[2:], strict=True):
        settings = settings_in(place / "config.json")
        if kind == "Normalize":
            layers.append(Normalize())
            continue
        activation = settings.get("activation_function", "torch.Tanh")
        if not activation.startswith("torch.") or _class_name(activation) not in _ACTIVATIONS:
            refuse(f"the activation {activation}")
        if not (place / "model.safetensors").is_file():
            refuse("a Dense module without safetensors weights")
        layers.extend(
            [_linear(place / "model.safetensors"), _ACTIVATIONS[_class_name(activation)]()]
        )
    return modes[0], layers


def _class_name(path: str) -> str:
    return path.rpartition(".")[2]


def _kind(path: str) -> str:
    return _class_name(path) if path.startswith("sentence_transformers.") else path


def _pooling_modes(settings: dict[str, Any]) -> list[str]:
    if given := settings.get("pooling_mode"):
        return [given] if isinstance(given, str) else list(given)
    flags = (key.partition("pooling_mode_")[2] for key, is_set in settings.items() if is_set)
    return [OLDER_POOLING_NAMES.get(flag, flag) for flag in flags if flag]


def _linear(file: Path) -> nn.Linear:
    weights = {key.removeprefix("linear."): value for key, value in load_file(file).items()}
    outputs, inputs = weights["weight"].shape
    linear = nn.Linear(inputs, outputs, bias="bias" in weights)
    linear.load_state_dict(weights)
    return linear
