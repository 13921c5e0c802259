"""Settings for Yale B, chosen with no test image: `yaleb_search.py [KEY=VALUE ...]`.

The arguments are those after Snakemake's `--config`, and a run with them must have got as far as
`tokenize`. Each candidate trains on the 190 training images. It is scored on the images of the 30
lights that the published split does not use, each counted in the group of the nearest light that
it does. The groups are weighed as among the test images.

We took the highest `person` − `lighting` / 2, both read from the sampled code.
"""

import sys
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import torch
from sklearn.neural_network import MLPClassifier

from unleak.auditing.replication import logistic_guesses
from unleak.cli.configured import read_config
from unleak.data.builtin.yaleb import LIGHTING, read_faces
from unleak.data.dataset import IMAGE
from unleak.encoders.inputs import Features
from unleak.probes.samples import Sample
from unleak.settings.training import TrainingSettings
from unleak.study.grid import expand
from unleak.study.jobs import JobContext
from unleak.study.loading import configured, load_study
from unleak.study.specs import ModelSpec
from unleak.training.corpus import Corpus
from unleak.training.job import build_objective, model_for
from unleak.training.loop import Loop
from unleak.training.sampler import Batches

SEEDS = (0, 1)
AXES: dict[str, list[float]] = {
    "steps": [1200, 3600],
    "cooldown": [0.5],
    "entropy_weight": [1, 3],
    "prior_weight": [0.0001, 0.0003, 0.001, 0.003],
    "initial_std": [0.05, 1],
}


@dataclass(frozen=True)
class Validation:
    images: Features
    table: pd.DataFrame
    """`label`, `attribute` and `weight`."""


def direction(light: tuple[int, int]) -> np.ndarray:
    azimuth, elevation = np.radians(light)
    flat = np.cos(elevation)
    return np.array([flat * np.sin(azimuth), flat * np.cos(azimuth), np.sin(elevation)])


def nearest_group(light: tuple[int, int]) -> str:
    return LIGHTING[max(LIGHTING, key=lambda used: direction(used) @ direction(light))]


def unused_lights(spec: ModelSpec, context: JobContext, corpus: Corpus) -> Validation:
    archive = spec.tokens.data.downloads[0]
    faces = read_faces(context.folder(archive) / archive.source.file).table
    table = faces[faces["attribute"].isna()]
    # From the names, such as yaleB01_P00A+070E-35.pgm.
    groups = table["file"].map(lambda name: nearest_group((int(name[12:16]), int(name[17:20]))))
    held_out = {group: lights - 1 for group, lights in Counter(LIGHTING.values()).items()}
    features = corpus.record.features
    assert features is not None
    pixels = np.frombuffer(b"".join(table[IMAGE]), np.uint8).reshape(len(table), *features.shape)
    weights = groups.map(held_out) / groups.map(groups.value_counts())
    images = Features(pixels, torch.device("cpu"), features.channels)
    return Validation(images, table.assign(attribute=groups, weight=weights))


def changed(spec: ModelSpec, candidate: dict[str, float]) -> ModelSpec:
    own = {k: v for k, v in candidate.items() if k in TrainingSettings.model_fields}
    method = spec.regularizer.changed({k: v for k, v in candidate.items() if k not in own})
    training = spec.training.model_copy(update=own)
    return ModelSpec(**dict(spec) | {"training": training, "regularizer": method})


def scores(
    spec: ModelSpec, context: JobContext, corpus: Corpus, validation: Validation, seed: int
) -> dict[str, float]:
    torch.manual_seed(seed)
    model = model_for(spec, context, corpus)
    batches = Batches(corpus, "train", spec.training, [seed])
    Loop(build_objective(spec, model, corpus), batches, spec.training).run(
        lambda step: None, lambda: False
    )
    rows, table, data = corpus.split("train"), validation.table, corpus.record.data
    seen = model.infer(corpus.inputs, rows)[-1]
    unseen = model.infer(validation.images, np.arange(len(table)))[-1]
    person = logistic_guesses(Sample(seen, corpus.label[rows]), unseen)
    probe = MLPClassifier((100, 100), max_iter=500, random_state=seed)
    lighting = probe.fit(seen, corpus.attribute[rows]).predict(unseen)
    hits = {
        "person": np.array(data.labels)[person] == table["label"],
        "lighting": np.array(data.attribute_values)[lighting] == table["attribute"],
    }
    return {name: float(np.average(hit, weights=table["weight"])) for name, hit in hits.items()}


def main() -> None:
    torch.set_num_threads(1)
    config = configured(
        read_config(sys.argv[1:]),
        None,
        study="orthogonal",
        regularizers=["orthogonal"],
        seeds=[0],
    )
    spec = next(e.probe.model for e in expand(load_study(config)).entries if e.task == "yaleb")
    context = JobContext(config.results)
    corpus = Corpus.read(context.folder(spec.tokens), torch.device("cpu"))
    validation = unused_lights(spec, context, corpus)
    for values in product(*AXES.values()):
        candidate = dict(zip(AXES, values, strict=True))
        model = changed(spec, candidate)
        found = pd.DataFrame(scores(model, context, corpus, validation, seed) for seed in SEEDS)
        print(candidate, found.mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
