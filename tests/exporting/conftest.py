from types import SimpleNamespace

import numpy as np
import pytest

GRU = {"name": "gru", "token_width": 8, "hidden_width": 8, "layers": 1, "pooling": "mean"}


@pytest.fixture(scope="session")
def table_study(workshop_in, tmp_path_factory, invented_rows):
    """Finish a study on a table in which some rows have no attribute."""

    def finish(regularizers, encoder=GRU, training=None, edit=lambda table: table, **task):
        folder, rng = tmp_path_factory.mktemp("table"), np.random.default_rng(0)
        table = invented_rows(labels=3, count=900).table
        table["size"] = rng.normal(size=900).round(3) + 3 * (table["label"] == "cat")
        table["side"] = rng.choice(["left", "right"], 900)
        table["is_red"] = table["text"].str.contains("red")
        table["patchy"] = table["size"].where(table.index % 7 > 0) + 1e9
        table.loc[::10, "attribute"] = ""
        table = edit(table)
        table.to_csv(folder / "table.csv", index=False)
        vectors = rng.normal(size=(900, 6)) + table[["size"]].to_numpy()
        np.save(folder / "vectors.npy", vectors)
        if task.pop("vectors", False):
            task["embeddings"] = folder / "vectors.npy"
        elif not task.keys() & {"features", "embeddings"}:
            task["text"] = "text"
        roles = {"kind": "table", "label": "label", "attributes": "attribute"}
        workshop = workshop_in(folder / "results")
        grid = workshop.plan(
            regularizers,
            {"snapshots": 0, "evaluations": 1, "early_steps": []} | (training or {}),
            tasks=roles | {"name": "pets", "path": folder / "table.csv"} | task,
            encoders=encoder,
            probes={"max_steps": 10, "width": 8},
        )
        paths = workshop.tabulate(grid)
        return SimpleNamespace(paths=paths, table=table, vectors=vectors, root=folder)

    return finish
