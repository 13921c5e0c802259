"""Store what a release makes of invented data, for every later commit to open.

    python tests/releases/pin.py CHECKOUT_OF_THE_RELEASE tests/releases/COMMIT.tar.xz

It uses the release's commands alone. An archive is made once, and never changed.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import torch
import yaml
from transformers import BertConfig, BertModel, BertTokenizer

ROWS = 300
WORDS = ["cat", "dog", "fox", "north", "south", "red", "blue", "old", "new", "far", "near", "big"]
ROLES = {"kind": "table", "path": "pets.csv", "label": "label", "attributes": "side"}
GRU = {"name": "gru", "token_width": 6, "hidden_width": 4, "head_layers": [], "width": 4}
SHARED = {
    "weights": [1],
    "training": {"steps": 40, "warmup_steps": 4, "learning_rate": 0.02, "early_steps": [0]},
    "probes": {"max_steps": 10, "width": 8},
}
STUDIES = {
    "finished": SHARED
    | {
        "tasks": [
            ROLES | {"name": "text", "text": "text", "group": "owner"},
            ROLES | {"name": "features", "features": ["size", "age", "home", "coat"]},
            ROLES | {"name": "vectors", "embeddings": "vectors.npy"},
        ],
        "encoders": [
            GRU | {"tasks": ["text"]},
            {"name": "bert", "kind": "transformer", "model": "./bert", "tasks": ["text"]},
            {"name": "mlp", "layers": [4], "head_layers": [], "tasks": ["features"]},
            {"name": "as-given", "kind": "mlp", "layers": [], "tasks": ["vectors"]},
        ],
        "regularizers": [
            {"name": "wmmd", "tasks": ["text", "features"]},
            {"name": "coded", "kind": "wmmd", "codes": 6, "tasks": ["features"]},
            {"name": "leace", "head_steps": 20, "tasks": ["vectors"]},
        ],
    },
    "unfinished": SHARED
    | {
        "tasks": [ROLES | {"name": "text", "text": "text", "group": "owner"}],
        "encoders": [GRU],
        "regularizers": [{"name": "adv", "layers": [8]}],
        "steps": 60,
    },
}
EXPORTS = {
    "text": ("pets.csv", "--task", "text", "--encoder", "gru"),
    "pretrained": ("pets.csv", "--task", "text", "--encoder", "bert"),
    "features": ("pets.csv", "--task", "features", "--regularizer", "wmmd"),
    "codes": ("pets.csv", "--task", "features", "--regularizer", "coded"),
    "eraser": ("vectors.npy", "--task", "vectors"),
}
ERASING = ("--table", "pets.csv", "--attribute", "side", "--group", "owner")


def invent_inputs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"label": rng.choice(WORDS[:3], ROWS)})
    table["side"] = rng.choice(WORDS[3:5], ROWS)
    table["text"] = [
        " ".join(rng.permutation([*row, *rng.choice(WORDS[5:], rng.integers(3, 7))]))
        for row in table.to_numpy()
    ]
    table["owner"] = [f"owner {row % 50}" for row in range(ROWS)]
    table["size"] = (rng.normal(size=ROWS) + 3 * (table["label"] == "cat")).round(3)
    table["age"] = (rng.normal(size=ROWS) + 3 * (table["label"] == "dog")).round(3)
    table["home"], table["coat"] = rng.choice(WORDS[9:11], ROWS), rng.choice(WORDS[5:7], ROWS)
    table.to_csv("pets.csv", index=False)
    signs = np.column_stack([table["size"], table["age"], table["side"] == "north"])
    np.save("vectors.npy", (rng.normal(size=(ROWS, 12)) + np.tile(signs, 4)).astype(np.float32))

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    BertTokenizer({piece: place for place, piece in enumerate(pieces)}).save_pretrained("bert")
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 128}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=1, **sizes)
    BertModel(config).save_pretrained("bert")
    for name, study in STUDIES.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(study))


def command(*words):
    return [sys.executable, "-m", "unleak.cli.main", *words]


def unleak(*words):
    subprocess.run(command(*words), check=True)


def leave_a_checkpoint():
    """And, from an unbroken run, what it must lead to."""
    unleak("run", "--study", "unfinished.yaml", "--out", "unbroken")
    [embeddings] = Path("unbroken").glob("store/models/*/embeddings.parquet")
    shutil.copy(embeddings, "expected/resumed.parquet")
    shutil.rmtree("unbroken")
    with psutil.Popen(command("run", "--study", "unfinished.yaml")) as run:
        while not list(Path("results").glob("store/models/*/checkpoint/record.json")):
            time.sleep(0.002)
        for process in run.children(recursive=True):
            if "unleak.cli.job" in process.cmdline():
                process.send_signal(signal.SIGTERM)
    assert list(Path("results").glob("store/models/*/checkpoint/record.json"))


def pin(checkout):
    invent_inputs()
    Path("expected").mkdir()
    unleak("run", "--study", "finished.yaml")
    for name, (rows, *choice) in EXPORTS.items():
        unleak("export", "results/finished", f"exported/{name}", *choice, "--allow-over-budget")
        unleak("predict", f"exported/{name}", rows, "--out", f"expected/{name}.csv")
        unleak("embed", f"exported/{name}", rows, "--out", f"expected/{name}.npy")
    Path("expected/exports.json").write_text(json.dumps(EXPORTS))
    unleak("erase", "vectors.npy", *ERASING, "--out", "erased")
    unleak("embed", "erased", "vectors.npy", "--out", "expected/erased.npy")
    leave_a_checkpoint()


def without_bulk(member):
    """Logs and caches describe the machine, and pictures are large and can be drawn again."""
    name = Path(member.name)
    if name.name in (".snakemake", "cache", "tensorboard", "attempt.json", "report.html"):
        return None
    if name.suffix in (".log", ".pdf", ".png"):
        return None
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    checkout, archive = (Path(word).resolve() for word in sys.argv[1:])
    os.environ["PYTHONPATH"] = str(checkout / "workflow")
    with tempfile.TemporaryDirectory(prefix="release-") as folder, chdir(folder):
        pin(checkout)
        with tarfile.open(archive, "x:xz") as packed:
            packed.add(".", filter=without_bulk)
