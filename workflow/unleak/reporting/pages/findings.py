"""What a study found, in sentences."""

import textwrap
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from unleak.reporting.pages.statement import Statement
from unleak.reporting.tables.formats import score
from unleak.selection.choices import NO_CANDIDATE, WITHIN_BUDGET, over_seeds
from unleak.selection.columns import CANDIDATE, SETTING
from unleak.selection.standing import furthest_check
from unleak.store.audit_records import LEAST_TEST_GROUPS
from unleak.store.check_records import told_apart
from unleak.store.parquet import study_table
from unleak.store.paths import StudyPaths, format_weight
from unleak.store.study_records import Origin, StudyRecord

Row = Mapping[Hashable, Any]

DISAGREEMENT = 0.02
"""The least lead of the strongest probe over the paper's that counts as a disagreement."""
_MANY_TRUNCATED = 0.05
_ROUND_IT = (
    "Balanced codes hide far more: add --regularizer balanced, or list balanced in the study file."
)


@dataclass(frozen=True)
class Answer:
    """What a study found for one task and encoder."""

    setting: str
    headline: str
    statement: Statement | None = None
    """The statement of the one model that `unleak export` takes."""
    comparison: str = ""
    """Sentences that compare it with its other seeds, and with the probe of Colombo et al."""

    def as_text(self, briefly: bool = False) -> str:
        opening = textwrap.fill(f"{self.setting}: {self.headline}", 100)
        return f"{opening}\n\n{self.statement.as_text(briefly)}" if self.statement else opening


def answers_in(paths: StudyPaths) -> list[Answer]:
    models, chosen = (study_table(paths, name) for name in ("models", "recommendation"))
    study = StudyRecord.read(paths.description)
    checks = None if "checks" in study.left_out else study_table(paths, "checks")
    return list(answers(over_seeds(models), chosen, study, checks))


def answers(
    candidates: pd.DataFrame, chosen: pd.DataFrame, study: StudyRecord, checks: pd.DataFrame | None
) -> Iterator[Answer]:
    for row in chosen.to_dict("records"):
        here = candidates[
            (candidates["task"] == row["task"]) & (candidates["encoder"] == row["encoder"])
        ]
        setting = f"{row['task']}, {row['encoder']}"
        if row["choice"] == NO_CANDIDATE:
            headline = "No model is recommended: each method diverged or collapsed at every λ."
            yield Answer(setting, headline)
            continue
        comparison = " ".join([*_over_seeds(row, study), _disagreement(here, row, study)])
        yield Answer(setting, _headline(row, study, checks), _statement(row, study), comparison)


def _statement(row: Row, study: StudyRecord) -> Statement | None:
    own = [m for m in study.featured if [m.task, m.encoder] == [row[c] for c in SETTING]]
    if not own:
        return None
    return Statement(
        audits={m.attribute or m.audit.attribute: m.audit for m in own},
        origin=study.origins.get(row["task"], Origin()),
        model=f"{candidate_name(row, study)} on {row['encoder']}, seed {own[0].seed}",
        before={m.attribute or m.audit.attribute: m.before for m in own if m.before},
        way_out="" if any(method.codes for method in study.methods) else _ROUND_IT,
        kept=own[0],
    )


def candidate_name(row: Row, study: StudyRecord) -> str:
    if row["regularizer"] in study.baselines:
        return f"{row['regularizer']} (no regulariser)"
    if row["regularizer"] in study.without_weight:
        return str(row["regularizer"])
    return f"{row['regularizer']} at λ = {format_weight(row['weight'])}"


def _headline(row: Row, study: StudyRecord, checks: pd.DataFrame | None) -> str:
    name = candidate_name(row, study)
    is_rung = any(method.rung for method in study.methods if method.name == row["regularizer"])
    rows = "test" if is_rung else "validation"
    if row["choice"] != WITHIN_BUDGET:
        why = _against_budget(row, study, checks, rows)
        if is_rung:
            return f"No model is recommended: the ladder ends at {name}, which is not cleared.{why}"
        return (
            "No model is recommended: none is clearly within the leakage budget on validation "
            f"rows. The nearest is {name}.{why}"
        )
    budget = f"the leakage budget of {score(row['budget'])}"
    if score(row["budget_within"]) not in (score(row["budget"]), score(None)):
        budget += f" ({score(row['budget_within'])} within a label)"
    if isinstance(row["attribute"], str) and row["attribute"]:
        budget += f' for "{row["attribute"]}"'
    text = f"Recommended: {name}, the best that is clearly within {budget} on {rows} rows."
    if row["excess"] > 0:
        text += " On test rows it is over that budget." + _against_budget(
            row, study, checks, "test"
        )
    elif row["verdict"] != "no leak found" and row["seeds"] == 1:
        text += " Test rows do not clear it."
    if row["seeds"] > 1:
        text += f' Of its {row["seeds"]} seeds, the worst verdict is "{row["verdict"]}".'
    return text


