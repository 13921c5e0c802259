"""The choice of a GPU, with torch's answers about the machine played back."""

import subprocess
import sys
import time

import psutil
import pytest
import torch

from unleak.devices import choose_device, true_float32
from unleak.errors import InputError

JOB_ON_THREE_GPUS = """
import os, signal, sys, torch
from pathlib import Path
from unleak import devices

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


def test_tf32_is_off_inside_and_a_callers_choice_returns():
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    torch.set_float32_matmul_precision("high")
    try:
        with true_float32():
            assert {part.fp32_precision for part in (cudnn.rnn, cudnn.conv, matmul)} == {"ieee"}
            assert not cudnn.allow_tf32
        assert cudnn.allow_tf32
        assert matmul.allow_tf32
    finally:
        torch.set_float32_matmul_precision("highest")
