"""The tables and figures of every study, and the code behind each of the jobs that make them."""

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

STUDY_JOBS = {
    "tabulate": "unleak.reporting.tables.tabulate:tabulate",
    "correlate": "unleak.reporting.tables.correlate:correlate",
    "figure": "unleak.reporting.figures.job:draw_figure",
    "report": "unleak.reporting.pages.study:write_report",
}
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
