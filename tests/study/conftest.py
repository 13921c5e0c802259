import pytest
import yaml

from unleak.study.grid import expand
from unleak.study.loading import load_config, load_study

STUDY = {"tasks": ["person-era"], "encoders": ["gru"], "regularizers": ["w"], "weights": [1]}


@pytest.fixture
def grid_of(tmp_path):
    def load(settings=None, **config):
        path = tmp_path / "mine.yaml"
        is_text = isinstance(settings, str)
        path.write_text(settings if is_text else yaml.safe_dump(STUDY | (settings or {})))
        return expand(load_study(load_config({"study": str(path)} | config)))

    return load
