"""Only a table that an earlier release misread gets new artefacts."""

import json
import shutil

import pytest
import yaml

from unleak.pipeline.current import current_grid
from unleak.settings.config import Config
from unleak.store.parquet import read_frame, write_frame


@pytest.mark.parametrize("fault", [None, "rows", "marks", "rare word"])
def test_a_table_of_an_earlier_release(workshop, invented_rows, tmp_path, fault):
    table = invented_rows().table
    table["text"] += " फूल" * (fault == "marks")
    table.loc[:9, "text"] = [f"word{n}" for n in range(10)] if fault == "rare word" else "the cat"
    table.to_csv(tmp_path / "t.csv")
    task = {"kind": "table", "path": "t.csv", "text": "text", "label": "label"}
    study = {"tasks": task | {"attributes": "attribute"}, "encoders": "gru", "regularizers": "none"}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))

    def planned():
        config = Config(study=str(tmp_path / "study.yaml"), results=tmp_path)
        return current_grid(config).entries[0].probe.model.tokens.data

    workshop.make(first := planned())
    assert planned() == first
    folder = tmp_path / first.folder
    record = json.loads((folder / "record.json").read_text())
    del record["reading"]
    (folder / "record.json").write_text(json.dumps(record))
    if fault == "rows":
        write_frame(folder / "rows.parquet", read_frame(folder / "rows.parquet")[1:])
    assert (planned().id == first.id) == (fault is None)

    workshop.make(second := planned())
    if fault:
        shutil.rmtree(folder)
    assert planned().id == second.id
