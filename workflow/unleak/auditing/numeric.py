"""An attribute that is a number. Its ranges are the audit's values, and these checks look across
and inside them, so that no badly placed cut hides a leak."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

from unleak.auditing.checks import Evidence, Question
from unleak.auditing.values import against_rest, comparable
from unleak.data.columns import RANGES
from unleak.data.enough import LEAST_IN_A_SPLIT
from unleak.data.rare import is_rare
from unleak.probes.guesses import FittedProbe, Guesses, strongest
from unleak.probes.panel import QUICK_PANEL, Trial
from unleak.probes.rows import AuditRows
from unleak.probes.samples import Codes
from unleak.reading.numbers import even_edges
from unleak.reading.vectors import Mask, Numbers
from unleak.settings.table_task import LEAST_VALUE_ROWS
from unleak.store.check_records import Check

_NARROW_RANGES, _MOST_CATEGORIES = 16, 200
_PANEL = (*QUICK_PANEL, "neighbours", "lookup")


def correlation(rows: AuditRows, guesses: Guesses) -> float | None:
    """Spearman's correlation between the numbers and the ranks that a probe expects of them."""
    if rows.numbers is None:
        return None
    ranks = pd.Series(rows.numbers).rank().groupby(rows.attribute.codes).mean().to_numpy()
    expected = pd.Series(softmax(guesses.logits, axis=1) @ ranks)
    if expected.nunique() < 2:
        return 0.0
    return float(expected.corr(pd.Series(rows.numbers[guesses.rows]), "spearman"))


def cut_checks(found: Evidence) -> Iterator[Check]:
    """Ask at each quartile which side a row is on, and whether it lies between the outer two.

    The second finds a U-shaped leak. A side of one value has its own check already.
    """
    rows, floor = found.rows, found.floor
    if rows.numbers is None:
        return
    least = pd.Series(rows.numbers).groupby(rows.attribute.codes).min().to_numpy()
    order, names = least.argsort(), rows.attribute.names
    places = order.argsort()[rows.attribute.codes]
    cuts = [math.ceil(edge) for edge in even_edges(places, RANGES)]
    runs = [(0, cut) for cut in cuts] + [(cuts[0], cuts[-1])]
    for start, end in (run for run in runs if 1 < run[1] - run[0] < len(order) - 1):
        change = partial(against_rest, values=order[start:end])
        subject = " or ".join(f'"{names[value]}"' for value in order[start:end])
        question = Question(rows, "cut", subject, found.tolerance, floor and floor.changed(change))
        yield question.check([probe.changed(change) for probe in found.further])


def narrow_checks(found: Evidence) -> Iterator[Check]:
    """Ask whether numbers can be told apart that share a range, as codes may be.

    Whole numbers that repeat are taken as categories, and others are cut into narrow ranges.
    """
    rows, numbers = found.rows, found.rows.numbers
    if numbers is None or len(np.unique(numbers)) <= len(rows.attribute.names):
        return
    classes = numbers
    is_used = _are_learnable(classes, found.trial)
    if not (are_categories := is_used.mean() >= 0.5):
        classes = np.digitize(numbers, even_edges(numbers, _NARROW_RANGES)).astype(float)
        is_used = _are_learnable(classes, found.trial)
    if len(values := np.unique(classes[is_used])) < 2:
        return
    trial = found.trial.among(is_used, values.searchsorted(classes))
    probes = trial.attempts(_PANEL, found.setup)
    paired = [probe.changed(partial(_against_decoy, labels=rows.labels)) for probe in probes]
    if all(len(np.unique(part.truth)) == 2 for part in (paired[0].validation, paired[0].test)):
        yield Question(rows, "narrow", "", found.tolerance).check(paired)
    if are_categories:
        yield from _plainest_category(trial, probes, values, found.tolerance)


def _are_learnable(classes: Numbers, trial: Trial) -> Mask:
    """Which rows have a class that is common, and that every fold's probe can learn and tune."""
    rows, each = trial.rows, pd.Series(classes)

    def count(chosen: Mask) -> "pd.Series[int]":
        return pd.Series(chosen).groupby(classes).transform("sum")

    sizes = each.value_counts().head(_MOST_CATEGORIES)
    is_common = each.isin(sizes.index[sizes >= LEAST_VALUE_ROWS])
    is_common &= ~is_rare(each, pd.Series(rows.units))
    if rows.fold is not None and rows.fold.any():
        folds = pd.Series(rows.fold).mask(trial.validation)
        is_common &= folds.groupby(classes).transform("nunique") > 1
    fewest = np.minimum(count(trial.fitting), count(trial.validation))
    return np.asarray(is_common & (fewest >= LEAST_IN_A_SPLIT))


def _against_decoy(guesses: Guesses, labels: Codes) -> Guesses:
    """Let a probe choose between each row's class and that of another row of its label.

    Guessing gives 0.5, however many the classes are and whatever the label says of them.
    """
    rng, own = np.random.default_rng(0), labels[guesses.rows]
    decoy = guesses.truth.copy()
    for label in np.unique(own):
        decoy[own == label] = rng.permutation(decoy[own == label])
    side = rng.integers(2, size=len(decoy))
    pairs = np.column_stack([guesses.truth, decoy])
    logits = np.take_along_axis(guesses.logits, np.where(side[:, None], pairs[:, ::-1], pairs), 1)
    differs = decoy != guesses.truth
    return Guesses(logits[differs], side[differs], guesses.rows[differs])


def _plainest_category(
    trial: Trial, probes: list[FittedProbe], values: Numbers, tolerance: float
) -> Iterator[Check]:
    """Test the category that validation rows show best. It is too small to be cleared."""
    validation = strongest(probes).validation
    value = min(range(len(values)), key=lambda each: against_rest(validation, each).loss)
    if comparable(trial, np.ones_like(trial.test), value):
        question = Question(trial.rows, "category", f"{values[value]:.15g}", tolerance)
        change = partial(against_rest, values=value)
        yield question.check([probe.changed(change) for probe in probes], required=False)
