"""What a reviewer signs: one model's audit in plain words. Every page and card opens with it."""

import math
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from unleak.reporting.tables.formats import interval, plain_text, score
from unleak.store.audit_records import (
    CLEAR_FLOOR,
    LEAST_TEST_GROUPS,
    Audit,
    Kept,
    Reidentification,
    worst_audit,
)
from unleak.store.check_records import Check, Verdict
from unleak.store.study_records import Origin

_LISTED = 8
NOT_TESTED = "not tested"
FIT_AGAIN = "Or fit it again on rows like these, and read the new report."


@dataclass(frozen=True)
class Statement:
    audits: Mapping[str, Audit]
    """The audits, by attribute."""
    origin: Origin
    model: str = ""
    before: Mapping[str, Audit] = field(default_factory=dict)
    title: str = "This model"
    title_before: str = "Without protection"
    """The titles of the columns of `audits` and of `before`."""
    way_out: str = (
        "unleak erase lowers such a leak. If they serve one label, unleak run --embeddings hides "
        "far more."
    )
    """What to do about a leak."""
    more_rows: str = ""
    """How to score more rows, where giving more would not do that."""
    kept: Kept = field(default_factory=Kept)

    @property
    def audit(self) -> Audit:
        return worst_audit(self.audits.values())

    @property
    def verdict(self) -> Verdict:
        return self.audit.verdict

    @property
    def _name(self) -> str:
        name = self.audit.attribute
        return "the attribute" if name == "attribute" else f'"{name}"'

    @property
    def headline(self) -> str:
        audit, deciding = self.audit, self.audit.deciding
        if self.verdict == "leaks":
            is_pooled = deciding and deciding.kind == "pooled"
            source = "the rows of one group together" if is_pooled else "them"
            text = f"Someone who holds these embeddings can learn {self._name} from {source}."
        elif self.verdict == "inconclusive":
            text = f"These rows cannot settle whether the embeddings give {self._name} away."
        else:
            names = self._name if len(self.audits) == 1 else "any of the attributes"
            source = "these embeddings"
            if audit.test_groups and not audit.linked:
                source = "single rows of these embeddings"
            if any(map(_label_tells, self.audits.values())):
                source += ", beyond what the label gives away"
            text = f"Our probes could not read {names} from {source}."
        if audit.collapsed:
            text += (
                " The model has collapsed: it does not clearly beat guessing the commonest label."
            )
        return text

    def as_text(self, briefly: bool = False) -> str:
        """Write the statement for a terminal."""
        paragraphs = ["" if briefly else " ".join(self.findings), f"Next: {self.next_step}"]
        opening = f"Verdict: {self.verdict}. {self.headline} {self.audit.reason}"
        texts = [textwrap.fill(text, 100) for text in (opening, *paragraphs) if text]
        return "\n\n".join([texts[0], plain_text(self.scores), *texts[1:]])

    @property
    def facts(self) -> dict[str, str]:
        """What was audited."""
        audit, origin = self.audit, self.origin
        files = [f"{name} (SHA-256 {sha or 'unknown'})" for name, sha in origin.files.items()]
        rows = sum(cell.rows for cell in audit.cells)
        columns = {
            "reads": _listed(origin.inputs),
            "predicts": f'"{origin.label}"' if origin.label else "",
            "hides": _listed([n for n in self.audits if n != "attribute" and " × " not in n]),
            "groups by": f'"{origin.group}"' if origin.group else "",
        }
        facts = {
            "File": "; ".join(files[:3])
            + (f"; and {len(files) - 3} more" if len(files) > 3 else ""),
            "Rows": f"{rows:,}, of which {audit.scored_rows:,} were scored",
            "Columns": "; ".join(f"{role} {names}" for role, names in columns.items() if names),
            "Labels": _listed(list(dict.fromkeys(c.label for c in audit.cells if c.label))),
            "Embedding": ", ".join(filter(None, [self.model, _shape(audit)])),
            "Audited": _audited(audit),
        }
        return {name: text for name, text in facts.items() if text}

    @property
    def scores(self) -> pd.DataFrame:
        """What could be learned, and what the model's accuracy is."""
        rows = []
        for name, audit in self.audits.items():
            for question, answer, base in _questions(audit, self.origin):
                earlier = answer(self.before[name]) if name in self.before else ""
                rows.append((question, earlier, answer(audit), base))
        before, title = _titled(self.title_before, self.before), _titled(self.title, self.audits)
        titles = ["", before, title, "With no leak"]
        table = pd.DataFrame(rows, columns=titles).drop_duplicates("")
        table = table.sort_values("With no leak", key=lambda base: base == "", kind="stable")
        return table if self.before else table.drop(columns=before)

    @property
    def findings(self) -> Iterator[str]:
        """What the label gives away, what a person's rows do, and what is certain."""
        audit, label = self.audit, _label(self.origin)
        if len(self.audits) > 1:
            yield (
                "Verdicts: " + "; ".join(f"{n}, {a.verdict}" for n, a in self.audits.items()) + "."
            )
        if _label_tells(audit):
            yield (
                f"Whoever knows {label} guesses {self._name} at {score(audit.floor)} with no "
                "embedding at all. An accurate model cannot hide that much."
            )
        elif any(cell.label for cell in audit.cells):
            yield f"By itself, {label} says next to nothing of {self._name}."
        if audit.leakage_pooled is not None:
            yield _pooled(audit, self._name)
        if audit.correlation is not None:
            yield (
                f"The strongest probe's guesses of {self._name} have a rank correlation of "
                f"{audit.correlation:z.2f} with the true numbers."
            )
        yield from _picked_out(audit)
        if (check := audit.worst("exposed")) and check.verdict == "leaks":
            yield (
                f'A probe picks out {check.test.score:.0%} of the rows with "{check.subject}", and '
                f"wrongly names {check.test.base:.0%} of the others."
            )
        if audit.certified is not None:
            yield _certified(audit, self._name)
        if _holds_only_prediction(audit):
            yield (
                "The embedding holds little or nothing but the prediction. Such an embedding hides "
                "any attribute, and serves no other task."
            )
        else:
            yield from kept_in_words(self.kept)

    @property
    def untested(self) -> Iterator[str]:
        audit = self.audit
        if audit.reidentified is None:
            yield "Other attributes, re-identification of a person, and recovery of the input."
        else:
            yield "Other attributes, and recovery of the input."
        if (audit.certified or math.inf) > audit.floor + audit.tolerance:
            yield "Other probes. Leakage is a lower bound, and no verdict is a guarantee."
        tested = {found.label for found in audit.within_labels}
        if small := sorted({c.label for c in audit.cells if c.label and c.label not in tested}):
            yield f"Each of these labels alone, as it lacks rows of two values: {_listed(small)}."
        if audit.test_groups is None:
            yield "A person's rows together. No group has several, so each row counts as a person."
        elif audit.leakage_pooled is None:
            yield "A group's rows together, as they do not share one attribute value."
        else:
            yield "What the number of a group's rows gives away, and larger groups than these."
        pooled = [check for check in audit.checks if check.kind == "pooled" and audit.linked]
        if few := [c.subject for c in pooled if not c.counts and c.verdict == "inconclusive"]:
            yield f"The groups of {few[0]} rows or more alone, as they are too few."
        if audit.leakage_scores is None:
            yield "What a classifier's scores give away."

    @property
    def next_step(self) -> str:
        audit = self.audit
        if self.verdict == "leaks":
            steps = [f"Protect these embeddings as you protect {self._name} itself.", self.way_out]
        elif audit.is_outdated:
            steps = [
                "Do not sign this: the release that audited it missed some kinds of leak. Run the "
                "study again, or audit the folder on new rows."
            ]
        elif self.verdict == "inconclusive":
            steps = [f"Do not rely on them to hide {self._name} yet.", self._to_settle]
        elif audit.collapsed:
            steps = ["A model that has not learned its task hides anything. Do not ship it."]
        else:
            accepted = "what was not tested"
            if audit.unlinked:
                accepted += ", and that nobody can tell which rows share a group"
            steps = [
                f"If you accept {accepted}, this can be signed. Audit again when the data changes."
            ]
        if self.verdict != "no leak found" and all(map(_clears_rows, self.audits.values())):
            steps.append(
                "Single rows are cleared. If nobody who holds the embeddings can tell which rows "
                "share a group, state that with --unlinked."
            )
        return " ".join(filter(None, steps))

    @property
    def _to_settle(self) -> str:
        audit = self.audit
        if not (audit.rows_needed and audit.scored_rows):
            return audit.way_out or ""
        groups = f" in {audit.groups_needed:,} groups" if audit.groups_needed else ""
        return (
            f"About {audit.rows_needed:,} scored rows{groups} would settle it, which is "
            f"{audit.rows_needed / audit.scored_rows:.1f} times as much data. {self.more_rows}"
        ).strip()


