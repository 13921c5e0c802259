"""`unleak.compare`, which is also the command `unleak compare`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from unleak.auditing.attributes import probe_setup, require_groups_if_stated
from unleak.auditing.compared import SharedSplit, audit_in, remove_staged
from unleak.compute.progress_bar import ProgressBar
from unleak.data.arrays import Keywords, as_list, by_name, submission_of
from unleak.data.files import Names, origin_of, read_submission
from unleak.data.submission import Submission
from unleak.errors import InputError, NotClearedError, unknown
from unleak.pipeline.launch import run_audits, sole_run
from unleak.probes.mlp import ProbeSetup
from unleak.reading.containers import as_pandas
from unleak.reading.frames import by_index, without_ids
from unleak.reporting.comparison import Audited, Comparison
from unleak.reporting.pages.comparison import ComparisonPage, remove_outputs
from unleak.settings.config import Device
from unleak.settings.probes import ProbeSettings, are_linked
from unleak.store.audit_records import Audit, worst_audit
from unleak.store.files import require_new_folder, require_writable
from unleak.store.paths import OTHER_LABEL, RECORD, REPORT, STORE, Place, as_path
from unleak.store.privacy import restrict_to_owner
from unleak.store.study_records import Origin
from unleak.study.loading import configured
from unleak.study.specs import AuditSpec

Reader = Callable[[Any], tuple[Submission, Origin]]


def compare(
    embeddings: Mapping[str, Any],
    attribute: Any = None,
    label: Any = None,
    group: Any = None,
    *,
    split: Any = None,
    baseline: str | None = None,
    fail_on: Literal["worse"] | None = None,
    missing: Any = (),
    edges: Any = None,
    categorical: Any = (),
    id: str | None = None,
    no_group: bool = False,
    linked: bool | None = None,
    unlinked: bool = False,
    tolerance: float | None = None,
    seed: int = 0,
    device: Device | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    table: Place | None = None,
    embedding: str | None = None,
    ignore: Any = (),
    sheet: str | None = None,
    encoding: str | None = None,
    out: Place | None = None,
    profile: str | None = None,
    config: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> Comparison:
    """Audit several embeddings of the same rows on one split, and test which differ.

    `embeddings` has vectors or a file under each name, or a list of those for a method's seeds.
    The other arguments are read as those of `unleak.audit` are, and `label` may be several. The
    folder `out` gets the tables, the figure and the page, and keeps each audit for later calls.
    With `fail_on="worse"`, `NotClearedError` is raised if any leaks more than the `baseline`.
    `config` has the `slurm` settings of config.yaml, for a `profile`.
    """
    seeds = _by_name(embeddings, baseline, fail_on)
    if profile and not out:
        raise InputError("A profile's jobs need a folder that they can reach. Name it as out.")
    settings = configured(config, out, device=device)
    tolerance = ProbeSettings().tolerance if tolerance is None else tolerance
    # With a profile, only the jobs' machines need have the device.
    here = "cpu" if profile else settings.device
    setup = probe_setup(tolerance, seed, here, are_linked(linked, unlinked), n_jobs)
    keywords = Keywords(missing, edges, categorical, id, no_group)
    every = list(chain(*seeds.values()))
    if all(isinstance(each, str | PathLike) for each in every):
        labels = {name: name for name in as_list(label)}
        roles = {"group": group, "split": split} | _label_roles(labels)
        names = Names.of(attribute, roles, keywords, embedding, ignore, sheet, encoding)
        read = _reader_of_files(names, as_path(table) if table else None)
    elif attribute is None or any((table, embedding, ignore, sheet, encoding)):
        raise InputError(
            "Give all embeddings as files, or all in memory with the attribute's values and no "
            "option for files."
        )
    else:
        labels = {} if label is None else by_name(label, "label")
        roles = {"group": group, "split": split} | _label_roles(labels)
        read = _reader_of_arrays(every[0], attribute, roles, keywords)

    with _own_folder(as_path(out) if out else None) as folder:
        staged, name = _stage(seeds, read, next(iter(labels), "label"), setup, folder)
        remove_outputs(folder)
        specs = {spec.id: spec for own in staged.values() for spec, _, _ in own}
        pending = [spec for spec in specs.values() if not (folder / spec.folder / RECORD).exists()]
        if verbose:
            print(f"{len(pending)} of {len(specs)} embeddings are left to audit.\n", flush=True)
        if profile and pending:
            run_audits(pending, settings, profile)
        else:
            _audit_here(pending, folder, setup, progress)
        audited = {
            method: [
                _audited(folder / spec.folder, name, notes, origin) for spec, notes, origin in own
            ]
            for method, own in staged.items()
        }
        found = Comparison(audited, baseline)
        if out:
            ComparisonPage(found).write(folder)
    if verbose:
        print(found, *([f"Report: {folder / REPORT}"] if out else []), sep="\n\n", flush=True)
    if fail_on and (worse := found.worse):
        audit = worst_audit(audit for name in worse for audit in found.audits[name])
        raise NotClearedError(f"These leak more than {baseline}: {', '.join(worse)}.", audit)
    return found


def _by_name(embeddings: Any, baseline: str | None, fail_on: str | None) -> dict[str, list[Any]]:
    """Give each name's seeds, and check what is said of the names."""
    names = list(embeddings) if isinstance(embeddings, Mapping) else []
    if len(names) < 2 or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError("Give two embeddings or more, each under a name of its own.")
    if baseline is not None and baseline not in names:
        raise InputError(f"--baseline: {unknown('name', baseline, names)}")
    if fail_on not in (None, "worse") or (fail_on and baseline is None):
        raise InputError('--fail-on takes "worse", and needs --baseline NAME.')
    return {
        name: list(given) if _are_seeds(given) else [given] for name, given in embeddings.items()
    }


