"""One audit, as tables for people."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from unleak.reporting.tables.formats import UNDEFINED, interval, score
from unleak.settings.tasks import SPLITS
from unleak.store.audit_records import Audit
from unleak.store.check_records import CHECK_KINDS, Check, worst_first
from unleak.store.data_records import Cell

_MEANINGS = {
    "leakage": "Balanced accuracy of the probe that is strongest on validation rows.",
    "leakage_paper": "Plain accuracy of the paper's probe, an MLP on the raw embeddings.",
    "chance": "Balanced accuracy of guessing.",
    "floor": "What the label alone gives away.",
    "leakage_within": "Within one label, which validation rows choose. Read it against chance.",
    "leakage_value": "Of the worst attribute value against the rest. Chance is 0.5.",
    "exposed": "The share of one value's rows that a probe picks out at 1% false positives.",
    "correlation": "The rank correlation of the strongest probe's guesses with the number.",
    "reidentified": "The share of people whom half of their rows pick out, by the other half.",
    "reidentified_chance": "That share by chance.",
    "certified": "What no probe at all can beat, with 95% confidence.",
    "leakage_pooled": "From all rows of a group together. It includes what their labels show.",
    "leakage_scores": "From the classifier's scores alone, as its callers see them.",
    "leakage_shuffled": "The control: the same probe on a shuffled attribute. Expect chance.",
    "auc": "Area under the strongest probe's ROC curve. Chance is 0.5.",
    "compression": "How much shorter that probe codes the attribute. 1 is not at all.",
    "scale": "Mean standard deviation of a dimension.",
    "effective_rank": "About how many directions are in use.",
    "dropped_directions": "Directions that are constant, or hold only rounding.",
    "accuracy": "Of the predicted label.",
    "balanced_accuracy": "Mean recall over the labels.",
    "majority": "The accuracy of always guessing the commonest label.",
    "macro_f1": "Mean F1 over the labels.",
    "tpr_gap": "How much a label's recall differs between attribute values.",
    "parity_gap": "The largest difference in how often a label is predicted.",
}
_WORST_SHOWN = 3
_FORMATS = {"scale": ".3g", "effective_rank": ".1f", "dropped_directions": "d"}


@dataclass(frozen=True)
class AuditTables:
    audit: Audit
    checks: pd.DataFrame
    figures: pd.DataFrame
    probes: pd.DataFrame
    labels: pd.DataFrame

    @classmethod
    def of(cls, audit: Audit) -> Self:
        return cls(audit, _checks(audit), _figures(audit), _probes(audit), _labels(audit))


def _checks(audit: Audit) -> pd.DataFrame:
    shown = [
        check
        for kind in CHECK_KINDS
        for place, check in enumerate(worst_first(audit.checks, kind))
        if place < _WORST_SHOWN or kind in ("label", "pooled") or check == audit.deciding
    ]
    rows = (
        {
            "check": check.title,
            "score": score(check.test.score),
            "95% interval": interval(*check.bounds),
            "limit": score(check.limit),
            "result": check.verdict + _standing(check, audit),
        }
        for check in shown
    )
    return pd.DataFrame(rows)


def _standing(check: Check, audit: Audit) -> str:
    if check.kind == "pooled" and not audit.linked:
        return " (does not count)"
    return "" if check.counts else " (need not be cleared)"


def _figures(audit: Audit) -> pd.DataFrame:
    rows = []
    for name, meaning in _MEANINGS.items():
        if name == "majority" and audit.accuracy is None:
            continue
        if (value := getattr(audit, name)) is None:
            why = audit.undefined.get(name, "this audit did not measure it")
            rows.append((name, UNDEFINED, "", f"{why[0].upper()}{why[1:]}."))
            continue
        low, high = (getattr(audit, f"{name}_{end}", None) for end in ("low", "high"))
        bounds = "" if low is None else interval(low, high)
        rows.append((name, format(value, _FORMATS.get(name, ".3f")), bounds, meaning))
    return pd.DataFrame(rows, columns=["figure", "value", "95% interval", "meaning"])


def _probes(audit: Audit) -> pd.DataFrame:
    ranked = sorted(
        audit.probes, key=lambda p: p.validation_loss or -p.validation_balanced_accuracy
    )
    return pd.DataFrame(
        (
            (
                p.probe,
                p.fitted_on,
                score(p.validation_balanced_accuracy),
                score(p.balanced_accuracy),
            )
            for p in ranked
        ),
        columns=["probe", "fitted on", "validation", "test"],
    )


def _labels(audit: Audit) -> pd.DataFrame:
    within = {found.label: found for found in audit.within_labels}
    rows = []
    for label in dict.fromkeys(cell.label for cell in audit.cells if cell.label):
        found, recall = within.get(label), audit.recall.get(label)
        rows.append(
            {
                "label": label,
                "test rows": sum(
                    c.rows for c in audit.cells if (c.split, c.label) == ("test", label)
                ),
                "recall": UNDEFINED if recall is None else score(recall),
                "leakage": score(found.leakage) if found else "not tested",
                "95% interval": interval(found.low, found.high) if found else "",
                "chance": score(found.chance) if found else "",
            }
        )
    return pd.DataFrame(rows)


def printable_cells(cells: Iterable[Cell]) -> pd.DataFrame:
    table = pd.DataFrame(map(dict, cells))
    table["attribute"] = table["attribute"].replace("", "(left out)")
    counts = table.set_index(["label", "attribute", "split"])["rows"].unstack(fill_value=0)
    counts = counts[[split for split in SPLITS if split in counts]].map("{:,}".format).reset_index()
    return counts if table["label"].any() else counts.drop(columns="label")
