"""The `guide` job: a classifier of the attribute from the input and the label.

It is fitted on `train` and stopped on validation rows. No other row reaches it.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from unleak.compute.tensors import write_tensors
from unleak.encoders.inputs import Indices, Texts
from unleak.probes.calibration import calibration
from unleak.probes.classical import decisions
from unleak.probes.guesses import Guesses
from unleak.probes.mlp import ProbeSetup, Recipe, fit_networks
from unleak.probes.network import Network
from unleak.probes.samples import Codes, Logits, Sample
from unleak.reading.vectors import Mask
from unleak.settings.probes import ProbeSettings
from unleak.store.data_records import GuideRecord
from unleak.store.embeddings import FURTHER_ATTRIBUTE, Matrix
from unleak.store.paths import GUIDE
from unleak.study.jobs import JobContext
from unleak.study.specs import GuideSpec
from unleak.training.corpus import Corpus

_LABEL_SIZE = 3
"""The size of the label's indicator, beside inputs whose dimensions have a mean variance of 1."""


def guide(spec: GuideSpec, context: JobContext) -> GuideRecord:
    device = torch.device("cpu")
    encoded = context.folder(spec.encoded) if spec.encoded else None
    corpus = Corpus.read(context.folder(spec.tokens), device, encoded)
    training = corpus.split("train")
    rows = np.concatenate([training, corpus.split("validation")])
    is_training = np.arange(len(rows)) < len(training)
    x = _inputs(corpus, rows, is_training)
    columns = ["attribute", *corpus.rows.filter(like=FURTHER_ATTRIBUTE)]
    estimates, scores = [], {}
    for column in columns:
        s = pd.factorize(corpus.rows[column].iloc[rows], sort=True)[0]
        fitting, validation = is_training & (s >= 0), ~is_training & (s >= 0)
        if isinstance(x, sparse.csr_array):
            fits = _fit_linear(x, s, fitting)
        else:
            fits = _fit_network(x, s, fitting, validation)
        guesses = min(
            (_calibrated(logits, s, validation) for logits in fits),
            key=lambda each: each.among(validation).loss,
        )
        scores[column] = guesses.among(validation).score
        estimates.append(softmax(guesses.logits[is_training] + np.log(np.bincount(s[fitting])), 1))
    table = torch.from_numpy(np.hstack(estimates).astype(np.float32))
    write_tensors(context.folder(spec) / GUIDE, {"training": table})
    return GuideRecord(validation_scores=scores)


def _inputs(corpus: Corpus, rows: Indices, is_training: Mask) -> Matrix | sparse.csr_array:
    labels = np.eye(len(corpus.record.data.labels), dtype=np.float32)[corpus.label[rows]]
    if isinstance(corpus.inputs, Texts):
        texts = corpus.inputs.as_lists(rows)
        weighting = TfidfVectorizer(
            analyzer=_pieces_and_pairs, sublinear_tf=True, max_features=200_000
        )
        weighting.fit(text for text, trains in zip(texts, is_training, strict=True) if trains)
        return sparse.csr_array(
            sparse.hstack([weighting.transform(texts), sparse.csr_array(labels)])
        )
    x = corpus.inputs.take(rows).flatten(1).numpy()
    x -= x[is_training].mean(axis=0)
    return np.hstack([x / (x[is_training].std() or 1), _LABEL_SIZE * labels])


def _pieces_and_pairs(ids: list[int]) -> list[int]:
    return [*ids, *((first + 1 << 32) + second for first, second in pairwise(ids))]


def _fit_linear(x: sparse.csr_array, s: Codes, fitting: Mask) -> list[Logits]:
    models = (LogisticRegression(C=c, class_weight="balanced", max_iter=300) for c in (0.3, 3))
    return [decisions(model.fit(x[fitting], s[fitting]), x) for model in models]


def _fit_network(x: Matrix, s: Codes, fitting: Mask, validation: Mask) -> list[Logits]:
    network = Network([x.shape[1], 256, int(s.max()) + 1], dropout=0.3)
    samples = [Sample(x[fitting], s[fitting])], [Sample(x[validation], s[validation])]
    setup = ProbeSetup(ProbeSettings(), torch.device("cpu"))
    recipe = Recipe(batch_size=256, learning_rate=2e-3, weight_decay=1)
    return [predict(x) for predict in fit_networks(network, *samples, setup, recipe)]


def _calibrated(logits: Logits, s: Codes, validation: Mask) -> Guesses:
    return Guesses(calibration(logits[validation], s[validation])(logits), s, np.arange(len(s)))
