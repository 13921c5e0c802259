import numpy as np
import pandas as pd
import pytest

from unleak.reporting.pages.findings import answers
from unleak.reporting.tables.chosen import printable_weights
from unleak.reporting.tables.frontier import frontier_table
from unleak.reporting.tables.published import fairness_table, printable_fairness
from unleak.selection.choices import choose_weights, over_seeds, recommend
from unleak.selection.columns import AUDIT_FIGURES, KEPT, MODEL
from unleak.selection.standing import standings
from unleak.store.study_records import Method, StudyRecord

STUDY = StudyRecord(
    name="test",
    fingerprint="",
    max_accuracy_loss=0.05,
    max_leakage=None,
    tolerance=0.05,
    methods=(Method(name="CE", kind="none"), Method(name="w", kind="w")),
    data={},
    versions={},
)
BASELINE = ("CE", 0, "ok", 0.80, 0.70, 0.70)


def checks_of(models, margin):
    """An overall check and one within a label for each model, with that margin of error."""
    bases = {"leakage": models["validation_floor"], "leakage_within": 0.5}
    tables = []
    for name, base in bases.items():
        score = models[f"validation_{name}"]
        ends = {"low": score - margin, "high": score + margin}
        reading = {"score": score, "base": base, "freedom": np.inf} | ends
        reading |= {f"excess_{end}": bound - base for end, bound in ends.items()}
        tables.append(
            models[[*MODEL, "attribute", "rung"]]
            .assign(kind="overall" if name == "leakage" else "label", subject="cat")
            .assign(required=True, allowance=0.05, chosen_score=score)
            .assign(score=models[name], base=0.5, excess_high=models[name] + margin - 0.5)
            .assign(high=models[name] + margin)
            .assign(**{f"validation_{key}": value for key, value in reading.items()})
        )
    return pd.concat(tables, ignore_index=True)


def judged(rows, budget=None, margin=0.005, **changes):
    given = ["regularizer", "weight", "status", "validation_balanced_accuracy"]
    models = pd.DataFrame(rows, columns=[*given, "validation_leakage", "leakage"])
    defaults = dict.fromkeys(
        ["accuracy", "validation_accuracy", "majority", "chance", "width", *KEPT, *AUDIT_FIGURES],
        0.5,
    )
    others = {name: value for name, value in defaults.items() if name not in models}
    names = {"task": "t", "encoder": "e", "attribute": "", "verdict": "leaks", "rung": np.nan}
    names["seed"] = models.groupby(["regularizer", "weight"]).cumcount()
    models = models.join(pd.DataFrame(others | names | changes, models.index))
    checks = checks_of(models, margin)
    return over_seeds(models.merge(standings(checks, budget))), checks


def candidates(*given, **changes):
    return judged(*given, **changes)[0]


def best(*rows):
    return choose_weights(candidates(rows), STUDY)


def recommended(rows, budget=None, study=STUDY, **changes):
    study = study.model_copy(update={"max_leakage": budget})
    offered, checks = judged(rows, budget, **changes)
    table = recommend(offered, study)
    return table.iloc[0], next(answers(offered, table, study, checks)).headline


def test_the_best_weight_is_chosen_on_validation_and_reported_on_test():
    chosen = best(
        BASELINE,
        ("w", 0.1, "ok", 0.79, 0.65, 0.51),
        ("w", 1, "ok", 0.76, 0.60, 0.66),
        ("w", 10, "ok", 0.70, 0.52, 0.52),
    )
    assert chosen[["weight", "leakage", "note"]].to_numpy().tolist() == [
        [0, 0.70, ""],
        [1, 0.66, ""],
    ]


def test_seeds_are_averaged_before_choosing():
    chosen = best(
        BASELINE,
        ("w", 1, "ok", 0.8, 0.50, 0.50),
        ("w", 1, "ok", 0.8, 0.70, 0.70),
        ("w", 2, "ok", 0.8, 0.58, 0.60),
        ("w", 2, "ok", 0.8, 0.58, 0.62),
    )
    printed = printable_weights(chosen).iloc[1]
    assert (printed["λ"], printed["strongest probe"]) == ("2", "0.610 ± 0.014")