def _against_budget(row: Row, study: StudyRecord, checks: pd.DataFrame | None, rows: str) -> str:
    """A sentence on the check that fares worst."""
    if checks is None:
        return ""
    own = checks[(checks[CANDIDATE] == [row[column] for column in CANDIDATE]).all(axis=1)]
    name, value, budget = furthest_check(own, study.max_leakage, rows)
    written, limit = told_apart(value, budget)
    if value > budget:
        return f" On {rows} rows, {name} is {written}, over the budget of {limit}."
    if rows == "test":
        return ""
    return (
        f" On {rows} rows, {name} is {written}, which is under the budget of {limit} by less than "
        "its sampling error."
    )


def _over_seeds(row: Row, study: StudyRecord) -> Iterator[str]:
    if row["seeds"] > 1:
        accuracy, leakage = (score(row[c], row[f"{c}_sd"]) for c in ("accuracy", "leakage"))
        yield (
            f"Over its {row['seeds']} seeds, {candidate_name(row, study)} has an accuracy of "
            f"{accuracy} and a leakage of {leakage} (mean ± standard deviation)."
        )
    else:
        yield "Each model has one seed, and another would give other scores."


def _disagreement(candidates: pd.DataFrame, chosen: Row, study: StudyRecord) -> str:
    """Both probes by balanced accuracy: the paper's plain accuracy gains from a common value."""
    scored = candidates.dropna(subset="leakage")
    gaps = scored["leakage"] - scored["leakage_paper_balanced"]
    if gaps.max() < DISAGREEMENT:
        return f"No probe finds even {DISAGREEMENT} more than the paper's, on any model."
    row = scored.loc[[gaps.idxmax()]].to_dict("records")[0]
    sentence = (
        f"The paper's probe finds at least {DISAGREEMENT} less than the strongest for "
        f"{(gaps >= DISAGREEMENT).sum()} of {len(scored)} models, and misses the most for "
        f"{candidate_name(row, study)}: {score(row['leakage_paper_balanced'])} against "
        f"{score(row['leakage'])}."
    )
    budget = chosen["budget"]
    passed = ((scored["leakage_paper_balanced"] <= budget) & (scored["leakage"] > budget)).sum()
    return sentence + (f" Of the models over the budget, it would pass {passed}." if passed else "")


def data_cautions(models: pd.DataFrame, study: StudyRecord) -> Iterator[str]:
    for task, data in study.data.items():
        yield from (f"{task}: {note}" for note in data.notes)
    for row in models.drop_duplicates(SETTING).to_dict("records"):
        share = row["truncated_rows"] / sum(cell.rows for cell in study.data[row["task"]].cells)
        if share >= _MANY_TRUNCATED:
            yield (
                f"{row['task']}, {row['encoder']}: {share:.0%} of the texts were truncated. Raise "
                "the encoder's max_length if their ends matter."
            )
    for model in study.featured:
        if (groups := model.audit.test_groups) and min(groups.values()) < LEAST_TEST_GROUPS:
            of = f' of "{model.attribute}"' if model.attribute else ""
            yield (
                f"{model.task}: some attribute value{of} has only {min(groups.values())} groups "
                "among the test rows. The figures describe those few, and say little of others."
            )


def cautions(models: pd.DataFrame) -> Iterator[str]:
    """One line for each run that did not go as planned."""
    for row in models.to_dict("records"):
        name = (
            f"{row['task']}, {row['encoder']}, {row['regularizer']}, "
            f"λ = {format_weight(row['weight'])}, seed {row['seed']}"
        )
        if row["status"] == "diverged":
            yield f"{name}: diverged at step {row['step']}."
        if row["status"] == "collapsed":
            yield f"{name}: collapsed, as it does not clearly beat guessing the commonest label."
        if row["skipped_penalties"]:
            yield f"{name}: the penalty was skipped in {row['skipped_penalties']} batches."
        if row["partial_penalties"]:
            yield f"{name}: the penalty left rows out in {row['partial_penalties']} batches."
        if row["inner_split"] == "train":
            yield f"{name}: the task has no aux rows, so the inner loop used training rows."
