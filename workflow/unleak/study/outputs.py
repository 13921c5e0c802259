"""The tables that `tabulate` writes for every study, and the figures with the code behind each."""

TIDY_TABLES = (
    "models",
    "attributes",
    "snapshots",
    "leakage",
    "labels",
    "covariance",
    "curves",
    "projections",
    "sensitivity",
)
PRINTED_TABLES = (
    "recommendation",
    "best_weight",
    "frontier",
    "speed",
    "fairness",
    "published",
    "orthogonal",
)
"""These come as Markdown and LaTeX too."""

FIGURES = {
    "frontier": "unleak.reporting.figures.frontier:draw",
    "training": "unleak.reporting.figures.training:draw",
    "tradeoff": "unleak.reporting.figures.tradeoff:draw",
    "correlation": "unleak.reporting.figures.correlation:draw",
    "dynamics": "unleak.reporting.figures.dynamics:draw",
    "projection": "unleak.reporting.figures.projection:draw",
    "covariance": "unleak.reporting.figures.covariance:draw",
    "ablation": "unleak.reporting.figures.ablation:draw",
    "sensitivity": "unleak.reporting.figures.sensitivity:draw",
}
