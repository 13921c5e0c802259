"""Train classifiers whose embeddings hide a sensitive attribute, and measure what still leaks."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unleak.api.eraser import Eraser
    from unleak.api.running import run
    from unleak.auditing.arrays import audit
    from unleak.errors import NotClearedError
    from unleak.exporting.model import load
    from unleak.regularizers.factory import regularizer

__all__ = ["Eraser", "NotClearedError", "audit", "load", "regularizer", "run"]
__version__ = "0.3.0"

# Imported on first use, so that planning a workflow does not load torch.
_EXPORTS = {
    "Eraser": "unleak.api.eraser:Eraser",
    "NotClearedError": "unleak.errors:NotClearedError",
    "audit": "unleak.auditing.arrays:audit",
    "load": "unleak.exporting.model:load",
    "regularizer": "unleak.regularizers.factory:regularizer",
    "run": "unleak.api.running:run",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_EXPORTS[name])