@pytest.mark.parametrize("status", ["diverged", "collapsed"])
def test_a_weight_with_a_failed_seed_is_never_chosen(status):
    failing = [("w", 1, "ok", 0.8, 0.5, 0.5), ("w", 1, status, 0.8, 0.5, 0.5)]
    assert best(BASELINE, *failing, ("w", 0.1, "ok", 0.8, 0.7, 0.7))["weight"].iloc[1] == 0.1
    nothing = best(BASELINE, *failing).iloc[1]
    assert pd.isna(nothing["leakage"])
    assert "diverged or collapsed" in nothing["note"]


def test_a_method_that_always_costs_too_much_says_so():
    nearest = best(BASELINE, ("w", 1, "ok", 0.7, 0.6, 0.6), ("w", 2, "ok", 0.6, 0.5, 0.5)).iloc[1]
    assert nearest["weight"] == 1
    assert "too much accuracy" in nearest["note"]


def test_the_most_accurate_model_within_the_budget_is_recommended():
    rows = [
        BASELINE,
        ("w", 0.1, "ok", 0.79, 0.61, 0.50),
        ("w", 1, "ok", 0.76, 0.59, 0.58),
        ("w", 10, "ok", 0.70, 0.52, 0.52),
    ]
    chosen, headline = recommended(rows, budget=0.6)
    assert (chosen["weight"], chosen["leakage"], chosen["choice"]) == (1, 0.58, "within budget")
    assert headline.startswith("Recommended: w at λ = 1,")
    assert "over that budget" not in headline
    assert recommended(rows, budget=0.9)[0]["regularizer"] == "CE"
    assert recommended(rows)[0]["weight"] == 10


def test_without_a_budget_the_limit_follows_the_floor():
    rows = [("w", 1, "ok", 0.8, 0.64, 0.64), ("w", 2, "ok", 0.7, 0.54, 0.54)]
    assert recommended(rows, validation_floor=0.6)[0]["weight"] == 1


def test_the_budget_holds_within_a_label_too():
    rows = [("w", 1, "ok", 0.8, 0.52, 0.52), ("w", 2, "ok", 0.7, 0.53, 0.53)]
    assert recommended(rows, 0.6, validation_leakage_within=[0.8, 0.55])[0]["weight"] == 2


def test_a_model_that_is_within_the_budget_by_less_than_its_error_is_not_recommended():
    rows = [("w", 1, "ok", 0.8, 0.54, 0.54)]
    chosen, headline = recommended(rows, margin=0.03)
    assert chosen["choice"] == "nearest to budget"
    assert headline.endswith("under the budget of 0.550 by less than its sampling error.")


def test_the_headline_names_the_check_that_failed_with_the_digits_that_show_it():
    rows = [("w", 1, "ok", 0.8, 0.5, 0.5)]
    headline = recommended(rows, validation_leakage_within=0.55004)[1]
    assert headline.endswith('within the label "cat" is 0.55004, over the budget of 0.55000.')


def test_the_luckiest_of_many_near_the_budget_must_be_further_within_it():
    lucky = ("w", 1, "ok", 0.8, 0.525, 0.55)

    def choice(leakage):
        others = [("w", weight, "ok", 0.8, leakage, leakage) for weight in range(2, 12)]
        return recommended([lucky, *others], margin=0.03)[0]["choice"]

    assert (choice(0.8), choice(0.555)) == ("within budget", "nearest to budget")


def test_on_a_ladder_the_richest_affordable_rung_that_passes_is_recommended():
    rungs = [Method(name=name, kind="guided", rung=i) for i, name in enumerate("abcd", 1)]
    rungs[-1] = rungs[-1].model_copy(update={"codes": 2})
    study = STUDY.model_copy(update={"methods": (*STUDY.methods, *rungs)})
    rows = [
        BASELINE,
        ("a", 1, "ok", 0.80, 0.60, 0.50),
        ("b", 1, "ok", 0.70, 0.51, 0.51),
        ("c", 1, "ok", 0.78, 0.53, 0.53),
        ("d", 1, "ok", 0.80, 0.50, 0.50),
    ]
    assert recommended(rows, study=study)[0]["regularizer"] == "c"
    certifying = study.model_copy(update={"certify": True})
    assert recommended(rows, study=certifying)[0]["regularizer"] == "d"


