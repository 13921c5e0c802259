"""Settings for Yale B, from its 190 training images alone: `yaleb_search.py [KEY=VALUE ...]`.

The arguments are those after Snakemake's `--config`, and a run with them must have got as far as
`tokenize`. Each candidate trains five times, leaving out one lighting group of each person, and new
classifiers then read person and lighting from the images left out. The group differs from person
to person: with one light unseen for all, no probe could be scored on it.

Naming a person under a light that it never saw them in is too hard to rank candidates by. So `fit`
is the same score on a second sample of the training images, after training on all 190. We took the
lowest `lighting` with a `fit` of 0.85 or more.
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
import torch

from unleak.auditing.probes.samples import Sample, accuracy
from unleak.auditing.replication import logistic_guesses
from unleak.cli.configured import read_config
from unleak.store.embeddings import Matrix
from unleak.study.grid import expand
from unleak.study.jobs import JobContext
from unleak.study.loading import load_study
from unleak.study.specs import ModelSpec
from unleak.training.corpus import Corpus
from unleak.training.inputs import Indices
from unleak.training.job import build_objective, model_for
from unleak.training.loop import Loop
from unleak.training.sampler import Batches

GROUPS = 5
TRAINING: dict[str, list[float]] = {"learning_rate": [1e-3], "weight_decay": [1e-4, 5e-3]}
METHOD: dict[str, list[float]] = {
    "entropy_weight": [1, 10],
    "prior_weight": [0.0003, 0.003, 0.03],
    "initial_std": [0.05],
}
PUBLISHED: dict[str, float] = {
    "learning_rate": 1e-4,
    "weight_decay": 0.05,
    "entropy_weight": 1,
    "prior_weight": 0.037,
    "initial_std": 1,
}


def candidates() -> Iterator[dict[str, float]]:
    yield PUBLISHED
    axes = TRAINING | METHOD
    for values in product(*axes.values()):
        yield dict(zip(axes, values, strict=True))


def changed(spec: ModelSpec, candidate: dict[str, float]) -> ModelSpec:
    training = spec.training.model_copy(update={name: candidate[name] for name in TRAINING})
    method = spec.regularizer.changed({name: candidate[name] for name in METHOD})
    return ModelSpec(**dict(spec) | {"training": training, "regularizer": method})


def sampled_code(
    spec: ModelSpec, context: JobContext, corpus: Corpus, rows: Indices, seed: int
) -> Matrix:
    torch.manual_seed(seed)
    model = model_for(spec, context, corpus)
    batches = Batches(corpus, "train", spec.training, [seed])
    loop = Loop(build_objective(spec, model, corpus), batches, spec.training)
    loop.run(lambda step: None, lambda: False)
    code = model.embed(corpus, rows).sampled
    assert code is not None
    return code


def fold(spec: ModelSpec, context: JobContext, turn: int) -> dict[str, float]:
    corpus = Corpus.read(context.folder(spec.tokens), torch.device("cpu"))
    rows = corpus.split("train")
    columns = {"person": corpus.label[rows], "lighting": corpus.attribute[rows]}
    out = (columns["person"] + columns["lighting"]) % GROUPS == turn
    corpus.rows.loc[rows[out], "split"] = "left out"
    code = sampled_code(spec, context, corpus, rows, turn)
    return {
        name: accuracy(truth[out], logistic_guesses(Sample(code[~out], truth[~out]), code[out]))
        for name, truth in columns.items()
    }


def fit(spec: ModelSpec, context: JobContext) -> float:
    corpus = Corpus.read(context.folder(spec.tokens), torch.device("cpu"))
    rows = corpus.split("train")
    first, second = np.split(sampled_code(spec, context, corpus, np.tile(rows, 2), seed=0), 2)
    person = corpus.label[rows]
    return accuracy(person, logistic_guesses(Sample(first, person), second))


def main() -> None:
    torch.set_num_threads(1)
    config = read_config(sys.argv[1:], study="orthogonal", regularizers=["orthogonal"], seeds=[0])
    entries = expand(load_study(config)).entries
    spec = next(entry.probe.model for entry in entries if entry.task == "yaleb")
    context = JobContext(config.results)
    for candidate in candidates():
        model = changed(spec, candidate)
        scores = pd.DataFrame(fold(model, context, turn) for turn in range(GROUPS))
        print(
            candidate, scores.assign(fit=fit(model, context)).mean().round(3).to_dict(), flush=True
        )


if __name__ == "__main__":
    main()
