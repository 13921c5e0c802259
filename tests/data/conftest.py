import hashlib
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
import yaml

from unleak.data.prepare import prepare
from unleak.store.parquet import read_frame
from unleak.study.grid import expand
from unleak.study.jobs import JobContext
from unleak.study.loading import load_config, load_study


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/")
        self.server.requests[name] += 1
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "busy" or name not in self.server.files:
            self.send_error(503 if fault else 404)
            return
        content = self.server.files[name]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """Serves `files` on loopback. Each of `faults` spoils one answer."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests = {}, [], Counter()
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


class Bench:
    """Plans a study of one task from a file, and runs its data jobs in this process."""

    def __init__(self, root, workshop_in):
        self.root = root
        self.mirror = root / "mirror"
        self.mirror.mkdir()
        self.workshop = workshop_in(root / "results")

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content.encode() if isinstance(content, str) else content
        path.write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def study(self, *tasks, **settings):
        study = {"tasks": list(tasks), "encoders": "gru", "regularizers": "none"} | settings
        self.write("study.yaml", yaml.safe_dump(study))
        return str(self.root / "study.yaml")

    def plan(self, task, **settings):
        config = load_config({"study": self.study(task, **settings), "mirror": str(self.mirror)})
        return expand(load_study(config)).entries[0].probe.model

    def make(self, spec):
        self.workshop.context = JobContext(self.root / "results", mirror=self.mirror)
        self.workshop.make(spec)
        return self.workshop.context.folder(spec)

    def prepare(self, task):
        spec = self.plan(task).tokens.data
        for download in spec.downloads:
            self.make(download)
        context = JobContext(self.root / "results")
        # As a job gets it: frozen, and so without the settings that only planning reads.
        self.record = prepare(spec.model_validate_json(spec.model_dump_json()), context)
        return read_frame(context.folder(spec) / "rows.parquet")


@pytest.fixture
def bench(tmp_path, workshop_in):
    return Bench(tmp_path, workshop_in)