LADDER = STUDY.model_copy(
    update={"methods": [Method(name=n, kind="balanced", rung=i) for i, n in enumerate("abcd", 1)]}
)


def climbed(leakages, skills=(0.8,) * 4):
    """Validation rows would pass every rung."""
    rows = [(n, 1, "ok", k, 0.5, x) for n, k, x in zip("abcd", skills, leakages, strict=True)]
    return recommended(rows, study=LADDER, margin=0.03, rung=np.arange(1.0, 5))


def test_test_rows_choose_on_a_ladder_from_the_poorest_up_to_the_first_failure():
    assert climbed([0.51, 0.53, 0.51, 0.5])[0]["regularizer"] == "c"
    chosen, headline = climbed([0.5, 0.5, 0.5, 0.53])
    assert (chosen["regularizer"], chosen["choice"]) == ("d", "nearest to budget")
    assert "the ladder ends at d" in headline


def test_a_rung_passes_only_at_all_of_its_seeds():
    rows = [("a", 1, "ok", 0.8, 0.5, x) for x in (0.48, 0.53)]
    assert recommended(rows, study=LADDER, margin=0.03, rung=1.0)[0]["choice"] != "within budget"


def test_where_every_rung_costs_too_much_the_richest_is_not_lost_to_a_trifle():
    rows = [BASELINE, ("a", 1, "ok", 0.6, 0.5, 0.5), ("b", 1, "ok", 0.7, 0.5, 0.5)]
    study = STUDY.model_copy(update={"methods": (*STUDY.methods, *LADDER.methods)})
    chosen = recommended([*rows, ("c", 1, "ok", 0.701, 0.5, 0.5)], study=study)[0]
    assert chosen["regularizer"] == "b"


def test_four_rungs_that_leak_are_cleared_no_more_often_than_one():
    """Each lies just at the limit, so its 95% interval ends under it once in forty."""
    rng, ladders, margin = np.random.default_rng(0), 3000, 0.03
    models = pd.DataFrame(
        {"task": np.arange(ladders).repeat(4), "rung": np.tile([1.0, 2, 3, 4], ladders)}
    )
    models = models.assign(
        **dict.fromkeys(["encoder", "attribute", "weight", "seed"], 0),
        **dict.fromkeys(
            ["validation_floor", "validation_leakage", "validation_leakage_within"], 0.5
        ),
        regularizer=models["rung"],
        leakage=rng.normal(0.55, margin / 1.96, len(models)),
        leakage_within=0.5,
    )
    passes = standings(checks_of(models, margin), None).eval("deciding_excess <= 0")
    by_any_rung = (models["leakage"] + margin < 0.55).groupby(models["task"]).any().mean()
    assert passes.groupby(models["task"]).any().mean() < 0.032 < 0.08 < by_any_rung


def test_a_skewed_label_is_judged_by_its_balanced_score():
    rows = [("w", 1, "ok", 0.6, 0.5, 0.5), ("w", 2, "ok", 0.8, 0.5, 0.5)]
    assert recommended(rows, validation_accuracy=[0.95, 0.9])[0]["weight"] == 2


@pytest.mark.parametrize("status", ["diverged", "collapsed"])
def test_with_nothing_in_budget_the_nearest_sound_model_is_shown(status):
    failing = [("w", 9, "ok", 0.8, 0.5, 0.5), ("w", 9, status, 0.5, 0.5, 0.5)]
    chosen, headline = recommended([BASELINE, *failing, ("w", 1, "ok", 0.7, 0.65, 0.65)], 0.6)
    assert (chosen["weight"], chosen["choice"]) == (1, "nearest to budget")
    assert headline.startswith("No model is recommended: none is clearly within the leakage budget")
    assert headline.endswith(
        "λ = 1. On validation rows, leakage is 0.650, over the budget of 0.600."
    )
    assert "diverged or collapsed" in recommended(failing, 0.6)[1]


