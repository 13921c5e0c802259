from pathlib import Path

import yaml

ENVS = Path(__file__).parents[2] / "envs"


def test_the_conda_environment_has_the_pinned_versions():
    *_, from_pip = yaml.safe_load((ENVS / "unleak.yaml").read_text())["dependencies"]
    assert set(from_pip["pip"]) <= set((ENVS / "constraints.txt").read_text().splitlines())
