"""`unleak.Eraser`: `unleak erase` as a scikit-learn transformer."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from unleak.data.arrays import Keywords, by_name, submission_of
from unleak.erasers.fitting import MOST_ROWS, Goal, fit_eraser
from unleak.errors import InputError, NotClearedError
from unleak.exporting.eraser_folder import write_eraser
from unleak.reading.containers import as_pandas
from unleak.reporting.pages.eraser import EraserPage
from unleak.serving.inputs import as_vectors
from unleak.settings.probes import are_linked
from unleak.store.embeddings import Matrix
from unleak.store.paths import OTHER_LABEL
from unleak.store.study_records import Origin


class Eraser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Takes an attribute out of vectors, and gives float32 vectors of the same width.

    `fit` finds the richest eraser that the audit clears, by `max_leakage` if that is set. If there
    is none, it raises `NotClearedError`, unless you `allow_over_budget` or ask to keep the share
    `min_neighbours` of each row's ten nearest neighbours. Once it is fitted, `audit_` is the audit
    on rows that it was not fitted on, and `neighbours_` and `rebuilt_` are the shares of
    neighbours and of variance that it keeps there. `n_jobs` probes are fitted at once: by default
    one, and with −1 one on each core.
    """

    # With scikit-learn's routing of metadata, a pipeline passes these on unasked.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"attribute": True, "group": True}

    def __init__(
        self,
        min_neighbours: float | None = None,
        max_leakage: float | None = None,
        *,
        allow_over_budget: bool = False,
        linked: bool | None = None,
        unlinked: bool = False,
        seed: int = 0,
        device: str = "auto",
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.min_neighbours, self.max_leakage = min_neighbours, max_leakage
        self.allow_over_budget = allow_over_budget
        self.linked, self.unlinked = linked, unlinked
        self.seed, self.device, self.n_jobs, self.progress = seed, device, n_jobs, progress

    def fit(
        self,
        X: Any,  # noqa: N803  scikit-learn takes any other name for metadata.
        y: Any = None,
        *,
        attribute: Any = None,
        group: Any = None,
        split: Any = None,
        other_label: Any = None,
        missing: Any = (),
        edges: Any = None,
        categorical: Any = (),
        id: str | None = None,
        no_group: bool = False,
    ) -> Self:
        """Fit it on the vectors `X`. The keywords are read as those of `unleak.audit` are.

        `other_label` is a harmless label, or a frame or a dictionary of several, to see whether it
        survives. `y` is a pipeline's label, and is not used.
        """
        linked = are_linked(self.linked, self.unlinked)
        goal = Goal.of(
            self.min_neighbours, self.max_leakage, self.seed, self.device, linked, self.n_jobs
        )
        if attribute is None:
            raise InputError(
                "Name what to erase, as in fit(vectors, attribute=gender). y is never the "
                "attribute. In a Pipeline, give eraser__attribute=, or attribute= with metadata "
                "routing on."
            )
        keywords = Keywords(missing, edges, categorical, id, no_group)
        others = {} if other_label is None else by_name(other_label, OTHER_LABEL)
        roles = {f"{OTHER_LABEL}.{name}": values for name, values in others.items()}
        vectors = as_pandas(X)
        given = submission_of(
            vectors, attribute, {"group": group, "split": split} | roles, keywords
        )
        sample, _ = given.sample(MOST_ROWS, goal.setup.settings)
        erasure = fit_eraser(sample, Origin(), goal, self.progress)
        page = EraserPage(erasure.curve, erasure.audit)
        if refusal := erasure.refusal(self.allow_over_budget):
            raise NotClearedError(
                f"No eraser was kept, as {refusal}. {erasure.audit.reason} {page.outcome} To get "
                "it all the same, set allow_over_budget=True or min_neighbours.",
                erasure.audit,
            )
        self._erasure, self.audit_ = erasure, erasure.audit
        self.neighbours_ = erasure.curve.point.test.neighbours
        self.rebuilt_ = erasure.curve.point.test.rebuilt
        self.n_features_in_ = given.vectors.shape[1]
        if given.dimensions and all(isinstance(name, str) for name in vectors.columns):
            self.feature_names_in_ = np.array(given.dimensions, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if erasure.objection or any(page.misses):
            warnings.warn(f"Verdict: {erasure.audit.verdict}. {page.outcome}", stacklevel=2)
        return self

    def transform(self, X: Any) -> Matrix:  # noqa: N803
        """Erase the vectors `X`. A frame's columns are matched by name to those of `fit`."""
        check_is_fitted(self)
        erasure = self._erasure
        return erasure.eraser.erase(as_vectors(X, (self.n_features_in_,), erasure.dimensions))

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a new folder with the eraser, a card and a report, which `unleak.load` opens."""
        check_is_fitted(self)
        write_eraser(self._erasure, path := Path(folder).expanduser(), path.resolve().name)
        return path

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
