"""`unleak.erase`, which is also the command `unleak erase`."""

import shlex
import textwrap
from typing import Any

from unleak.data.arrays import Keywords, as_list
from unleak.data.files import Names, origin_of, read_sample
from unleak.erasers.fitting import MOST_ROWS, Goal, fit_eraser
from unleak.errors import NotClearedError
from unleak.exporting.eraser_folder import require_room, write_eraser, write_report
from unleak.reading.tables import reading
from unleak.reporting.pages.eraser import EraserPage
from unleak.serving.eraser import StoredEraser
from unleak.settings.probes import are_linked
from unleak.store.paths import OTHER_LABEL, REPORT, Place, as_path


def erase(
    vectors: Place,
    out: Place,
    *,
    table: Place | None = None,
    attribute: Any = (),
    id: str | None = None,
    group: str | None = None,
    no_group: bool = False,
    min_neighbours: float | None = None,
    max_leakage: float | None = None,
    allow_over_budget: bool = False,
    other_label: Any = (),
    split: str | None = None,
    embedding: str | None = None,
    ignore: Any = (),
    missing: Any = (),
    edges: Any = None,
    categorical: Any = (),
    linked: bool | None = None,
    unlinked: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = 0,
    device: str | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> StoredEraser:
    """Fit an eraser on the file `vectors`, audit it, and write it into the new folder `out`.

    The keywords are the options of `unleak erase`. If no eraser is cleared, only the report is
    written, and `NotClearedError` is raised. For vectors in memory, use `unleak.Eraser`.
    """
    path, folder, linked = as_path(vectors), as_path(out), are_linked(linked, unlinked)
    goal = Goal.of(min_neighbours, max_leakage, seed, device or "auto", linked, n_jobs)
    require_room(folder)
    roles = {"group": group, "split": split}
    roles |= {f"{OTHER_LABEL}.{name}": name for name in as_list(other_label)}
    keywords = Keywords(missing, edges, categorical, id, no_group)
    names = Names.of(attribute, roles, keywords, embedding, ignore, sheet, encoding)
    given = read_sample(
        path, names, as_path(table) if table else None, MOST_ROWS, goal.setup.settings
    )
    with reading(path):
        erasure = fit_eraser(given, origin_of(given, path), goal, progress)
    refusal = erasure.refusal(allow_over_budget)
    (write_report if refusal else write_eraser)(erasure, folder, path.name)
    page = EraserPage(erasure.curve, erasure.audit, is_withheld=bool(refusal))
    notes = (textwrap.fill(note, 100) for note in erasure.audit.notes)
    print(page.as_text(), *notes, sep="\n\n", end="\n\n")
    if refusal:
        print(f"Report: {folder / REPORT}", flush=True)
        raise NotClearedError(
            f"No eraser was written, as {refusal}. To get this one all the same, add "
            "--allow-over-budget. For one that keeps more and leaks more, add --min-neighbours.",
            erasure.audit,
        )
    applying = ["unleak", "embed", str(folder), str(path)]
    applying += ["--encoding", encoding] if encoding else []
    if "id" in given.columns:
        applying += ["--keep", given.columns["id"], "--out", "erased.parquet"]
    else:
        applying += ["--out", "erased.npy"]
    print(f"To apply it: {shlex.join(applying)}")
    print(f"Report: {folder / REPORT}")
    return StoredEraser(folder)
