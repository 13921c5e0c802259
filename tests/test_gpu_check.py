"""`make gpu-check`, with the CPU standing in for the GPU."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from unleak.gpu_check import checks
from unleak.gpu_check.cases import invent_cases
from unleak.settings.registry import ENCODERS, REGULARIZERS
from unleak.study.jobs import JobContext
from unleak.training.corpus import Corpus
from unleak.training.state import RandomState


@pytest.mark.slow
@pytest.mark.longest
def test_every_encoder_and_method_passes_without_snakemake():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    command = [sys.executable, "-X", "importtime", "-m", "unleak.gpu_check", "--device", device]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    encoders, methods = zip(*re.findall(r"(?m)^(\S+) +(\S+) .* ok$", done.stdout), strict=True)
    assert set(encoders) >= set(ENCODERS.kinds) - {"file"}
    assert set(methods) == set(REGULARIZERS.kinds) - {"file", "file-eraser"}
    assert not re.search(r"\| +snakemake", done.stderr)


@pytest.fixture
def check(tmp_path):
    case = invent_cases(tmp_path, full_size=False)[0]
    return lambda: checks.check(case, JobContext(tmp_path / "results"))


def test_it_notices_embeddings_with_the_digits_of_tf32(check, monkeypatch):
    embed = Corpus.embedded

    def rounded(*arguments):
        exact = embed(*arguments)
        return replace(exact, vectors=exact.vectors.astype("float16").astype("float32"))

    monkeypatch.setattr(Corpus, "embedded", rounded)
    with pytest.raises(checks.CheckError, match="embeddings differ from the CPU's"):
        check()


def test_it_notices_dropout_that_a_checkpoint_does_not_restore(check, monkeypatch):
    monkeypatch.setattr(RandomState, "load_state_dict", lambda *_: None)
    with pytest.raises(checks.CheckError, match="its losses differ"):
        check()
