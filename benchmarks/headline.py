"""The README's picture, from the studies of one table at several splits.

python benchmarks/headline.py docs/images/headline.png STUDY_FOLDER ...
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from unleak.reporting.figures.job import styled
from unleak.settings.figures import FigureSettings
from unleak.store.paths import StudyPaths

_GUESSING = 0.5


def main() -> None:
    image, *studies = map(Path, sys.argv[1:])
    models = pd.concat(pd.read_parquet(StudyPaths(study).table("models")) for study in studies)
    scores = ["leakage", "accuracy", "rebuilt"]
    means = models.groupby("regularizer", sort=False)[scores].mean()
    names = [
        "The original vectors" if name == "none" else f"Rounded to {name.partition('-')[2]} vectors"
        for name in means.index
    ]
    titles = "Guessing the hidden era", "Doing the task", "Share of the input kept"
    with styled(FigureSettings()):
        figure, panels = plt.subplots(1, 3, figsize=(7.5, 1.7), sharey=True, layout="constrained")
        for axes, score, title in zip(panels, scores, titles, strict=True):
            axes.bar_label(
                axes.barh(names, means[score], 0.6, color="#0072B2"), fmt="{:.0%}", padding=3
            )
            axes.set(title=title, xlim=(0, 1.2), xticks=[])
            axes.grid(False)
            if score != "rebuilt":
                axes.axvline(_GUESSING, color="black", linestyle=":", linewidth=0.8)
                axes.set_xticks([_GUESSING], ["by chance"])
        panels[0].invert_yaxis()
        figure.savefig(image, dpi=150)


if __name__ == "__main__":
    main()
