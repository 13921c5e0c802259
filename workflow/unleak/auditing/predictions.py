"""How good a classifier's predictions are, and how they differ between attribute values."""

import math

import numpy as np

from unleak.probes.rows import AuditRows
from unleak.probes.samples import (
    Codes,
    accuracy,
    balanced_accuracy,
    count_pairs,
    majority_rate,
)
from unleak.store.audit_records import Predictions

FIGURES = ("accuracy", "balanced_accuracy", "macro_f1", "tpr_gap", "parity_gap")
_EMPTY_CELLS_SHOWN = 3
_LEAST_GAIN = 0.05


def is_collapsed(labels: Codes, guesses: Codes) -> bool:
    """Whether guesses fail to beat the commonest label's rate by two standard errors.

    Where that label is very common, a useful model may not beat it. A clear gain in balanced
    accuracy then counts too.
    """
    majority = majority_rate(labels)
    margin = 2 * math.sqrt(majority * (1 - majority) / len(labels))
    present, rows = np.unique(labels, return_counts=True)
    rates = np.bincount(guesses, minlength=present.max() + 1)[present] / len(guesses)
    by_luck = 2 * math.sqrt(np.sum(rates * (1 - rates) / rows)) / len(present)
    gain = balanced_accuracy(labels, guesses) - 1 / len(present)
    return bool(
        accuracy(labels, guesses) <= majority + margin and gain <= max(by_luck, _LEAST_GAIN)
    )


def judge_predictions(rows: AuditRows) -> tuple[Predictions, dict[str, str]]:
    """Score the predictions, and give the reason for each score that is undefined."""
    if rows.label is None or rows.scores is None:
        return Predictions(), dict.fromkeys(FIGURES, "it needs labels and the classifier's scores")
    if (width := rows.scores.shape[1]) != len(rows.label.names):
        why = f"it needs a score for each of the {len(rows.label.names)} labels, and has {width}"
        return Predictions(), dict.fromkeys(FIGURES, why)
    guesses = rows.scores.argmax(axis=1)
    validation, test = rows.within("validation"), rows.within("test")
    held_out = rows.label.codes[validation], guesses[validation]
    y, guess, s = rows.label.codes[test], guesses[test], rows.attribute.codes[test]
    cells = rows.label_counts(test)
    right = guesses == rows.label.codes
    hits = rows.label_counts(test & right)
    predicted = count_pairs(guess, s, (len(rows.label.names), len(rows.attribute.names)))
    rows_of, hits_of = cells.sum(axis=1), hits.sum(axis=1)

    undefined, macro_f1 = {}, None
    if rows_of.all():
        macro_f1 = float(np.mean(2 * hits_of / (rows_of + predicted.sum(axis=1))))
    else:
        label = rows.label.names[rows_of.argmin()]
        undefined["macro_f1"] = f'0 of the {len(y):,} test rows have the label "{label}"'
    if not cells.all():
        undefined["tpr_gap"] = _empty_cells(cells, rows.label.names, rows.attribute.names)
    recall = zip(rows.label.names, hits_of, rows_of, strict=True)
    by_value = hits.sum(axis=0) / cells.sum(axis=0)
    return Predictions(
        collapsed=is_collapsed(*held_out),
        accuracy=accuracy(y, guess),
        balanced_accuracy=balanced_accuracy(y, guess),
        validation_balanced_accuracy=balanced_accuracy(*held_out),
        macro_f1=macro_f1,
        recall={name: hit / count if count else None for name, hit, count in recall},
        accuracy_by_value=dict(zip(rows.attribute.names, by_value, strict=True)),
        tpr_gap=_tpr_gap(hits, cells),
        validation_tpr_gap=_tpr_gap(
            rows.label_counts(validation & right), rows.label_counts(validation)
        ),
        parity_gap=np.ptp(predicted / cells.sum(axis=0), axis=1).max(),
    ), undefined


def _tpr_gap(hits: Codes, cells: Codes) -> float | None:
    """As fairlib: each label's summed distance from its overall rate, then the root mean square."""
    if not cells.all():
        return None
    overall = hits.sum(axis=1, keepdims=True) / cells.sum(axis=1, keepdims=True)
    return float(np.sqrt(np.mean(np.abs(hits / cells - overall).sum(axis=1) ** 2)))


def _empty_cells(cells: Codes, labels: tuple[str, ...], values: tuple[str, ...]) -> str:
    empty = [
        f'0 of the {cells[y].sum():,} test rows with the label "{labels[y]}" have "{values[s]}"'
        for y, s in np.argwhere(cells == 0)
    ]
    more = len(empty) - _EMPTY_CELLS_SHOWN
    return "; ".join(empty[:_EMPTY_CELLS_SHOWN]) + (
        f"; {more} more empty cells" if more > 0 else ""
    )
