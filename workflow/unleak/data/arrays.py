"""Embeddings and their columns as a program holds them: arrays, tensors, series and frames."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from unleak.data.columns import Rules
from unleak.data.submission import Submission
from unleak.errors import InputError
from unleak.reading.bits import unpacked
from unleak.reading.containers import as_pandas
from unleak.reading.dimensions import dimension_names
from unleak.reading.frames import by_index, without_ids
from unleak.reading.pairing import require_matched
from unleak.reading.vectors import as_array, as_matrix


@dataclass(frozen=True)
class Keywords:
    """The keywords of `unleak.audit` that say how to read the rows, as a program gives them."""

    missing: Any
    edges: Any
    categorical: Any
    id: str | None
    no_group: bool

    def rules(self, attributes: Collection[str]) -> Rules:
        codes = attributes if self.categorical is True else as_list(self.categorical or ())
        edges = named_edges(self.edges, attributes)
        return Rules(as_list(self.missing), edges, codes, self.no_group)


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return pd.Series(given if pd.api.types.is_list_like(given) else [given], dtype=object).tolist()


def submission_of(
    embeddings: Any, attribute: Any, optional: Mapping[str, Any], keywords: Keywords
) -> Submission:
    """Read embeddings and their columns from memory.

    `optional` has the other arguments of `audit` that have one entry a row.
    """
    given = {"embeddings": embeddings, "attribute": attribute}
    given |= {role: values for role, values in optional.items() if values is not None}
    given = without_ids({role: as_pandas(each) for role, each in given.items()}, keywords.id)
    named = by_name(given.pop("attribute"), "attribute")
    roles = {name: "attribute" + (f'["{name}"]' if len(named) > 1 else "") for name in named}
    given = by_index(given | {roles[name]: named[name] for name in named})
    indexed = [v for v in given.values() if isinstance(v, pd.Series | pd.DataFrame)]
    attributes = {name: given.pop(role) for name, role in roles.items()}
    others = indexed[0].index.to_frame(index=False) if indexed else None
    return from_arrays(given, attributes, keywords.rules(named), others)


def by_name(given: Any, role: str) -> dict[str, Any]:
    """Name one column, or those of a frame or a dictionary. One with no name is called its role."""
    if not isinstance(given := as_pandas(given), Mapping | pd.DataFrame):
        name = getattr(given, "name", None)
        given = {name if isinstance(name, str) else role: given}
    named = {str(name): as_pandas(values) for name, values in given.items()}
    if not named or len(named) < len(list(given.keys())):
        raise InputError(f"Give one {role} or more, each under a name of its own.")
    return named


def named_edges(edges: Any, attributes: Collection[str]) -> dict[str, Any]:
    if isinstance(edges, Mapping | None):
        return dict(edges or {})
    if len(attributes) > 1:
        raise InputError('edges should name their attribute, as in {"age": [30, 50]}.')
    return dict.fromkeys(attributes, edges)


def from_arrays(
    given: dict[str, Any], attributes: dict[str, Any], rules: Rules, others: pd.DataFrame | None
) -> Submission:
    """Read the arrays of one call or one file.

    `given` has `embeddings`, and the other arguments of `audit` by their names. `others` are any
    further columns of the same rows.
    """
    columns = dict(given)
    vectors, notes = unpacked(as_matrix(embeddings := columns.pop("embeddings"), "The embedding"))
    if (scores := columns.pop("scores", None)) is not None:
        if not isinstance(scores, pd.DataFrame):
            scores = pd.DataFrame(as_matrix(scores, "The scores column"))
        require_matched("scores", len(scores), len(vectors))
    series = {role: _column(role, values, len(vectors)) for role, values in columns.items()}
    named = {name: _column(name, values, len(vectors)) for name, values in attributes.items()}
    others = pd.DataFrame() if others is None else others.rename(columns=str)
    found = Submission.of(vectors, named, series, scores, rules, others).noted(*notes)
    has_names = isinstance(embeddings, pd.DataFrame) and embeddings.shape == vectors.shape
    return replace(found, dimensions=dimension_names(embeddings) if has_names else ())


def _column(role: str, given: Any, rows: int) -> pd.Series:
    plain = list(map(as_array, given)) if isinstance(given, list | tuple) else as_array(given)
    values = np.asarray(plain, dtype=object)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"{role} should have one value a row, not the shape {values.shape}.")
    require_matched(role, len(values), rows)
    return pd.Series(values.ravel(), name=role)