def test_a_budget_that_test_rows_break_is_said_so_and_the_worst_seed_gives_the_verdict():
    rows = [("w", 1, "ok", 0.8, 0.58, 0.60), ("w", 1, "ok", 0.8, 0.58, 0.64)]
    chosen, headline = recommended(rows, 0.6, verdict=["no leak found", "leaks"])
    assert "On test rows it is over that budget." in headline
    assert (chosen["verdict"], round(chosen["leakage_sd"], 3)) == ("leaks", 0.028)


def test_fairness_takes_the_weight_nearest_the_optimum_on_validation():
    rows = [("w", weight, "ok", 0.8, 0.5, 0.5) for weight in (1, 2, 3)]
    offered = candidates(
        [*rows, ("w", 4, "collapsed", 0.8, 0.5, 0.5)],
        validation_accuracy=[0.9, 0.85, 0.6, 1],
        validation_tpr_gap=[0.3, 0.1, 0, 0],
        accuracy=[1, 0.7, 1, 1],
        tpr_gap=[0, 0.4, 0, 0],
    )
    (chosen,) = fairness_table(offered, []).to_dict("records")
    assert (chosen["weight"], chosen["dto"]) == (2, pytest.approx(0.5))


def test_fairlibs_figures_stand_beside_ours_on_bios_and_an_undefined_gap_stays_so():
    offered = candidates([BASELINE], tpr_gap=np.nan, validation_tpr_gap=np.nan)
    printed = printable_fairness(fairness_table(offered, ["t"]))
    shown = printed[["source", "TPR gap", "DTO"]].to_numpy().tolist()
    assert shown[:2] == [
        ["measured", "undefined", "undefined"],
        ["fairlib", "0.149 ± 0.008", "0.232"],
    ]


def test_the_frontier_counts_from_the_widest_baseline_and_its_floor():
    rows = [("narrow", 0, "ok", 0.8, 0.5, 0.7), ("CE", 0, "ok", 0.8, 0.5, 0.8)]
    offered = candidates(
        [*rows, ("w", 1, "ok", 0.8, 0.5, 0.62)],
        width=[16, 64, 16],
        floor=0.6,
        accuracy=[0.81, 0.8, 0.77],
    )
    methods = (Method(name="narrow", kind="none"), *STUDY.methods)
    table = frontier_table(offered, STUDY.model_copy(update={"methods": methods}))
    assert table["removed"].tolist() == pytest.approx([0.5, 0, 0.9])
    assert table["accuracy_cost"].tolist() == pytest.approx([-0.01, 0, 0.03])


def test_no_share_is_given_of_a_leak_that_is_not_clear_and_none_is_over_the_whole():
    def removed(baseline):
        rows = [("CE", 0, "ok", 0.8, 0.5, baseline), ("w", 1, "ok", 0.8, 0.5, 0.49)]
        excess = np.array([baseline, 0.49]) - 0.5
        offered = candidates(rows, excess_low=excess - 0.02, excess_high=excess + 0.02)
        return frontier_table(offered, STUDY).iloc[1][["removed_low", "removed", "removed_high"]]

    assert removed(0.515).isna().all()
    assert removed(0.7).tolist() == pytest.approx([0.95, 1, 1], abs=0.001)


def test_each_attribute_counts_from_its_own_baseline_and_floor():
    rows = [("CE", 0, "ok", 0.8, 0.5, 0.9), ("w", 1, "ok", 0.8, 0.5, 0.6)]
    age = [("CE", 0, "ok", 0.8, 0.5, 0.45), ("w", 1, "ok", 0.8, 0.5, 0.35)]
    both = [candidates(rows, attribute="sex"), candidates(age, attribute="age", floor=0.25)]
    table = frontier_table(pd.concat(both, ignore_index=True), STUDY)
    assert table["removed"].tolist() == pytest.approx([0, 0.75, 0, 0.5])
