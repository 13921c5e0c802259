"""The tables that `tabulate` writes for every study, and the figures with the code behind each."""

TIDY_TABLES = ("models", "snapshots", "leakage", "labels", "curves")
PRINTED_TABLES = ("recommendation", "best_weight")
"""These come as Markdown and LaTeX too."""

FIGURES = {
    "frontier": "unleak.reporting.figures.frontier:draw",
    "training": "unleak.reporting.figures.training:draw",
    "tradeoff": "unleak.reporting.figures.tradeoff:draw",
    "correlation": "unleak.reporting.figures.correlation:draw",
}
