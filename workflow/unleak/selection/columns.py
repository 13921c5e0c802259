"""Column names that several tables share."""

SETTING = ["task", "encoder"]
METHOD = [*SETTING, "regularizer"]
CANDIDATE = [*METHOD, "weight"]
MODEL = [*CANDIDATE, "seed"]

SCORES = {"accuracy": "accuracy", "leakage_paper": "paper's probe", "leakage": "strongest probe"}
"""The headline scores, and their titles."""

SKILL = ["balanced_accuracy", "balanced_accuracy_sd", "majority"]
"""What stands beside an accuracy, which a common label would flatter."""

KEPT = ["rebuilt", "neighbours"]
"""What an embedding keeps of its input."""

STANDING = ["validation_excess", "validation_excess_high", "excess", "deciding_excess"]
"""How far a model is over the budget: on validation rows, at most on those, on test rows, and by
the bound on which it is recommended."""

PANEL_FIGURES = [
    "leakage_paper",
    "leakage_paper_balanced",
    "leakage_whitened",
    "leakage",
    "validation_leakage",
    "scale",
    "effective_rank",
    "dropped_directions",
]
"""The scores of every snapshot."""

AUDIT_FIGURES = [
    *PANEL_FIGURES,
    "leakage_paper_low",
    "leakage_paper_high",
    "validation_leakage_paper",
    "leakage_low",
    "leakage_high",
    "floor",
    "validation_floor",
    "leakage_within",
    "leakage_within_low",
    "leakage_within_high",
    "chance_within",
    "validation_leakage_within",
    "leakage_pooled",
    "leakage_pooled_low",
    "leakage_pooled_high",
    "leakage_scores",
    "leakage_shuffled",
    "auc",
    "compression",
    "other_label_accuracy",
    "other_label_chance",
    "balanced_accuracy",
    "validation_balanced_accuracy",
    "macro_f1",
    "tpr_gap",
    "validation_tpr_gap",
    "parity_gap",
    "excess_low",
    "excess_high",
    "leakage_value",
    "exposed",
    "floor_pooled",
    "rows_needed",
    "codes",
    "certified",
    "certified_within",
    "correlation",
    "reidentified",
    "reidentified_chance",
]
"""The scores of the selected snapshot."""
