"""CIFAR-10 and CIFAR-100 (Krizhevsky 2009), with the tasks of Roy and Boddeti (2019).

The binary versions are read, as the Python ones are pickled.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.data.builtin.archives import members
from unleak.data.dataset import IMAGE, Rows, unreadable

_PIXELS = 3 * 32 * 32
_LIVING = {"bird", "cat", "deer", "dog", "frog", "horse"}


class Cifar10:
    """Predict whether an image shows a living thing, and hide its class."""

    def read(self, files: Mapping[str, Path], settings: object) -> Rows:
        splits = {f"data_batch_{n}.bin": "train" for n in range(1, 6)} | {"test_batch.bin": "test"}
        table = _read(files, splits, {"attribute": "batches.meta.txt"})
        living = table["attribute"].isin(_LIVING)
        return Rows(table.assign(label=np.where(living, "living", "not living")))


class Cifar100:
    """Predict the coarse class, and hide the fine one."""

    def read(self, files: Mapping[str, Path], settings: object) -> Rows:
        names = {"label": "coarse_label_names.txt", "attribute": "fine_label_names.txt"}
        return Rows(_read(files, {"train.bin": "train", "test.bin": "test"}, names))


def _read(
    files: Mapping[str, Path], splits: Mapping[str, str], name_files: Mapping[str, str]
) -> pd.DataFrame:
    """A record is one byte for each of `name_files`, and then the pixels, channel by channel."""
    (path,) = files.values()
    wanted = [*splits, *name_files.values()]
    found = {file.name: content for file, content in members(path, wanted.__contains__).items()}
    if missing := [name for name in wanted if name not in found]:
        raise unreadable(path, f"it has no {missing[0]}")
    size, parts = len(name_files) + _PIXELS, []
    for member, split in splits.items():
        content = found.pop(member)
        if not content or len(content) % size:
            raise unreadable(path, f"{member} does not hold whole records of {size} bytes")
        records = np.frombuffer(content, np.uint8).reshape(-1, size)
        part = pd.DataFrame({IMAGE: [record[-_PIXELS:].tobytes() for record in records]})
        for codes, (column, file) in zip(records.T, name_files.items(), strict=False):
            names: Sequence[str] = found[file].decode(errors="replace").split()
            if codes.max() >= len(names):
                raise unreadable(path, f"{member} has the class {codes.max()}, which {file} lacks")
            part[column] = np.array(names)[codes]
        parts.append(part.assign(split=split))
    return pd.concat(parts, ignore_index=True)
