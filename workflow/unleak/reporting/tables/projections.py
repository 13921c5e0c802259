"""Embeddings in two dimensions, by PCA and then t-SNE (Colombo et al. 2022, figure 1)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from unleak.selection.columns import MODEL, SETTING
from unleak.selection.results import Result, first_seeds
from unleak.store.embeddings import Embeddings, Matrix
from unleak.store.model_records import SELECTED
from unleak.store.study_records import StudyRecord

_POINTS = 500
_COMPONENTS = 50


def projections_table(
    results: list[Result], best: pd.DataFrame, study: StudyRecord
) -> pd.DataFrame:
    """Project one model of each task and encoder: `sd` at its best λ, or else the first
    regulariser."""
    offered = best.dropna(subset="weight")
    names = offered["regularizer"]
    rank = names.isin(study.baselines).astype(int) - names.isin(study.named("sd")).astype(int)
    shown = offered.loc[rank.sort_values(kind="stable").index].drop_duplicates(SETTING)
    frames = [frame for result in first_seeds(shown, results) for frame in _of(result)]
    columns = [*MODEL, "snapshot", "step", "attribute", "x", "y"]
    return (
        pd.concat(frames, ignore_index=True)[columns] if frames else pd.DataFrame(columns=columns)
    )


def _of(result: Result) -> Iterator[pd.DataFrame]:
    """Validation rows at the early steps, and at the selected one."""
    outcome = result.model.outcome
    for snapshot in (*outcome.early, *(s for s in outcome.snapshots if s.name == SELECTED)):
        stored = Embeddings.read(result.folder / snapshot.file)
        held_out = np.flatnonzero(
            (stored.rows["split"] == "validation") & stored.rows["attribute"].notna()
        )
        rows = np.random.default_rng(0).permutation(held_out)[:_POINTS]
        x, y = project(stored.vectors[rows]).T
        points = {"attribute": stored.rows["attribute"].to_numpy()[rows], "x": x, "y": y}
        yield pd.DataFrame(result.key | {"snapshot": snapshot.name, "step": snapshot.step} | points)


def project(vectors: Matrix) -> Matrix:
    from sklearn.manifold import TSNE  # Takes seconds, which drawing a figure should not pay.

    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    axes, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    if not sizes.any():
        return np.zeros((len(vectors), 2), np.float32)
    components = (axes * sizes / sizes[0])[:, :_COMPONENTS] * np.sqrt(len(vectors))
    tsne = TSNE(
        perplexity=min(30, (len(vectors) - 1) / 3),
        init="pca" if components.shape[1] > 1 else "random",
        max_iter=500,
        random_state=0,
    )
    points: Matrix = tsne.fit_transform(components)
    return points
