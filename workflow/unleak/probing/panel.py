"""The probes that every snapshot faces."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import torch

from unleak.probing.mlp import Predictor, fit_mlp, paper_width
from unleak.probing.samples import Sample, accuracy, balanced_accuracy
from unleak.probing.whitening import Whitening
from unleak.storage.audit_records import PAPER_PROBE, WHITENED_PROBE, ProbeScore
from unleak.storage.embeddings import Embeddings
from unleak.study.settings.probes import ProbeSettings
from unleak.study.settings.tasks import SPLITS


def run_panel(
    embeddings: Embeddings, settings: ProbeSettings, device: torch.device, *, full: bool = True
) -> tuple[ProbeScore, ...]:
    """Unless `full`, the whitened probe is fitted once, on all the rows that it may see."""
    splits = _by_split(embeddings)
    width = settings.width or paper_width(embeddings.vectors.shape[1])
    fit = partial(fit_mlp, settings=settings, width=width, device=device)

    paper = fit(splits["train"], splits["validation"], balanced=False)
    scores = [_score(paper, splits, PAPER_PROBE, "train", dropped=0)]
    for name, fitting in _fitting_sets(splits, full):
        whiten = Whitening.fit(fitting.vectors)
        samples = {"fitting": fitting, "validation": splits["validation"], "test": splits["test"]}
        white = {key: replace(part, vectors=whiten(part.vectors)) for key, part in samples.items()}
        probe = fit(white["fitting"], white["validation"], balanced=True)
        scores.append(_score(probe, white, WHITENED_PROBE, name, whiten.dropped))
    return tuple(scores)


def _by_split(embeddings: Embeddings) -> dict[str, Sample]:
    codes = pd.factorize(embeddings.rows["attribute"], sort=True)[0].astype(np.int64)
    masks = {split: (embeddings.rows["split"] == split).to_numpy() for split in SPLITS}
    return {split: Sample(embeddings.vectors[mask], codes[mask]) for split, mask in masks.items()}


def _fitting_sets(splits: Mapping[str, Sample], full: bool) -> Iterator[tuple[str, Sample]]:
    if not len(splits["aux"]):
        yield "train", splits["train"]
        return
    if full:
        # A regulariser can equalise its training rows by rote, and they then mislead a probe.
        yield "aux", splits["aux"]
    yield "train+aux", splits["train"] + splits["aux"]


def _score(
    predict: Predictor, splits: Mapping[str, Sample], probe: str, fitted_on: str, dropped: int
) -> ProbeScore:
    validation = splits["validation"].attribute, predict(splits["validation"].vectors)
    test = splits["test"].attribute, predict(splits["test"].vectors)
    return ProbeScore(
        probe=probe,
        fitted_on=fitted_on,
        validation_accuracy=accuracy(*validation),
        validation_balanced_accuracy=balanced_accuracy(*validation),
        accuracy=accuracy(*test),
        balanced_accuracy=balanced_accuracy(*test),
        dropped_directions=dropped,
    )
