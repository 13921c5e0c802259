"""`unleak.load`"""

from unleak.compute.devices import choose_device
from unleak.serving.eraser import StoredEraser
from unleak.serving.manifest import read_manifest
from unleak.serving.model import Model
from unleak.settings.config import Device
from unleak.store.paths import Place, as_path


def load(folder: Place, *, device: Device = "cpu") -> Model | StoredEraser:
    """Open the model that `unleak export` wrote into `folder`, or the eraser of `unleak erase`."""
    path, chosen = as_path(folder), choose_device(device)
    return StoredEraser(path) if read_manifest(path).is_eraser else Model(path, chosen)