def _clears_rows(audit: Audit) -> bool:
    """Whether all that stands in the way of a pass is a group's rows together."""
    of_rows = [check for check in audit.checks if check.kind != "pooled" and check.counts]
    has_enough = min((audit.test_groups or {"": 0}).values()) >= LEAST_TEST_GROUPS
    is_within_tested = audit.leakage_within is not None or not any(c.label for c in audit.cells)
    are_cleared = all(check.verdict == "no leak found" for check in of_rows)
    return audit.linked and has_enough and is_within_tested and are_cleared


def _audited(audit: Audit) -> str:
    when = f"{audit.date}, by unleak {audit.version}" if audit.version else "by unleak 0.1"
    return f"{when}, whose audit missed some kinds of leak" if audit.is_outdated else when


def _titled(title: str, audits: Mapping[str, Audit]) -> str:
    return f"{title} (collapsed)" if any(audit.collapsed for audit in audits.values()) else title


def _questions(audit: Audit, origin: Origin) -> Iterator[tuple[str, Callable[[Audit], str], str]]:
    """The worst check of each main kind, the one that decides the verdict, and the accuracies."""
    name = "the attribute" if audit.attribute == "attribute" else f'"{audit.attribute}"'
    for check in (
        audit.worst("overall"),
        audit.worst("label"),
        audit.worst("pooled"),
        audit.deciding,
    ):
        if check:
            yield check.question(name), _answer_to(check), score(check.test.base)
        # `leakage_within` is of the headline check, as test rows choose nothing there.
        if check and check.kind == "label" and (other := audit.headline("label") or check) != check:
            question = f'Guessing {name} within the label "{other.subject}", as in the tables'
            yield question, _answer_to(other), score(other.test.base)
    if audit.reidentified is not None and " × " not in audit.attribute:
        question = f"Picking out one of {_people(audit):,} people by half of their rows"
        yield question, _reidentified, score(audit.reidentified_chance)
    if audit.accuracy is not None:
        yield f"Accuracy in predicting {_label(origin)}", lambda a: score(a.accuracy), ""
        yield "Accuracy of guessing the commonest label", lambda a: score(a.majority), ""
        chance = f"{1 / len(audit.recall):.3f}"
        yield f"Balanced accuracy ({chance} by guessing)", lambda a: score(a.balanced_accuracy), ""
    for label, found in audit.other_labels.items():
        question = f'Reading "{label}" from the embedding ({score(found.chance)} by guessing)'
        yield question, _other_label(label), ""
    if " × " not in audit.attribute:
        for value in sorted(audit.accuracy_by_value, key=audit.accuracy_by_value.__getitem__)[
            :_LISTED
        ]:
            yield f'Accuracy where {name} is "{value}"', _accuracy_of(value), ""