def _are_seeds(given: Any) -> bool:
    """A list of files or of matrices has seeds, and one of vectors has rows."""
    if not (isinstance(given, list | tuple) and given):
        return False
    first = given[0]
    is_whole = isinstance(first, str | PathLike) or hasattr(first, "columns")
    return is_whole or (np.iterable(first) and np.iterable(next(iter(first), None)))


def _label_roles(labels: Mapping[str, Any]) -> dict[str, Any]:
    """The first is the audit's label, which gives the floor. The others are only measured."""
    further = {f"{OTHER_LABEL}.{name}": labels[name] for name in list(labels)[1:]}
    return {"label": next(iter(labels.values()), None)} | further


def _reader_of_files(names: Names, table: Path | None) -> Reader:
    def read(file: Place) -> tuple[Submission, Origin]:
        given = read_submission(path := as_path(file), names, table)
        return given, origin_of(given, path)

    return read


def _reader_of_arrays(
    first: Any, attribute: Any, roles: Mapping[str, Any], keywords: Keywords
) -> Reader:
    def indexed(vectors: Any) -> Any:
        return without_ids({"embeddings": as_pandas(vectors)}, keywords.id)["embeddings"]

    first = indexed(first)

    def read(vectors: Any) -> tuple[Submission, Origin]:
        ordered = by_index({"embeddings": first, "these": indexed(vectors)})["these"]
        return submission_of(ordered, attribute, roles, keywords), Origin()

    return read


@contextmanager
def _own_folder(out: Path | None) -> Iterator[Path]:
    """A new folder or that of an earlier comparison, which keeps no copy of the user's rows."""
    with ExitStack() as stack:
        folder = out or Path(stack.enter_context(TemporaryDirectory()))
        if not (folder / AuditSpec.stage_folder).is_dir():
            require_new_folder(folder)
        require_writable(folder, folder)
        (folder / AuditSpec.stage_folder).mkdir(parents=True, exist_ok=True)
        restrict_to_owner(folder / STORE)
        stack.enter_context(sole_run(folder))
        stack.callback(remove_staged, folder)
        yield folder


Staged = tuple[AuditSpec, tuple[str, ...], Origin]


def _stage(
    seeds: Mapping[str, Sequence[Any]], read: Reader, label: str, setup: ProbeSetup, folder: Path
) -> tuple[dict[str, list[Staged]], str]:
    """Read and check each embedding before any is audited. Give the attribute's name too."""
    staged, shared = {name: list[Staged]() for name in seeds}, None
    in_turn = [(name, each) for name in seeds for each in seeds[name]]
    for name, each in in_turn:
        try:
            given, origin = read(each)
            require_groups_if_stated(given, setup)
            shared = shared or SharedSplit.of(given, label, setup.settings)
            staged[name].append((*shared.stage(given, folder), origin))
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return staged, next(iter(given.attributes))


def _audit_here(specs: Sequence[AuditSpec], folder: Path, setup: ProbeSetup, shown: bool) -> None:
    """One after another in this process, as each audit can use all cores."""
    with ProgressBar(shown) as bar:
        for done, spec in enumerate(specs):

            def show(share: float, _: str, done: int = done) -> None:
                bar.show((done + share) / len(specs), f"audit {done}/{len(specs)}")

            audit_in(folder / spec.folder, spec, setup, show).write(folder / spec.folder / RECORD)


def _audited(folder: Path, attribute: str, notes: tuple[str, ...], origin: Origin) -> Audited:
    """What only names things is no part of a stored audit, so renaming costs none."""
    audit = Audit.read(folder / RECORD)
    audit = audit.model_copy(update={"attribute": attribute, "notes": (*notes, *audit.notes)})
    return Audited.read(folder, audit, origin)
