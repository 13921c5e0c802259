"""A class with `fit` and `transform` runs in a study beside the built-in erasers."""

import numpy as np
import pytest

from unleak.errors import InputError
from unleak.settings.registry import REGULARIZERS
from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord
from unleak.store.paths import EMBEDDINGS, RECORD

CODE = """
import numpy as np

class Base:
    def __init__(self, width: int = 3):
        self.width = width

    def fit(self, vectors, attribute):
        self.seen = len(vectors), np.random.rand()

class Narrow(Base):
    def transform(self, vectors):
        return np.column_stack([vectors[:, : self.width], np.tile(self.seen, (len(vectors), 1))])

class ByName(Narrow):
    def fit(self, X, y=None, *, attribute, label, group, seed):
        assert y is None and len(X) == len(attribute) == len(label) == len(group)
        self.seen = len(set(group)), seed

class Short(Base):
    def transform(self, vectors):
        return vectors[1:]

class Broken(Base):
    def transform(self, vectors):
        return vectors * np.nan

class Measure:
    def fit(self): ...
    def between(self, p, q): ...
"""


@pytest.fixture(scope="module")
def erased(tmp_path_factory, workshop_in):
    folder = tmp_path_factory.mktemp("own")
    (folder / "mine.py").write_text(CODE)
    workshop = workshop_in(folder / "results")

    def make(name, **options):
        entry = {"name": f"{folder}/mine.py:{name}", "head_steps": 5, "options": options}
        model = workshop.plan([entry], {"steps": 10, "snapshots": 0}).entries[0].probe.model
        workshop.make(model)
        made = workshop.context.folder(model)
        return model, Embeddings.read(made / EMBEDDINGS), ModelRecord.read(made / RECORD)

    return make


def test_it_learns_from_training_rows_alone_and_may_change_the_width(erased):
    model, stored, record = erased("Narrow", width=2)
    assert stored.vectors.shape[1] == record.width == 4
    assert (stored.vectors[:, 2] == (stored.rows["split"] == "train").sum()).all()
    assert stored.vectors[0, 3] == np.float32(np.random.RandomState(0).rand())
    assert model.runs_user_code


def test_it_is_given_what_its_fit_names(erased):
    _, stored, _ = erased("ByName")
    training = stored.rows[stored.rows["split"] == "train"]
    assert stored.vectors[0, -2:].tolist() == [training["group"].nunique(), 0]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Base", "no method transform"), ("Short", r"rows, for [\d,]+ vectors"), ("Broken", "NaN")],
)
def test_a_faulty_eraser_is_named(erased, name, cause):
    with pytest.raises(InputError, match=f"mine.py:{name}.*{cause}"):
        erased(name)


def test_a_penalty_with_a_method_called_fit_stays_a_penalty(tmp_path):
    (tmp_path / "mine.py").write_text(CODE)
    assert not REGULARIZERS.parse(f"{tmp_path}/mine.py:Measure").is_eraser
