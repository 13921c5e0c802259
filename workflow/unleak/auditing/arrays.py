"""`unleak.audit`: the audit of embeddings that a program holds."""

from typing import Any

import numpy as np
import pandas as pd
import torch

from unleak.auditing.submission import Submission, audit_submission, probe_setup
from unleak.errors import InputError
from unleak.reading.categories import categories
from unleak.reading.vectors import Numbers, as_matrix
from unleak.store.audit_records import Audit


def audit(
    embeddings: Any,
    attribute: Any,
    label: Any = None,
    group: Any = None,
    *,
    split: Any = None,
    scores: Any = None,
    tolerance: float = 0.05,
    seed: int = 0,
    device: str = "auto",
) -> Audit:
    """Measure how well probes read `attribute` from `embeddings` (rows, dimensions).

    Each argument before `tolerance` has one entry a row: an array, a tensor, a series or a list.
    `group` names rows that must stay in one split, such as an author's. `split` is train, aux,
    validation or test, and is drawn if not given. `scores` is a classifier's output for each
    label, in the labels' sorted order. Bad input raises a ValueError that names the cause.
    """
    setup = probe_setup(tolerance, seed, device)
    columns = {"attribute": attribute, "label": label, "group": group, "split": split}
    return audit_submission(from_arrays(embeddings, columns, scores), setup)


def from_arrays(embeddings: Any, columns: dict[str, Any], scores: Any) -> Submission:
    vectors = as_matrix(_without_torch(embeddings), "The embedding")
    table = {
        role: _column(role, values, len(vectors))
        for role, values in columns.items()
        if values is not None or role == "attribute"
    }
    logits: Numbers | None = None
    if scores is not None:
        logits = as_matrix(_without_torch(scores), "The scores column")
        require_matched("scores", len(logits), len(vectors))
    return Submission(vectors, pd.DataFrame(table), logits)


def require_matched(name: str, rows: int, embeddings: int) -> None:
    if rows != embeddings:
        raise InputError(
            f"The rows do not match: there are {embeddings:,} embeddings, and {rows:,} rows of "
            f"{name}. Give one for each, in the same order."
        )


def _column(role: str, given: Any, rows: int) -> pd.Series:
    values = np.asarray(_without_torch(given), dtype=object)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"{role} should have one value a row, not the shape {values.shape}.")
    require_matched(role, len(values), rows)
    return categories(pd.Series(values.ravel(), name=role), typed=True, fold_case=False)


def _without_torch(given: Any) -> Any:
    if isinstance(given, list | tuple) and given and isinstance(given[0], torch.Tensor):
        return [_without_torch(row) for row in given] if given[0].ndim else list(map(float, given))
    if not isinstance(given, torch.Tensor):
        return given
    return (given.float() if given.dtype == torch.bfloat16 else given).numpy(force=True)
