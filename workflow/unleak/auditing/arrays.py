"""`unleak.audit`: the audit of embeddings that a program holds."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from unleak.auditing.submission import (
    Reading,
    Submission,
    audit_submission,
    probe_setup,
    require_matched,
)
from unleak.errors import InputError
from unleak.progress_bar import ProgressBar
from unleak.reading.dimensions import dimension_names
from unleak.reading.vectors import as_array, as_matrix
from unleak.store.audit_records import Audit


def audit(
    embeddings: Any,
    attribute: Any,
    label: Any = None,
    group: Any = None,
    *,
    split: Any = None,
    scores: Any = None,
    missing: Any = (),
    edges: Any = None,
    linked: bool = False,
    tolerance: float = 0.05,
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
) -> Audit:
    """Measure how well probes read `attribute` from `embeddings` (rows, dimensions).

    Each argument before `missing` has one entry a row: an array, a tensor, a series or a list.
    pandas objects are matched by their index. `group` names rows that must stay in one split, such
    as an author's. `split` is train, aux, validation or test, and is drawn if not given. `scores`
    is a classifier's output for each label, in columns named after the labels or in their sorted
    order. Rows whose attribute or label is one of `missing` are left out. `attribute` may be a
    frame or a dictionary of several. `edges` cut a number into ranges, as in {"age": [30, 50]}.
    With `linked`, the verdict covers a group's rows together too. `progress` shows a bar. Bad
    input raises a ValueError that names the cause.
    """
    setup = probe_setup(tolerance, seed, device, linked)
    optional = {"label": label, "group": group, "split": split, "scores": scores}
    given = submission_of(embeddings, attribute, optional, missing, edges)
    with ProgressBar(progress) as bar:
        return audit_submission(given, setup, bar.show)


def submission_of(
    embeddings: Any, attribute: Any, optional: Mapping[str, Any], missing: Any, edges: Any
) -> Submission:
    """`optional` has the other arguments of `audit` that have one entry a row."""
    if not isinstance(attribute, Mapping | pd.DataFrame):
        name = getattr(attribute, "name", None)
        attribute = {name if isinstance(name, str) else "attribute": attribute}
    named = {str(name): values for name, values in attribute.items()}
    if not named or len(named) < len(list(attribute.keys())):
        raise InputError("Give one attribute or more, each under a name of its own.")
    roles = {name: "attribute" + f'["{name}"]' * (len(named) > 1) for name in named}
    given = {"embeddings": embeddings} | {roles[name]: named[name] for name in named}
    given = by_index(given | {role: v for role, v in optional.items() if v is not None})
    absent = list(missing) if pd.api.types.is_list_like(missing) else [missing]
    attributes = {name: given.pop(role) for name, role in roles.items()}
    return from_arrays(given, attributes, Reading(absent, named_edges(edges, named)))


def named_edges(edges: Any, attributes: Collection[str]) -> dict[str, Any]:
    if isinstance(edges, Mapping | None):
        return dict(edges or {})
    if len(attributes) > 1:
        raise InputError('edges should name their attribute, as in {"age": [30, 50]}.')
    return dict.fromkeys(attributes, edges)


def by_index(given: dict[str, Any]) -> dict[str, Any]:
    """In the embeddings' order.

    An index that merely counts, as a new frame's does, may or may not name the rows. A wrong guess
    would pair them at random and hide any leak, so there is none.
    """
    indexes = {
        role: v.index for role, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)
    }
    first, order = next(iter(indexes.items()), ("", pd.Index([])))
    matched = {}
    for role, index in indexes.items():
        if index.equals(order):
            continue
        are_names = all(i.is_unique and not i.equals(pd.RangeIndex(len(i))) for i in (index, order))
        if not (first == "embeddings" and are_names and order.isin(index).all()):
            raise InputError(
                f"The index of {role} differs from that of {first}. If it names the rows, give "
                f"{role}.loc[{first}.index]. If the rows are in the same order, give "
                f"{role}.to_numpy()."
            )
        matched[role] = given[role].reindex(order)
    return given | matched


def from_arrays(given: dict[str, Any], attributes: dict[str, Any], reading: Reading) -> Submission:
    """`given` has `embeddings`, and the other arguments of `audit` by their names."""
    columns = dict(given)
    vectors = as_matrix(embeddings := columns.pop("embeddings"), "The embedding")
    if (scores := columns.pop("scores", None)) is not None:
        if not isinstance(scores, pd.DataFrame):
            scores = pd.DataFrame(as_matrix(scores, "The scores column"))
        require_matched("scores", len(scores), len(vectors))
    series = {role: _column(role, values, len(vectors)) for role, values in columns.items()}
    named = {name: _column(name, values, len(vectors)) for name, values in attributes.items()}
    dimensions = dimension_names(embeddings) if isinstance(embeddings, pd.DataFrame) else ()
    return replace(Submission.of(vectors, named, series, scores, reading), dimensions=dimensions)


def _column(role: str, given: Any, rows: int) -> pd.Series:
    plain = list(map(as_array, given)) if isinstance(given, list | tuple) else as_array(given)
    values = np.asarray(plain, dtype=object)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"{role} should have one value a row, not the shape {values.shape}.")
    require_matched(role, len(values), rows)
    return pd.Series(values.ravel(), name=role)
