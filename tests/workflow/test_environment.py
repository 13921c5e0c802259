import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

import unleak

ENVS = Path(__file__).parents[2] / "envs"


def test_the_conda_environment_has_the_pinned_versions():
    *_, from_pip = yaml.safe_load((ENVS / "unleak.yaml").read_text())["dependencies"]
    assert set(from_pip["pip"]) <= set((ENVS / "constraints.txt").read_text().splitlines())


def test_a_conda_job_takes_unleak_alone_from_where_that_is_installed(tmp_path):
    packages = tmp_path / "site-packages"
    shutil.copytree(Path(unleak.__file__).parent, packages / "unleak")
    (packages / "pydantic.py").write_text("raise SystemExit('hides the environment')")
    job = packages / "unleak/cli/job.py"
    job.write_text(job.read_text().replace("Not for users", "From the wheel"))
    script = (
        "from types import SimpleNamespace as S; from pathlib import Path; import sys, json;"
        "import unleak; unleak.__path__[:] = [sys.argv[1]];"
        "from snakemake.settings.types import DeploymentMethod as D;"
        "from unleak.pipeline.layout import Layout;"
        "workflow = S(deployment_settings=S(deployment_method={D.CONDA}));"
        "print(json.dumps(Layout(workflow, Path(), 's', 'f', ()).job(None, 1)))"
    )
    words = json.loads(subprocess.check_output([sys.executable, "-c", script, packages / "unleak"]))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output([*words, "--help"], env=environment, text=True)
    assert "From the wheel" in " ".join(printed.split())
