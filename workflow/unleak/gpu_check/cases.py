"""The models that are checked, on invented data and an invented pretrained model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from transformers import BertConfig, BertModel, BertTokenizer

from unleak.data.dataset import IMAGE, Rows
from unleak.settings.registry import REGULARIZERS
from unleak.settings.study import Study
from unleak.settings.user_code import USER_KINDS
from unleak.study.grid import GridEntry, expand

STEPS = 12
_WORDS = [f"w{number}" for number in range(200)]
_TINY_BERT = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}


@dataclass(frozen=True)
class Case:
    encoder: str
    method: str
    study: dict[str, Any]

    def entry(self, **training: object) -> GridEntry:
        shared = {"steps": STEPS, "warmup_steps": 2, "snapshots": 0, "selection": "last"}
        settings = {"training": shared | {"evaluations": 1, "early_steps": []} | training}
        return expand(Study.model_validate(self.study | settings)).entries[0]


def invent_cases(folder: Path, *, full_size: bool) -> list[Case]:
    """Every method on a BiGRU, and every other encoder. At full size they are the papers'."""
    _invent_table(1500 if full_size else 400, 30 if full_size else 4).to_csv(folder / "table.csv")
    _invent_bert(folder / "bert", {} if full_size else _TINY_BERT | {"num_attention_heads": 2})
    table = {"kind": "table", "path": folder / "table.csv", "label": "y", "attributes": "s"}
    texts, features = table | {"text": "text"}, table | {"features": ["a", "b"]}
    bert = {"kind": "transformer", "model": str(folder / "bert")}
    encoders: dict[str, tuple[object, dict[str, Any]]] = {
        "gru": (texts, {"kind": "gru"} | ({} if full_size else {"hidden_width": 4})),
        "transformer": (texts, bert),
        "frozen": (texts, bert | {"frozen": True}),
        "mlp": (features, {"kind": "mlp"}),
        "resnet": ("cifar10", {"kind": "resnet"} | ({} if full_size else {"widths": [4]})),
    }
    pairs = [("gru", method) for method in REGULARIZERS.kinds if method not in USER_KINDS]
    pairs += [("transformer", "mmd"), ("frozen", "wmmd"), ("mlp", "adv"), ("resnet", "orthogonal")]
    pairs += [("frozen", "guided")]

    def study(encoder: str, method: str) -> dict[str, Any]:
        task, settings = encoders[encoder]
        erases = {"head_steps": STEPS} if method in ("leace", "inlp") else {}
        decodes = {"reconstruction": 1} if method == "guided" else {}
        return {
            "name": "check",
            "tasks": [task],
            "encoders": [settings | {"width": 16}],
            "regularizers": [{"name": method} | erases | decodes],
            "weights": [0.1],
            "probes": {"max_steps": 300 if full_size else 10},
        }

    return [Case(*pair, study(*pair)) for pair in pairs]


def _invent_table(rows: int, words: int) -> pd.DataFrame:
    """One word and one number give away the label, and another of each the attribute."""
    rng = np.random.default_rng(0)
    y, s = rng.integers(2, size=(2, rows))
    fillers = (rng.choice(_WORDS[4:], rng.integers(2, 2 + words)) for _ in range(rows))
    texts = [
        " ".join([_WORDS[i], *f, _WORDS[2 + j]]) for i, j, f in zip(y, s, fillers, strict=True)
    ]
    a, b = rng.normal(3 * np.stack([y, s]))
    return pd.DataFrame({"y": y, "s": s, "text": texts, "a": a, "b": b})


def invent_images(shape: tuple[int, ...], rows: int = 400) -> Rows:
    rng = np.random.default_rng(0)
    y, s = rng.integers(2, size=(2, rows))
    pixels = rng.integers(128, size=(rows, *shape)) + (40 * y + 80 * s).reshape(-1, 1, 1, 1)
    images = [image.tobytes() for image in pixels.astype(np.uint8)]
    return Rows(pd.DataFrame({IMAGE: images, "label": y.astype(str), "attribute": s.astype(str)}))


def _invent_bert(folder: Path, sizes: dict[str, Any]) -> None:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS]
    BertTokenizer({piece: place for place, piece in enumerate(pieces)}).save_pretrained(folder)
    BertModel(BertConfig(**sizes)).save_pretrained(folder)
