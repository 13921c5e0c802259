"""Train classifiers whose embeddings hide a sensitive attribute, and measure what still leaks."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unleak.api.applying import embed as embed
    from unleak.api.applying import predict as predict
    from unleak.api.auditing import audit as audit
    from unleak.api.cleaning import clean as clean
    from unleak.api.comparing import compare as compare
    from unleak.api.eraser import Eraser as Eraser
    from unleak.api.erasing import erase as erase
    from unleak.api.exporting import export as export
    from unleak.api.fetching import example as example
    from unleak.api.fetching import fetch as fetch
    from unleak.api.running import inspect as inspect
    from unleak.api.running import run as run
    from unleak.api.status import status as status
    from unleak.errors import NotClearedError as NotClearedError
    from unleak.regularizers.factory import regularizer as regularizer
    from unleak.serving.loading import load as load

__version__ = "0.3.0"

# Imported on first use, so that planning a workflow does not load torch.
_MODULES = {
    "Eraser": "api.eraser",
    "NotClearedError": "errors",
    "audit": "api.auditing",
    "clean": "api.cleaning",
    "compare": "api.comparing",
    "embed": "api.applying",
    "erase": "api.erasing",
    "example": "api.fetching",
    "export": "api.exporting",
    "fetch": "api.fetching",
    "inspect": "api.running",
    "load": "serving.loading",
    "predict": "api.applying",
    "regularizer": "regularizers.factory",
    "run": "api.running",
    "status": "api.status",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
