"""The choice of a GPU, with torch's answers about the machine played back."""

import subprocess
import sys
import time
from unittest.mock import Mock

import psutil
import pytest
import torch

from unleak.compute import devices
from unleak.compute.devices import choose_device, true_float32
from unleak.errors import InputError

JOB_ON_THREE_GPUS = """
import os, signal, sys, torch
from pathlib import Path
from unleak.compute import devices

torch.cuda.is_available, torch.cuda.device_count = lambda: True, lambda: 3
torch.cuda.set_device = lambda gpu: print(gpu.index, flush=True)
devices._gpu_problem = lambda: None
for _ in sys.stdin:
    if os.fork() == 0:
        device = devices.choose_device("auto", Path(sys.argv[1]))
        print(device.index, os.getpid(), flush=True)
        signal.pause()
"""


def test_jobs_take_the_gpu_with_the_fewest_and_free_it_when_they_die(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    jobs = []

    def start():
        print(file=parent.stdin, flush=True)
        current, gpu, pid = map(int, (parent.stdout.readline() + parent.stdout.readline()).split())
        jobs.append(psutil.Process(pid))
        assert current == gpu
        return gpu

    with subprocess.Popen([sys.executable, "-c", JOB_ON_THREE_GPUS, tmp_path], **pipes) as parent:
        try:
            assert [start() for _ in range(4)] == [0, 1, 2, 0]
            jobs[2].kill()
            while jobs[2].status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)
            assert start() == 2
        finally:
            for job in jobs:
                job.kill()


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("capability", "advice"), [((7, 0), r"CUDA 12\.6 build.*Tesla"), ((9, 0), "suits the GPU")]
)
def test_a_gpu_that_torch_sees_but_cannot_use_is_an_error(monkeypatch, device, capability, advice):
    def fail(*arguments, **options):
        raise RuntimeError("no kernel image is available\nmore")

    answers = {"is_available": True, "is_initialized": True, "get_device_name": "Tesla"}
    for name, answer in (answers | {"get_device_capability": capability}).items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    monkeypatch.setattr(torch, "ones", fail)
    with pytest.raises(InputError, match=rf"GPU \(no kernel image is available\).*{advice}"):
        choose_device(device)


def test_tf32_is_off_inside_and_a_callers_choice_returns(monkeypatch):
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    monkeypatch.setattr(cudnn, "allow_tf32", True)  # A job in an earlier test turns it off.
    torch.set_float32_matmul_precision("high")
    try:
        with true_float32():
            assert {part.fp32_precision for part in (cudnn.rnn, cudnn.conv, matmul)} == {"ieee"}
        assert cudnn.allow_tf32
        assert matmul.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")


def test_a_job_may_read_the_older_switch_of_tf32(monkeypatch, tmp_path):
    monkeypatch.setattr(devices, "_gpu_problem", lambda: None)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    with true_float32():
        choose_device("cuda", tmp_path)
        assert not torch.backends.cudnn.allow_tf32


def test_a_job_waits_for_its_turn_and_no_two_large_ones_share_a_gpu(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices.time, "sleep", Mock(side_effect=TimeoutError))
    claim = devices._claim_gpu.__wrapped__
    small, large = claim(tmp_path, 3), claim(tmp_path, 1)
    with pytest.raises(TimeoutError):
        claim(tmp_path, 1)
    last = claim(tmp_path, 3)
    with pytest.raises(TimeoutError):
        claim(tmp_path, 3)
    assert "Waiting for a turn on a GPU" in capsys.readouterr().out
    large[1].release()
    assert [gpu for gpu, _ in (small, last, claim(tmp_path, 1))] == [0, 0, 0]
