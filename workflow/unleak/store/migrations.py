"""What only the files of earlier releases need. Each function gives today's form of one.

Two things cannot be done here. A setting that came later is marked `AddedLater` where it is
defined, and pipeline/current.py reads a user's table again if earlier rules may have misread it.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unleak.store.checksums import checksum

if TYPE_CHECKING:
    import pandas as pd

Stored = dict[str, Any]

FLAWED_AUDITS = (None, "0.2.0")
"""The versions whose audit is known to have cleared embeddings that leak."""
_LATER_OPTIONS = {
    "linked": None,
    "certify": False,
    "encoding": None,
    "id": None,
    "no_group": False,
    "embedding": None,
}
_MANY_DEGREES = 1e9
_SINCE_FIRST_RELEASE = ("checks", "comparisons", "best_weight_wide", "ladder")
_SKILL = ("balanced_accuracy", "balanced_accuracy_sd", "majority")
_OF_AN_AUDIT = (
    *("verdict_pooled", "excess_low", "excess_high", "floor_pooled", "rows_needed"),
    *("leakage_paper_low", "leakage_paper_high", "validation_leakage_paper"),
    *("codes", "certified_within", "certified", "leakage_value", "exposed"),
    *("correlation", "reidentified", "reidentified_chance"),
)
_STANDING = ("validation_excess", "validation_excess_high", "excess", "deciding_excess")
_KEPT = ("rebuilt", "neighbours")
_LATER_COLUMNS = {
    "models": ("majority", *_OF_AN_AUDIT, *_STANDING, *_KEPT),
    "attributes": _OF_AN_AUDIT,
    "leakage": ("validation_loss",),
    "recommendation": ("majority", *_STANDING),
    "best_weight": ("attribute", *_SKILL),
    "best_weight_wide": _SKILL,
    "fairness": _SKILL,
    "frontier": ("attribute", "removed_low", "removed_high", *_SKILL, *_KEPT),
    "ladder": ("leakage_pooled", *_SKILL, *_KEPT),
}


def upgraded_study(stored: Any) -> Any:
    """A study's description, in which the tables that its release lacked are left out."""
    if not isinstance(stored, dict) or "written_by" in stored:
        return stored
    return stored | {"left_out": (*stored.get("left_out", _SINCE_FIRST_RELEASE), "diagnosis")}


def upgraded_table(name: str, stored: "pd.DataFrame") -> "pd.DataFrame":
    """A study's table, with an empty column for each score that its release lacked."""
    lacking = [column for column in _LATER_COLUMNS.get(name, ()) if column not in stored]
    return stored.reindex(columns=[*stored.columns, *lacking])


def upgraded_audit(stored: Any) -> Any:
    """An audit whose checks give the scores that an earlier release stored beside them."""
    if not isinstance(stored, dict) or "headlines" in stored:
        return stored
    checks = stored.get("checks") or list(_checks_of_first_release(stored))
    headlines = {"label": labels[0]["label"]} if (labels := stored["within_labels"]) else {}
    for check in checks:
        if check["kind"] == "pooled" and check["test"]["score"] == stored["leakage_pooled"]:
            headlines["pooled"] = check["subject"]
    others = stored.get("other_labels") or {}
    if not others and stored.get("other_label_accuracy") is not None:
        score = {name: stored[f"other_label_{name}"] for name in ("accuracy", "chance")}
        others = {"other label": score}
    return stored | {"checks": checks, "headlines": headlines, "other_labels": others}


def _checks_of_first_release(audit: Stored) -> Iterator[Stored]:
    """It stored scores alone, and no interval on validation rows. That of test rows stands in."""
    rows = sum(cell["rows"] for cell in audit["cells"] if cell["split"] == "test")

    def reading(score: float, low: float, high: float, base: float, rows: int) -> Stored:
        excess = {"excess_low": low - base, "excess_high": high - base, "freedom": _MANY_DEGREES}
        return {"score": score, "low": low, "high": high, "base": base, "rows": rows} | excess

    def check(
        kind: str, subject: str, found: Stored, base: float, validation_base: float
    ) -> Stored:
        score, low, high = found["leakage"], found["low"], found["high"]
        chosen, limit = found["validation_leakage"], base + audit["tolerance"]
        verdict = "leaks" if low > limit else "no leak found" if high < limit else "inconclusive"
        margin, count = high - score, found.get("test_rows", rows)
        return {
            "kind": kind,
            "subject": subject,
            "probe": found["probe"],
            "allowance": audit["tolerance"],
            "chance": found["chance"],
            "required": kind != "pooled",
            "verdict": verdict,
            "test": reading(score, low, high, base, count),
            "validation": reading(chosen, chosen - margin, chosen + margin, validation_base, count),
            "validation_score": chosen,
        }

    def found(name: str) -> Stored:
        bounds = {end: audit[f"{name}_{end}"] for end in ("low", "high")}
        return audit | {"leakage": audit[name]} | bounds

    floors = audit["floor"], audit["validation_floor"]
    yield check("overall", "", found("leakage"), *floors)
    for label in audit["within_labels"]:
        yield check("label", label["label"], label, label["chance"], label["chance"])
    if audit["leakage_pooled"] is not None:
        yield check("pooled", "", found("leakage_pooled"), *floors)


def without_later_options(options: Mapping[str, Any]) -> Stored:
    """The options of a run as an earlier release hashed them, so that its study file still fits."""
    return {
        key: value for key, value in options.items() if (key, value) not in _LATER_OPTIONS.items()
    }


def card_names_file(card: Path, source: Path) -> bool:
    """Whether a folder that has no record of its fitted rows was fitted on this very file."""
    text = card.read_text(encoding="utf-8") if card.exists() else ""
    return source.is_file() and f"SHA-256 {checksum(source)}" in text
