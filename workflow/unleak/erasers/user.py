"""A user's own eraser, which is a class with `fit` and `transform`."""

import inspect
import random

import numpy as np

from unleak.data.rare import people_of
from unleak.errors import InputError
from unleak.reading.vectors import as_matrix, require_finite
from unleak.settings.regularizers import UserEraserSettings
from unleak.settings.user_code import build, load_class, place
from unleak.store.embeddings import Matrix
from unleak.training.corpus import Corpus


def erase_by_user(
    settings: UserEraserSettings, corpus: Corpus, vectors: Matrix, seed: int
) -> Matrix:
    """Fit it on the training rows, and apply it to all rows without their attribute."""
    name, kind = place(settings.code), load_class(settings.code)
    for method in ("fit", "transform"):
        if not callable(getattr(kind, method, None)):
            raise InputError(f"{name} has no method {method}. An eraser needs fit and transform.")
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002  scikit-learn draws from it.
    eraser, rows = build(settings, kind), corpus.known(corpus.split("train"))
    offered = {
        "attribute": corpus.attribute[rows],
        "label": corpus.label[rows],
        "group": people_of(corpus.rows).to_numpy()[rows],
        "seed": seed,
    }
    named = inspect.signature(eraser.fit).parameters
    keywords = {key: value for key, value in offered.items() if key in named}
    eraser.fit(vectors[rows], *([] if "attribute" in named else [offered["attribute"]]), **keywords)
    result = f"What {name} gives"
    erased = as_matrix(eraser.transform(vectors.copy()), result).astype(np.float32)
    if len(erased) != len(vectors):
        raise InputError(f"{result} has {len(erased):,} rows, for {len(vectors):,} vectors.")
    require_finite(erased, result, corpus.rows.index)
    return erased
