"""Named tensors in a safetensors file."""

import os
import re
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from unleak.store.files import FORMAT_KEY, FORMAT_VERSION, atomic, damaged

Tensors = dict[str, Tensor]


def write_tensors(path: Path, tensors: Tensors) -> None:
    with atomic(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode  # The umask's, which safetensors does not follow.
        try:
            save_file(tensors, partial, metadata={FORMAT_KEY: str(FORMAT_VERSION)})
        except SafetensorError as error:
            # The system's error number is in its words alone.
            if number := re.search(r"os error (\d+)", str(error)):
                raise OSError(int(number[1]), os.strerror(int(number[1])), str(path)) from None
            raise OSError(f"{path} could not be written: {error}") from None
        partial.chmod(mode)


def read_tensors(path: Path) -> Tensors:
    # Copies, since a file that is still mapped cannot be removed on every system.
    try:
        return {name: tensor.clone() for name, tensor in load_file(path).items()}
    except SafetensorError as error:
        raise damaged(path, error) from None
