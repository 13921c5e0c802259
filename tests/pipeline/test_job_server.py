import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from unleak.pipeline import job_server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are served on Linux only")

PROGRAM = """
import os, signal, sys, time
from pathlib import Path
from library.pipeline.job_server import hand_over, serve

def job():
    if sys.argv[1] == "save":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
    print("served" if is_server else "alone", os.getcwd(), os.environ["WORD"], flush=True)
    if sys.argv[1] in ("wait", "save"):
        time.sleep(600)
    if sys.argv[1] == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return int(sys.argv[1])

if is_server := sys.argv[1] == "serve":
    serve(Path(sys.argv[2]), [], job)
else:
    status = hand_over()
    sys.exit(job() if status is None else status)
"""


class Server:
    """With a copy of the module, as a library that can be edited."""

    def __init__(self, root, address):
        self.root, self.address = root, address
        (root / "library/pipeline").mkdir(parents=True)
        shutil.copy(job_server.__file__, root / "library/pipeline")
        (root / "program.py").write_text(PROGRAM)
        self.command = [sys.executable, root / "program.py"]
        self.process = subprocess.Popen([*self.command, "serve", address], stdin=subprocess.PIPE)
        while self.run("0")[1].startswith("alone"):
            assert self.process.poll() is None
            time.sleep(0.05)

    def start(self, word):
        environment = os.environ | {"UNLEAK_JOB_SERVER": str(self.address), "WORD": "é"}
        streams = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [*self.command, word], cwd=self.root, env=environment, text=True, **streams
        )

    def run(self, word):
        command = self.start(word)
        printed = command.communicate(timeout=60)
        return command.returncode, *printed


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path, Path(job_server.tempfile.mkdtemp(), "jobs"))
    yield server
    server.process.communicate(timeout=60)
    assert not server.address.parent.exists()


def test_a_served_job_has_its_commands_folder_environment_log_and_status(server):
    assert server.run("2") == (2, f"served {server.root} é\n", "")
    status, _, errors = server.run("no number")
    assert status == 1
    assert "ValueError" in errors
    assert server.run("die")[0] == 128 + signal.SIGKILL


@pytest.mark.parametrize(
    ("word", "sent", "status"),
    [
        ("save", signal.SIGTERM, 7),
        ("wait", signal.SIGTERM, 128 + signal.SIGTERM),
        ("wait", signal.SIGINT, 1),
        ("wait", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_a_signal_to_the_command_reaches_the_job(server, word, sent, status):
    command = server.start(word)
    assert command.stdout.readline().startswith("served")
    command.send_signal(sent)
    command.communicate(timeout=60)  # The job holds these pipes too.
    assert command.returncode == status


def test_a_job_outlives_the_server_and_the_next_runs_alone(server):
    command = server.start("save")
    command.stdout.readline()
    server.process.terminate()
    server.process.wait(60)
    assert server.run("0")[1].startswith("alone")
    command.terminate()
    command.communicate(timeout=60)
    assert command.returncode == 7


def test_code_that_was_edited_is_not_served_as_it_was(server):
    time.sleep(0.05)  # File times are coarser than the clock.
    (server.root / "library/figure.py").touch()
    assert server.run("0")[:2] == (0, f"alone {server.root} é\n")
