"""A regulariser, an eraser, a probe and a check each take one new file and one line."""

import os
import shutil
import subprocess
import sys

import pytest

from unleak.store.paths import PACKAGE

FILES = {
    "regularizers/means.py": """
from unleak.regularizers.measure import SimilarityMeasure

class Means(SimilarityMeasure):
    def between(self, p, q):
        return (p.mean(0) - q.mean(0)).abs().sum()
""",
    "erasers/second.py": """
from dataclasses import dataclass
import torch
from unleak.erasers.base import Candidate

@dataclass(frozen=True)
class WithoutSecond:
    mask: torch.Tensor

    @classmethod
    def candidates(cls, material):
        mask = (torch.arange(material.rows.vectors.shape[1]) != 1).float()
        yield Candidate(len(mask), lambda: cls(mask))

    def erase(self, vectors):
        return vectors.astype("float32") * self.mask.numpy()
""",
    "probes/centres.py": """
import numpy as np

def fit_centres(fitting, validation, setup):
    centres = np.stack([side.mean(axis=0) for side in fitting.sides()])
    return lambda x: -np.square(x[:, None] - centres).sum(axis=2)
""",
    "auditing/strict.py": """
from unleak.auditing.checks import Question

def strict_checks(found):
    yield Question(found.rows, "strict", "", 0.01, found.floor).check(found.probes)
""",
}
LINES = {
    "settings/registry.py": (
        '        "none": (',
        '        "means": (MeasureSettings, "unleak.regularizers.means:Means"),',
    ),
    "settings/erasers.py": (
        "    LEACE: ",
        '    "second": EraserKind("unleak.erasers.second:WithoutSecond", "no second number"),',
    ),
    "probes/panel.py": (
        '    "qda": ',
        '    "centres": Probe("whitened", "centres:fit_centres"),',
    ),
    "store/check_records.py": (
        '    "pooled": ',
        '    "strict": CheckKind("strict:strict_checks", "Leakage by a strict limit"),',
    ),
}
PROGRAM = """
import numpy as np, torch, unleak

assert unleak.regularizer("means")(torch.eye(2).repeat(2, 1), torch.tensor([0, 1, 0, 1])) == 2
rng = np.random.default_rng(0)
s = rng.integers(2, size=600)
x = rng.normal(size=(600, 4)) * [9, 1, 9, 9] + np.outer(s, [0, 3, 0, 0])
audit = unleak.audit(x, s)
assert next(p for p in audit.probes if p.probe == "centres").balanced_accuracy > 0.8
assert audit.worst("strict").verdict == "leaks"

unleak.Eraser(min_neighbours=0.7).fit(x, attribute=s).save("eraser")
assert "no second number" in open("eraser/README.md").read()
"""


@pytest.mark.slow
def test_each_part_is_used_once_it_has_its_file_and_its_line(tmp_path):
    library = shutil.copytree(PACKAGE, tmp_path / "workflow/unleak")
    for name, code in FILES.items():
        (library / name).write_text(code)
    for name, (before, line) in LINES.items():
        text = (library / name).read_text()
        assert text.count(f"\n{before}") == 1
        (library / name).write_text(text.replace(f"\n{before}", f"\n{line}\n{before}"))
    environment = os.environ | {"PYTHONPATH": str(library.parent)}
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment, check=True)
