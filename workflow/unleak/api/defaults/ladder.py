"""The balanced codes that a table gets, from the richest embedding to the poorest."""

from typing import Any

from unleak.api.defaults.inspection import Inspection
from unleak.data.enough import codes_to_try
from unleak.settings.training import EVEN_SNAPSHOTS

Entry = dict[str, Any]


def ladder(found: Inspection, encoder: Entry) -> list[Entry]:
    """The study's entries, one for each rung."""
    training = found.split_counts["train"]
    others = sum(found.attribute_counts.values()) * (found.rows - training) // found.rows
    counts = codes_to_try(len(found.label_counts), len(found.attribute_counts), training, others)
    return [
        {"name": f"balanced-{count}", "kind": "balanced", "codes": count, "rung": place}
        | {"encoder": _below_codes(encoder, bool(found.task.embeddings))}
        for place, count in enumerate(counts, 1)
    ]


def _below_codes(encoder: Entry, reads_vectors: bool) -> Entry:
    """The changes that make the encoder's embedding its input, unless it has to learn one."""
    # The codes use nothing of the head of the model below them, so that head need not learn.
    untrained = {"width": None, "training": {"steps": EVEN_SNAPSHOTS, "warmup_steps": 0}}
    if encoder.get("frozen"):
        return untrained | {"top_layers": []}
    if encoder["kind"] != "mlp":
        return {"width": None}
    return untrained | {"layers": []} | ({"standardize": False} if reads_vectors else {})
