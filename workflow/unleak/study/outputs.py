"""The figures of every study, with the code behind each."""

FIGURES = {
    "tradeoff": "unleak.reporting.figures.tradeoff:draw",
    "correlation": "unleak.reporting.figures.correlation:draw",
}
