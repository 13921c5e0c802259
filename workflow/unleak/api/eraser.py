"""`unleak.Eraser`: `unleak erase` as a scikit-learn transformer."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from unleak.auditing.arrays import Keywords, submission_of
from unleak.erasing.fitting import MOST_ROWS, Goal, fit_eraser
from unleak.errors import InputError
from unleak.exporting.eraser_folder import write_eraser
from unleak.exporting.inputs import as_vectors
from unleak.reporting.pages.eraser import EraserPage
from unleak.settings.probes import are_linked
from unleak.store.embeddings import Matrix
from unleak.store.study_records import Origin


class Eraser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Takes an attribute out of vectors, and gives float32 vectors of the same width.

    It keeps the share `min_neighbours` of each row's ten nearest neighbours, and erases no more
    than it takes to reach `max_leakage`. With neither, it keeps half. Once it is fitted, `audit_`
    is the audit on rows that it was not fitted on, and `neighbours_` the share kept there.
    """

    def __init__(
        self,
        min_neighbours: float | None = None,
        max_leakage: float | None = None,
        *,
        linked: bool | None = None,
        unlinked: bool = False,
        seed: int = 0,
        device: str = "auto",
        progress: bool = True,
    ) -> None:
        self.min_neighbours, self.max_leakage = min_neighbours, max_leakage
        self.linked, self.unlinked = linked, unlinked
        self.seed, self.device, self.progress = seed, device, progress

    def fit(
        self,
        vectors: Any,
        y: Any = None,
        group: Any = None,
        *,
        attribute: Any = None,
        split: Any = None,
        missing: Any = (),
        edges: Any = None,
        categorical: Any = (),
        id: str | None = None,
        no_group: bool = False,
    ) -> Self:
        """`y` is the attribute, unless `attribute` is given, as where a pipeline's y is a label.

        The arguments are read as those of `unleak.audit` are.
        """
        linked = are_linked(self.linked, self.unlinked)
        goal = Goal.of(self.min_neighbours, self.max_leakage, self.seed, self.device, linked)
        if (hidden := y if attribute is None else attribute) is None:
            raise InputError("Give the attribute to erase, with one value for each vector.")
        keywords = Keywords(missing, edges, categorical, id, no_group)
        given = submission_of(vectors, hidden, {"group": group, "split": split}, keywords)
        sample, _ = given.sample(MOST_ROWS, goal.setup.settings)
        self._erasure = erasure = fit_eraser(sample, Origin(), goal, self.progress)
        self.audit_, self.neighbours_ = erasure.audit, erasure.curve.point.test.neighbours
        self.n_features_in_ = given.vectors.shape[1]
        page = EraserPage(erasure.curve, erasure.audit)
        if any(page.misses):
            warnings.warn(page.outcome, stacklevel=2)
        return self

    def transform(self, vectors: Any) -> Matrix:
        check_is_fitted(self)
        erasure = self._erasure
        return erasure.projection(as_vectors(vectors, (self.n_features_in_,), erasure.dimensions))

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a new folder with the matrix, a card and a report, which `unleak.load` opens."""
        check_is_fitted(self)
        write_eraser(self._erasure, path := Path(folder).expanduser(), path.resolve().name)
        return path
