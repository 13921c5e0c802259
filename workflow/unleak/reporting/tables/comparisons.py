"""Is one method better than another? Each pair at its best λ, on the same test rows."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

import pandas as pd

from unleak.reporting.differences import Scored, difference, holm
from unleak.reporting.tables.formats import MISSING
from unleak.selection.choices import seeds_of
from unleak.selection.columns import CANDIDATE, SETTING
from unleak.selection.results import Result, Score

_SCORES: tuple[Score, ...] = ("leakage", "accuracy")
_FIELDS = {"value": "{}", "low": "{}_low", "high": "{}_high", "p": "{}_p_uncorrected"}
_NUMBERS = [column.format(score) for score in _SCORES for column in _FIELDS.values()]
_SIDES = ["a", "weight_a", "width_a", "b", "weight_b", "width_b"]
LEVEL = 0.05
ONE_SEED = "one seed"
UNCLEAR = "no clear difference"
_NOTE = (
    "Differences are A minus B, with 95% intervals that cover the test rows or groups and the "
    "seeds. Each p is corrected by Holm's method for all pairs of its task and encoder. A winner "
    "leaks less at p < 0.05, and is neither narrower nor clearly less accurate."
)
_OF_ONE_SEED = (
    " With one seed, intervals and p speak of the two models and not of their methods, so no "
    "winner is named."
)


def comparisons_table(best: pd.DataFrame, results: list[Result]) -> pd.DataFrame:
    chosen = best.dropna(subset="weight").groupby(SETTING, sort=False)
    rows = [row for _, methods in chosen for row in _pairs(methods, results)]
    table = pd.DataFrame(rows, columns=[*SETTING, "attribute", *_SIDES, "seeds", *_NUMBERS])
    table = table.astype(dict.fromkeys(_NUMBERS, float))
    # Accuracy is one question for each pair, however many attributes repeat it.
    return judged_pairs(table, {"leakage": SETTING, "accuracy": [*SETTING, "attribute"]})


def judged_pairs(table: pd.DataFrame, families: Mapping[str, list[str]]) -> pd.DataFrame:
    """Correct each score's p among the pairs of one family, and say what each pair shows."""
    for score, family in families.items():
        own = table.groupby(family)[f"{score}_p_uncorrected"]
        table[f"{score}_p"] = own.transform(lambda p: holm(p.to_numpy()))
    accuracies = [score for score in families if score != "leakage"]
    findings = [_finding(row, accuracies) for row in table.to_dict("records")]
    return table.join(pd.DataFrame(findings, columns=["winner", "finding"], dtype="str"))


def difference_columns(score: str, a: Sequence[Scored], b: Sequence[Scored]) -> dict[str, float]:
    return {_FIELDS[key].format(score): x for key, x in asdict(difference(a, b)).items()}


def _pairs(methods: pd.DataFrame, results: list[Result]) -> Iterator[dict[str, Any]]:
    models = [seeds_of(key, results) for key in methods[CANDIDATE].itertuples(index=False)]
    for place, name in enumerate(models[0][0].by_attribute):
        scored = [
            (seeds[0], {r.key["seed"]: _scored(r.each_attribute()[place]) for r in seeds})
            for seeds in models
        ]
        for (a, of_a), (b, of_b) in combinations(scored, 2):
            # A partial report may have other seeds of each.
            if shared := sorted(of_a.keys() & of_b.keys()):
                row = a.key | _side("a", a) | _side("b", b)
                for score in _SCORES:
                    sides = ([of[seed][score] for seed in shared] for of in (of_a, of_b))
                    row |= difference_columns(score, *sides)
                yield row | {"attribute": name, "seeds": len(shared)}


def _side(side: str, result: Result) -> dict[str, Any]:
    return {
        side: result.entry.regularizer,
        f"weight_{side}": result.key["weight"],
        f"width_{side}": result.model.width,
    }


def _scored(result: Result) -> dict[Score, Scored]:
    accuracy, split = result.model.outcome.accuracy, result.entry.probe.model.tokens.data.id
    assert result.audit is not None
    assert accuracy is not None
    scores: dict[Score, float] = {"leakage": result.audit.leakage, "accuracy": accuracy}
    return {name: Scored(score, result.influence(name), split) for name, score in scores.items()}


def _finding(row: Mapping[Hashable, Any], accuracies: Sequence[str]) -> tuple[str | None, str]:
    """The winner, if there is one, and why."""
    # A study is about methods, and one model does not stand for its method.
    if "seeds" in row and row["seeds"] < 2:
        return None, ONE_SEED
    if not row["leakage_p"] < LEVEL:
        return None, UNCLEAR
    less, more, sign = ("a", "b", 1) if row["leakage"] < 0 else ("b", "a", -1)
    flaws = {
        "narrower": row[f"width_{less}"] < row[f"width_{more}"],
        "less accurate": any(row[f"{x}_p"] < LEVEL and sign * row[x] < 0 for x in accuracies),
    }
    if found := [flaw for flaw, has_it in flaws.items() if has_it]:
        return None, f"{row[less]} leaks less, but is {' and '.join(found)}"
    return row[less], f"{row[less]} wins"


def printable_comparisons(table: pd.DataFrame) -> pd.DataFrame:
    names = [*SETTING, *(["attribute"] if table["attribute"].nunique() > 1 else []), "a", "b"]
    note = _NOTE + (_OF_ONE_SEED if (table["seeds"] < 2).any() else "")
    return printable_pairs(table, names, {score: score for score in _SCORES}, note)


def printable_pairs(
    table: pd.DataFrame, names: list[str], titles: Mapping[str, str], note: str
) -> pd.DataFrame:
    """Each pair's `names`, its differences in the scores of `titles`, and its finding."""
    texts = table[names].rename(columns={"a": "A", "b": "B"})
    for score, title in titles.items():
        ends = table[[score, f"{score}_low", f"{score}_high"]].map(_signed).to_numpy()
        texts[f"{title}, A − B"] = [f"{value} ({low} to {high})" for value, low, high in ends]
        texts[f"p, {title}"] = table[f"{score}_p"].map(_p_value)
    texts["finding"] = table["finding"]
    texts.attrs["notes"] = [note]
    return texts


def _signed(value: float) -> str:
    return MISSING if pd.isna(value) else f"{value:+z.3f}".replace("-", "−")


def _p_value(p: float) -> str:
    if pd.isna(p):
        return MISSING
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def conclusions(table: pd.DataFrame) -> Iterator[str]:
    """A sentence for each task, encoder and attribute, which names all winners and no other."""
    for (task, encoder, attribute), pairs in table.groupby([*SETTING, "attribute"], sort=False):
        opening = f"{task}, {encoder}" + (
            f", {attribute}" if table["attribute"].nunique() > 1 else ""
        )
        won = pairs.assign(loser=pairs["a"].mask(pairs["a"] == pairs["winner"], pairs["b"]))
        beaten = won.groupby("winner", sort=False)["loser"].agg(", ".join)
        if len(beaten):
            wins = "; ".join(f"{winner} beats {losers}" for winner, losers in beaten.items())
            yield f"{opening}: {wins}. No other pair has a winner."
        elif (pairs["finding"] == ONE_SEED).all():
            yield f"{opening}: one seed cannot show that a method is better. Run three or more."
        else:
            yield f"{opening}: no method is shown to be better than another."
