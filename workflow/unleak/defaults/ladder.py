"""The balanced codes that a table gets, from the richest embedding to the poorest."""

from copy import deepcopy
from typing import Any

from unleak.data.enough import codes_to_try
from unleak.defaults.inspection import Inspection
from unleak.settings.training import EVEN_SNAPSHOTS

Entry = dict[str, Any]

_HEAD = [256, 128]


def whole_input(encoder: Entry, reads_vectors: bool) -> Entry:
    """The changes that make an encoder's embedding its input, unless it has to learn one."""
    if encoder.get("frozen"):
        return {"width": None, "top_layers": [], "head_layers": list(_HEAD)}
    if encoder["kind"] == "mlp":
        return {"width": None, "layers": []} | (
            {"head_layers": list(_HEAD)} if reads_vectors else {}
        )
    return {"width": None}


def ladder(found: Inspection, encoder: Entry) -> list[Entry]:
    """Each rung stands on the study's `none`, so that one model serves them all."""
    reads_vectors = bool(found.task.embeddings)
    below = whole_input(encoder, reads_vectors)
    if reads_vectors and encoder["kind"] == "mlp":
        # The codes are to lie among the vectors as they were given, which `none` scales to learn
        # from. They use nothing of the model below them, so that one need not learn.
        below |= {"standardize": False, "training": {"steps": EVEN_SNAPSHOTS, "warmup_steps": 0}}
    with_attribute = sum(found.attribute_counts.values()) / found.rows
    probe_rows = round(with_attribute * found.split_counts.get("aux", 0))
    counts = codes_to_try(len(found.label_counts), len(found.attribute_counts), probe_rows)
    return [
        # A shared list would be written to the study's file as an alias.
        {"name": f"balanced-{count}", "kind": "balanced", "codes": count, "rung": place}
        | {"encoder": deepcopy(below)}
        for place, count in enumerate(counts, 1)
    ]
