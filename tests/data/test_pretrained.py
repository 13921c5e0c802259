import json
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest
from huggingface_hub import HfApi, ModelInfo, constants, hf_hub_url
from huggingface_hub.errors import RepositoryNotFoundError

from unleak.data import pretrained
from unleak.errors import InputError


class NotFoundError(RepositoryNotFoundError):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (NotFoundError(), 'no model "some/model"'),
        (ConnectionError("no route"), r"\(no route\). Run this once with a network"),
        (ModelInfo(id="some/model", siblings=[{"rfilename": "pytorch_model.bin"}]), "pickled"),
    ],
)
def test_a_model_that_cannot_be_had_names_the_cause(workshop, monkeypatch, answer, message):
    def hub(*_, **__):
        if isinstance(answer, Exception):
            raise answer
        return answer

    monkeypatch.setattr("unleak.data.pretrained.model_info", hub)
    spec = workshop.plan(encoders="some/model").entries[0].probe.model.pretrained
    with pytest.raises(InputError, match=message):
        workshop.make(spec)


class Hub(BaseHTTPRequestHandler):
    """Lists one gated model, and never answers about any other."""

    def do_GET(self):
        if "gated" not in self.path:
            self.server.closing.wait()
            return
        files = [{"rfilename": name} for name in ("config.json", "model.safetensors")]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"id": "a/gated", "gated": "auto", "siblings": files}).encode())

    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo")
        self.end_headers()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """That of Hugging Face, beside a hub on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.closing, address = Event(), f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(pretrained, "model_info", HfApi(address, token=False).model_info)
        monkeypatch.setattr(pretrained, "hf_hub_url", partial(hf_hub_url, endpoint=address))
        monkeypatch.setattr(pretrained, "TIMEOUT_SECONDS", 1)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield tmp_path / "hub"
        server.closing.set()
        server.shutdown()


@pytest.mark.parametrize(("model", "message"), [("a/gated", "is gated"), ("a/slow", "timed out")])
def test_a_gated_model_and_a_silent_hub_have_their_own_messages(workshop, cache, model, message):
    with pytest.raises(InputError, match=message):
        workshop.make(workshop.plan(encoders=model).entries[0].probe.model.pretrained)


def test_offline_a_model_comes_from_the_hubs_cache(workshop, cache, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    commit, repository = "c" * 40, cache / "models--a--cached"
    snapshot = repository / "snapshots" / commit
    snapshot.mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    (snapshot / "config.json").write_text("{}")
    spec = workshop.plan(encoders="a/cached").entries[0].probe.model.pretrained
    with pytest.raises(InputError, match="Run this once with a network"):
        workshop.make(spec)
    (repository / "blob").write_text("weights")
    (snapshot / "model.safetensors").symlink_to(repository / "blob")
    workshop.make(spec)
    folder = workshop.context.folder(spec)
    assert (folder / "files/model.safetensors").read_text() == "weights"
    assert json.loads((folder / "record.json").read_text())["version"] == commit


def tokens_of(workshop, folder, **files):
    folder.mkdir()
    for name, content in files.items():
        (folder / name.replace("_", ".")).write_text(content)
    grid = workshop.plan(encoders={"kind": "transformer", "model": str(folder)})
    return grid.entries[0].probe.model.tokens


def test_a_sentencepiece_tokenizer_names_what_to_install(workshop, tmp_path, monkeypatch):
    monkeypatch.setattr("unleak.data.tokens.find_spec", lambda name: None)
    files = {"config_json": '{"model_type": "t5"}', "spiece_model": "pieces"}
    with pytest.raises(InputError, match="pip install sentencepiece protobuf"):
        workshop.make(tokens_of(workshop, tmp_path / "t5", **files))


def test_a_vocabulary_that_was_cut_short_in_the_store_is_refused(workshop, tmp_path):
    files = {"config_json": '{"model_type": "bert"}', "vocab_txt": "[UNK]\ncat\ndog\n"}
    tokens = tokens_of(workshop, tmp_path / "bert", **files)
    workshop.make(tokens.pretrained)
    (workshop.context.folder(tokens.pretrained) / "files/vocab.txt").write_text("[UNK]\ncat\n")
    with pytest.raises(InputError, match="has changed since it was fetched"):
        workshop.make(tokens)
