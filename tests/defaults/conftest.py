import json

import pytest

COLUMNS = ["--text", "text", "--label", "label", "--attribute", "attribute"]


@pytest.fixture
def table(invented_rows):
    return invented_rows(count=600).table


@pytest.fixture
def on_table(unleak, tmp_path, monkeypatch):
    """Run a command on a frame, saved as reviews.csv in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(command, frame, *words, columns=COLUMNS):
        frame.to_csv("reviews.csv", index=False)
        return unleak(command, "reviews.csv", *columns, *words)

    return call


@pytest.fixture
def inspected(on_table):
    def call(frame, *words, **columns):
        status, output = on_table("inspect", frame, "--json", *words, **columns)
        assert status == 0, output
        return json.loads(output)

    return call
