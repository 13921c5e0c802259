"""`unleak example`: a table and its vectors, made of the addresses that come with the install."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from unleak.data.builtin.sotu import StateOfTheUnion
from unleak.data.prepare import split_rows
from unleak.errors import InputError
from unleak.settings.registry import TASKS
from unleak.settings.tasks import SotuSettings
from unleak.store.files import atomic, write_text

TABLE, VECTORS = "speeches.csv", "speeches.npy"
_WIDTH = 64


def write_example(folder: Path) -> int:
    """Write the example's table and vectors, and return the number of rows."""
    for name in (TABLE, VECTORS):
        if (folder / name).exists():
            raise InputError(f"{folder / name} exists already. Remove it, or name another folder.")
    table = _sentences()
    # Latent semantic analysis, as it needs no download.
    words = TfidfVectorizer(min_df=3, sublinear_tf=True).fit_transform(table["text"])
    vectors = normalize(TruncatedSVD(_WIDTH, random_state=0).fit_transform(words))
    try:
        with atomic(folder / VECTORS) as partial, partial.open("wb") as file:
            np.save(file, vectors.astype(np.float32))
        write_text(folder / TABLE, table.to_csv(index=False, lineterminator="\n"))
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
    return len(table)


def _sentences() -> pd.DataFrame:
    """The rows of the task `person-era`."""
    corpus, task = StateOfTheUnion(), cast(SotuSettings, TASKS.parse("person-era"))
    with TemporaryDirectory() as scratch:
        corpus.fetch("", source := Path(scratch, "addresses.jsonl"))
        table = split_rows(corpus.read({source.name: source}, task), task).table
    return table.rename(columns={"group": "address"})[["text", "person", "era", "address"]]