def _answer_to(asked: Check) -> Callable[[Audit], str]:
    def written(audit: Audit) -> str:
        for check in audit.checks:
            if (check.kind, check.subject) == (asked.kind, asked.subject):
                return f"{score(check.test.score)} ({interval(*check.bounds)})"
        return NOT_TESTED

    return written


def _reidentified(audit: Audit) -> str:
    return NOT_TESTED if audit.reidentified is None else score(audit.reidentified)


def _people(found: Reidentification) -> int:
    return round(1 / (found.reidentified_chance or 1))


def _picked_out(found: Reidentification) -> Iterator[str]:
    """A sentence on whether people can be told apart, if that was measured."""
    if found.reidentified is not None:
        yield (
            f"Someone who has half of a person's rows picks out the other half for "
            f"{found.reidentified:.1%} of {_people(found):,} people, where chance gives "
            f"{found.reidentified_chance:.1%}. The verdict does not cover that."
        )


def _other_label(name: str) -> Callable[[Audit], str]:
    return lambda a: score(a.other_labels[name].accuracy) if name in a.other_labels else NOT_TESTED


def _accuracy_of(value: str) -> Callable[[Audit], str]:
    return lambda audit: score(audit.accuracy_by_value.get(value))


def _pooled(audit: Audit, name: str) -> str:
    outcome = {
        "leaks": f"give {name} away",
        "no leak found": f"did not give {name} away",
    }.get(audit.verdict_pooled or "", f"may give {name} away: the groups are too few to tell")
    scope = "covers that." if audit.linked else "does not cover that."
    if audit.unlinked:
        scope = (
            "leaves that out, as it was stated that nobody who holds the embeddings can tell which "
            "rows share a group."
        )
    return f"All rows of a group together {outcome}. The verdict {scope}"


def _certified(audit: Audit, name: str) -> str:
    within = (
        f", or {score(audit.certified_within)} within a label" if audit.certified_within else ""
    )
    groups = audit.certified_approximate and (
        " Few or uneven groups make that loose: an approximate bound is "
        f"{score(audit.certified_approximate)}."
    )
    return (
        f"The embedding takes {audit.codes} values. With 95% confidence, no probe at all can guess "
        f"{name} from one row's code at over {score(audit.certified)}{within}.{groups or ''} The "
        "bound is an average over rows like these. It does not cover a person's rows together, "
        "scores that come from more than the code, or a rare code that reveals its few rows."
    )


def kept_in_words(kept: Kept) -> Iterator[str]:
    """Sentences on what an embedding keeps, as far as that was measured."""
    if kept.rebuilt is not None:
        yield f"A linear map rebuilds {kept.rebuilt:.0%} of the input from the embedding."
    if kept.neighbours is not None:
        yield (
            f"It keeps {kept.neighbours:.0%} of a row's ten nearest neighbours, among "
            f"{kept.index_rows:,} rows."
        )


def _holds_only_prediction(audit: Audit) -> bool:
    labels = len({cell.label for cell in audit.cells if cell.label})
    return bool(labels) and ((audit.codes or math.inf) <= 2 * labels or audit.width < labels)


def _label_tells(audit: Audit) -> bool:
    return audit.floor >= audit.chance + CLEAR_FLOOR


def _label(origin: Origin) -> str:
    return f'"{origin.label}"' if origin.label else "the label"


def _shape(audit: Audit) -> str:
    return f"{audit.width:,} dimension{'s' if audit.width > 1 else ''}"


def _listed(names: "list[str] | tuple[str, ...]") -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(f'"{name}"' for name in names[:_LISTED]) + more
