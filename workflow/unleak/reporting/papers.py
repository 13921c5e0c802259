"""The scores that papers publish."""

import math

from unleak.study.specs import ModelSpec

_METHODS = ("none", "adv", "mi", "w", "j", "fr", "mmd", "sd")
_BERT = "bert-base-uncased"
# Colombo et al. 2022, tables 1 and 3: λ, accuracy and leakage in per cent, in the order of
# _METHODS. Table 3's rows for gender with the RNN repeat table 1's, so only their CE is kept.
_COLOMBO = {
    ("dial-sentiment", "gru"): (
        (0, 1, 0.1, 10, 10, 10, 10, 10),
        (73.2, 71.9, 71.6, 69.3, 70.0, 57.6, 70.3, 70.4),
        (68.7, 56.1, 56.3, 50.0, 54.1, 52.0, 55.7, 56.5),
    ),
    ("dial-sentiment", _BERT): (
        (0, 0.1, 0.1, 0.01, 10, 10, 0.1, 0.1),
        (76.2, 74.9, 74.5, 72.3, 56.7, 57.4, 71.0, 73.8),
        (76.7, 72.3, 70.3, 54.2, 56.7, 57.4, 56.2, 54.3),
    ),
    ("dial-mention", "gru"): (
        (0, 0.1, 10, 10, 10, 10, 10, 10),
        (77.5, 77.0, 70.0, 77.6, 73.4, 75.6, 77.8, 77.8),
        (66.1, 55.4, 55.7, 50.0, 53.3, 53.6, 58.0, 56.8),
    ),
    ("dial-mention", _BERT): (
        (0, 0.1, 10, 0.01, 1, 1, 0.1, 0.1),
        (81.7, 82.2, 74.9, 79.0, 53.5, 60.0, 80.0, 78.4),
        (79.1, 75.3, 55.0, 53.0, 56.9, 60.0, 52.4, 52.3),
    ),
    ("pan16-age", "gru"): (
        (0, 1, 0.1, 10, 1, 10, 10, 10),
        (85.7, 82.5, 81.9, 82.9, 81.3, 63.3, 83.3, 80.0),
        (60.0, 57.1, 56.7, 50.0, 53.8, 50.0, 50.1, 50.0),
    ),
    ("pan16-age", _BERT): (
        (0, 0.01, 0.1, 0.01, 1, 10, 0.1, 0.1),
        (87.0, 87.0, 86.2, 84.3, 66.3, 64.4, 85.2, 80.2),
        (65.0, 60.0, 62.0, 52.1, 57.5, 56.5, 54.4, 52.4),
    ),
    ("pan16-gender", "gru"): ((0,), (85.7,), (59.1,)),
    ("pan16-gender", _BERT): (
        (0, 0.01, 0.1, 0.01, 1, 1, 0.1, 0.1),
        (87.0, 87.3, 86.8, 83.7, 62.7, 62.1, 85.7, 80.7),
        (65.0, 61.3, 63.9, 51.7, 54.3, 58.1, 51.4, 51.7),
    ),
}
_DATA_DIFFERS = {
    "dial": "Our DIAL tweets are drawn anew, without repeats or tweets of both labels, and no user "
    "crosses splits.",
    "pan16": "Our PAN16 tweets are those of your hydrated copy, without repeats, and no author "
    "crosses splits.",
}
_SELECTION_DIFFERS = "We choose the step and λ on validation rows, among accurate ones only."

# fairlib's test figures over five seeds (INLP: one), recomputed from the results in its repository
# by its own rule of least DTO on validation rows: accuracy and TPR gap, each with its deviation.
FAIRLIB_BIOS = [
    ("no debiasing", 0.8225, 0.0024, 0.1489, 0.0081),
    ("adversary", 0.8166, 0.0022, 0.0926, 0.0077),
    ("diverse adversaries", 0.8200, 0.0018, 0.1000, 0.0024),
    ("INLP", 0.8163, math.nan, 0.0998, math.nan),
    ("balanced training", 0.8383, 0.0025, 0.0946, 0.0091),
    ("FairBatch", 0.8210, 0.0014, 0.1159, 0.0046),
]

# Sarhan et al. 2020: target and sensitive accuracy on each of these tasks.
_TASKS = ("german", "adult", "cifar10", "cifar100", "yaleb")
_BASELINE = ((0.87, 0.80), (0.85, 0.84), (0.98, 0.23), (0.72, 0.31), (0.78, 0.96))
# By the settings `entropy` and `priors`. The whole method's figures are those that Avlonitis et al.
# (2021) quote. The others, and the baseline's, are read off the bars of its figure 3, to ±0.01.
_PUBLISHED = {
    (True, "orthogonal"): (
        *((0.77, 0.71), (0.852, 0.6826), (0.9725, 0.1907)),
        *((0.7074, 0.1447), (0.8923, 0.5292)),
    ),
    (False, "none"): ((0.74, 0.71), (0.85, 0.77), (0.97, 0.28), (0.70, 0.15), (0.88, 0.67)),
    (True, "none"): ((0.73, 0.72), (0.85, 0.70), (0.97, 0.29), (0.70, 0.16), (0.85, 0.62)),
    (False, "orthogonal"): ((0.74, 0.71), (0.85, 0.78), (0.97, 0.10), (0.69, 0.15), (0.86, 0.65)),
    (True, "same"): ((0.70, 0.71), (0.85, 0.71), (0.96, 0.26), (0.70, 0.14), (0.87, 0.59)),
}


def colombo_scores(model: ModelSpec) -> tuple[float, float, float, str] | None:
    """λ, accuracy, leakage and how we differ, if the paper has that task, encoder and method."""
    task = model.tokens.data.task
    scores = zip(*_COLOMBO.get((task.slug, model.encoder.slug), ()), strict=True)
    if not (found := dict(zip(_METHODS, scores, strict=False)).get(model.regularizer.kind)):
        return None
    weight, accuracy, leakage = found
    differences = f"{_DATA_DIFFERS[task.kind]} {_SELECTION_DIFFERS}"
    return weight, round(accuracy / 100, 3), round(leakage / 100, 3), differences


def sarhan_scores(model: ModelSpec) -> tuple[float, ...]:
    """Target and sensitive accuracy, if the paper has that task and method."""
    task, method = model.tokens.data.task.kind, model.regularizer
    figures: tuple[tuple[float, float], ...] = _BASELINE if method.is_baseline else ()
    if method.ablation:
        figures = _PUBLISHED.get(method.ablation, ())
    return dict(zip(_TASKS, figures, strict=False)).get(task, ())
