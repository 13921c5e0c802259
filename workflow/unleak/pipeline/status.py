"""What `unleak status` prints."""

import math
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import get_args

from rich.filesize import decimal
from rich.table import Column, Table

from unleak.pipeline.costs import (
    CHECKPOINT_COPIES,
    is_prepared,
    model_bytes,
    needs,
    training_seconds,
    weights_bytes,
)
from unleak.pipeline.progress import JobState, survey
from unleak.pipeline.runs import is_run_going, pending
from unleak.pipeline.sharing import share_gpus
from unleak.pipeline.shown import why_outdated
from unleak.reporting.outputs import FIGURES, STUDY_JOBS
from unleak.settings.config import Config
from unleak.store.paths import CORRELATED, LOG, StudyPaths
from unleak.store.usage import Usage
from unleak.study.grid import Grid
from unleak.study.specs import STAGES, ModelSpec, Spec
from unleak.study.supplied import missing_data_notice

_STATES = get_args(JobState)


def progress_lines(grid: Grid, results: Path) -> Iterator[str | Table]:
    jobs = survey(grid, results)
    counts = Counter((job.spec.rule, job.state) for job in jobs)
    rows = {rule: [counts[rule, state] for state in _STATES] for rule in STAGES}
    yield _counts_table(_STATES, rows)
    yield ""
    for job in sorted(jobs, key=lambda job: _STATES.index(job.state)):
        if job.state not in ("done", "waiting"):
            yield f"{job.state}: {job.spec.rule} {job.spec.id}\n    {job.detail}".rstrip()

    study = StudyPaths(results / grid.study)
    logs = [(job.spec.rule, results / job.spec.folder / LOG) for job in jobs]
    logs += [(rule, study.log(rule)) for rule in STUDY_JOBS]
    logs += [("figure", study.log("figure", name)) for name in FIGURES]
    yield from _usage_lines(logs)
    finished = all(job.state in ("done", "diverged") for job in jobs)
    reported = (study.states / grid.fingerprint / CORRELATED).exists() and study.report.exists()
    if finished and reported:
        if outdated := why_outdated(study, grid):
            yield f"The report is out of date: {outdated}."
        yield f"Report: {study.report}"
        return
    if finished:
        yield f"The report is not made yet. Its jobs' logs go to {study.log('report').parent}."
    if not is_run_going(results):
        yield "Snakemake is not running. Start it to go on: finished work and checkpoints are kept."


def _usage_lines(logs: Iterable[tuple[str, Path]]) -> Iterator[str | Table]:
    """Describe each rule's job that came nearest to its limit."""
    by_rule = defaultdict(list)
    for rule, log in logs:
        if (usage := Usage.of(log)).seconds:
            by_rule[rule].append(usage)
    if not by_rule:
        return
    table = _table(["total time", "longest", "asked", "peak memory", "asked"])
    for rule in filter(by_rule.__contains__, (*STAGES, *STUDY_JOBS)):
        jobs = by_rule[rule]
        slow = max(jobs, key=lambda job: job.seconds / (job.asked_minutes or 1))
        large = max(jobs, key=lambda job: job.peak_mb / (job.asked_mb or 1))
        table.add_row(
            rule,
            _clock(sum(job.seconds for job in jobs)),
            _clock(slow.seconds),
            _clock(60 * slow.asked_minutes) if slow.asked_minutes else "none",
            f"{large.peak_mb / 1000:.1f} GB",
            f"{large.asked_mb / 1000:.1f} GB" if large.asked_mb else "none",
        )
    yield "What the jobs took, beside what a first attempt asks of Slurm:"
    yield table
    yield ""


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=math.ceil(seconds)))


def preview_lines(grid: Grid, config: Config) -> Iterator[str | Table]:
    results = config.results
    specs = pending(grid, results)
    jobs = Counter(spec.rule for spec in specs)
    on_gpu = Counter(spec.rule for spec in specs if needs(spec, config.device != "cpu").gpu)
    rows = {rule: [jobs[rule], on_gpu[rule]] for rule in STAGES}
    yield _counts_table(["jobs", "with a GPU on Slurm"], rows) if specs else "All are finished."
    if missing := missing_data_notice(specs, config.mirror):
        yield f"\n{missing}"
    models = [spec for spec in specs if isinstance(spec, ModelSpec)]
    if not models:
        return
    if config.device != "cpu":
        yield from _gpu_hours(specs, config.slurm.models_per_gpu)
    total = sum(model_bytes(spec, results) for spec in models)
    nearest = next(path for path in (results, *results.absolute().parents) if path.exists())
    free = shutil.disk_usage(nearest).free
    yield f"\nThe new models will take about {decimal(total)}, and {decimal(free)} is free."
    checkpoint = CHECKPOINT_COPIES * max(map(weights_bytes, models))
    yield f"While it trains, the largest also has a checkpoint of {decimal(checkpoint)} or more."
    if not all(is_prepared(spec, results) for spec in models):
        yield (
            "That takes each split to be as large as the settings keep. For a closer figure, "
            "run Snakemake with `--until prepare` first."
        )


def _gpu_hours(specs: list[Spec], models_per_gpu: int) -> Iterator[str]:
    on_gpu = [spec for spec in specs if needs(spec, gpus=True).gpu]
    hours = sum(training_seconds(spec) for spec in on_gpu if isinstance(spec, ModelSpec)) / 3600
    yield f"\nTraining will take about {hours:,.1f} GPU hours (see docs/guides/cluster.md)."
    if shared := share_gpus(on_gpu, models_per_gpu).values():
        saved = sum(training_seconds(spec) for models in shared for spec in models[1:]) / 3600
        yield f"Sharing GPUs can bring that down to {hours - saved:,.1f}, if it slows no model."
    if others := [needs(spec, gpus=True) for spec in on_gpu if not isinstance(spec, ModelSpec)]:
        limit = sum(other.minutes for other in others) / 60
        yield f"The other GPU jobs come on top. Their time limits add up to {limit:,.0f} hours."


def _table(titles: Iterable[str]) -> Table:
    columns = [Column(title, justify="right") for title in titles]
    return Table("rule", *columns, box=None, pad_edge=False)


def _counts_table(titles: Iterable[str], by_rule: dict[str, list[int]]) -> Table:
    table = _table(titles)
    for rule, counts in by_rule.items():
        if any(counts):
            table.add_row(rule, *map(str, counts))
    return table
