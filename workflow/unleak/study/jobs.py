"""What a job is told. It is frozen on disk, as a queued job may start days after its planning."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from unleak.settings.config import CHECKPOINT_MINUTES, Device
from unleak.settings.figures import FigureSettings
from unleak.store.paths import GPU_CLAIMS, StudyPaths
from unleak.store.records import Record
from unleak.study.grid import Grid
from unleak.study.specs import Spec


class StoreOrder(Record):
    """spec.json of an artefact. Only `spec` decides the content."""

    spec: dict[str, Any]
    device: Device
    mirror: Path | None
    checkpoint_minutes: float = CHECKPOINT_MINUTES
    jobs_per_gpu: int | None = None


class SharedOrder(Record):
    """spec.json of a job that trains several models on one GPU."""

    folders: tuple[Path, ...]


class TablesOrder(Record):
    """spec.json of a study's tables."""

    grid: Annotated[Grid, BeforeValidator(Grid.stored)]
    replaces_results: bool
    """Whether the figures and the report on disk show other results."""


class FigureOrder(Record):
    """The settings that one figure is drawn with."""

    settings: FigureSettings


def ordered_settings(study: StudyPaths, figure: str) -> FigureSettings:
    order = study.figure_order(figure)
    return FigureOrder.read(order).settings if order.exists() else FigureSettings()


@dataclass(frozen=True)
class JobContext:
    """Where a job runs."""

    results: Path
    device: Device = "cpu"
    mirror: Path | None = None
    checkpoint_minutes: float = CHECKPOINT_MINUTES
    jobs_per_gpu: int | None = None
    """How many jobs may share a GPU. It is None where a cluster has given the job its GPU."""

    def folder(self, spec: Spec) -> Path:
        return self.results / spec.folder

    @property
    def gpu_claims(self) -> Path:
        return self.results / GPU_CLAIMS
