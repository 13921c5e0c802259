"""A whole sweep, from tokens to tables, against a plain script: `python benchmarks/sweep.py`.

The script trains and probes the same models one after another, with torch on all cores. It looks at
each as often as we do, on as many rows. It gives each snapshot the paper's probe and a logistic
one, and leaves the last model's audit to `unleak.audit`. So it gets our own audit's speed, and does
a little less: it has no whitened MLP on snapshots, and stores nothing but a table.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import plain
import torch
from harness import ratio, record, seconds_of
from sklearn.linear_model import LogisticRegression
from torch import Tensor

import unleak
from unleak.encoders.base import Tokens
from unleak.encoders.inputs import Indices
from unleak.probes.paper import paper_recipe
from unleak.probes.samples import Sample
from unleak.settings.probes import ProbeSettings
from unleak.settings.study import Study
from unleak.settings.tasks import SPLITS
from unleak.store.paths import SHIPPED
from unleak.study.grid import expand
from unleak.study.jobs import JobContext
from unleak.study.specs import ModelSpec
from unleak.training.corpus import Corpus
from unleak.training.job import read_corpus
from unleak.training.sampler import Batches

BySplit = dict[str, Tensor]
STUDY: dict[str, Any] = {
    "name": "sweep",
    "tasks": [{"name": "person-era", "max_rows": 8000}],
    "encoders": [{"name": "gru", "tokenizer": "google-bert/bert-base-uncased"}],
    "regularizers": ["none", {"name": "sd", "weights": [1]}],
    "seeds": [0, 1],
    "training": {"steps": 600, "warmup_steps": 20, "learning_rate": 0.001, "snapshot_rows": 500},
}


@torch.no_grad()
def embed(model: plain.Gru, corpus: Corpus, rows: Indices) -> Tensor:
    parts = np.array_split(rows, 1 + len(rows) // 256)
    batches = (cast(Tokens, corpus.inputs.take(part)) for part in parts)
    z = torch.cat([model.eval()(batch.ids, batch.lengths) for batch in batches])
    model.train()
    return z.cpu()


def plain_training(
    spec: ModelSpec, context: JobContext, at_snapshot: Callable[[BySplit, BySplit], float]
) -> tuple[plain.Gru, Corpus, dict[str, Any]]:
    """`at_snapshot` scores the embeddings against the attribute."""
    corpus, training = read_corpus(spec, context, torch.device(context.device)), spec.training
    torch.manual_seed(spec.seed)
    model = plain.Gru(corpus.record.vocabulary_size).to(corpus.device)
    batches = Batches(corpus, "train", training, [spec.seed])
    step = plain.stepper(
        model, batches.__next__, sinkhorn=spec.weight > 0, rate=training.learning_rate
    )
    rows = {split: corpus.sample(split, training.snapshot_rows) for split in SPLITS}
    s = {split: torch.tensor(corpus.attribute[rows[split]]) for split in SPLITS}
    scores: dict[str, Any] = {}
    for done in range(1, training.steps + 1):
        step()
        is_snapshot = done % (training.steps // training.snapshots) == 0
        if is_snapshot or done % (training.steps // training.evaluations) == 0:
            splits = SPLITS if is_snapshot else ("aux", "validation")
            z = {split: embed(model, corpus, rows[split]) for split in splits}
            linear = LogisticRegression(max_iter=1000).fit(z["aux"], s["aux"])
            scores[f"linear {done}"] = linear.score(z["validation"], s["validation"])
        if is_snapshot:
            scores[f"snapshot {done}"] = at_snapshot(z, s)
    return model, corpus, scores


def paper_probe(z: BySplit, s: BySplit) -> float:
    settings = ProbeSettings()
    recipe = paper_recipe(Sample(z["train"].numpy(), s["train"].numpy()), settings)
    rows = z["train"], s["train"], z["validation"], s["validation"]
    return plain.probe(*rows, settings.max_steps, recipe.least_stretch)


def plain_model(spec: ModelSpec, context: JobContext) -> dict[str, Any]:
    model, corpus, scores = plain_training(spec, context, paper_probe)
    whole = embed(model, corpus, np.arange(len(corpus.rows)))
    columns: dict[str, Any] = {
        name: corpus.rows[name] for name in ("attribute", "label", "group", "split")
    }
    audit = unleak.audit(
        whole, **columns, scores=model.eval().head(whole).detach(), n_jobs=-1, progress=False
    )
    return scores | {"leakage": audit.leakage}


def main() -> None:
    specs = [entry.probe.model for entry in expand(Study.model_validate(STUDY)).entries]
    with tempfile.TemporaryDirectory() as folder:
        context = JobContext(Path(folder, "results"), "cpu")
        Path(folder, "sweep.yaml").write_text(json.dumps(STUDY))

        def snakemake(last_rule: str) -> None:
            command = [sys.executable, "-m", "snakemake", "--snakefile", SHIPPED / "Snakefile"]
            words = [
                "--cores",
                "all",
                "--until",
                last_rule,
                "--config",
                "study=sweep.yaml",
                "device=cpu",
            ]
            subprocess.run(
                [*map(str, command), *words], cwd=folder, check=True, capture_output=True
            )

        def script() -> None:
            table = pd.DataFrame([plain_model(spec, context) for spec in specs])
            table.to_csv(Path(folder, "plain.csv"))

        snakemake("tokenize")
        ours = seconds_of(partial(snakemake, "correlate"))
        record({"sweep": ratio(seconds_of(script), ours)})


if __name__ == "__main__":
    main()
