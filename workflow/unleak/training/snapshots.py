"""What a run leaves behind: evenly spaced snapshots, and the selected one with its weights."""

import shutil
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.torch import save_file
from torch import Tensor

from unleak.probing.samples import accuracy
from unleak.storage.embeddings import Embeddings
from unleak.storage.files import FORMAT_KEY, FORMAT_VERSION, atomic
from unleak.storage.model_records import SELECTED, Outcome, Snapshot
from unleak.storage.parquet import write_frame
from unleak.study.paths import EMBEDDINGS, EVALUATIONS, SNAPSHOTS, WEIGHTS
from unleak.study.settings.tasks import SPLITS
from unleak.study.settings.training import EVEN_SNAPSHOTS, TrainingSettings
from unleak.training.corpus import Indices
from unleak.training.evaluation import Evaluation, Evaluator, embed_finite, is_collapsed
from unleak.training.loop import DivergedError
from unleak.training.selection import Selector


def evenly_spaced(count: int, steps: int) -> set[int]:
    return {steps * i // count for i in range(1, count + 1)} - {0}


class Recorder:
    def __init__(self, evaluate: Evaluator, settings: TrainingSettings, folder: Path) -> None:
        self.evaluate = evaluate
        self.model, self.corpus = evaluate.model, evaluate.corpus
        self.settings = settings
        self.folder = folder
        self.selector = Selector[dict[str, Tensor]](settings.accuracy_margin)
        self.snapshots: list[Snapshot] = []
        self.snapshot_steps = evenly_spaced(EVEN_SNAPSHOTS, settings.steps)
        self.steps = self.snapshot_steps | evenly_spaced(settings.evaluations, settings.steps)

    def after_step(self, step: int) -> None:
        if step not in self.steps:
            return
        evaluation = self.evaluate(step)
        print(evaluation, flush=True)
        self.selector.offer(evaluation, self.model.trained_weights)
        if step in self.snapshot_steps:
            rows = [self.corpus.sample(split, self.settings.snapshot_rows) for split in SPLITS]
            self._snapshot(evaluation, rows, f"step-{step}", f"{SNAPSHOTS}/step-{step}.parquet")

    def finish(self, diverged_at: int | None) -> Outcome:
        columns = [field.name for field in fields(Evaluation)]
        frame = pd.DataFrame(map(astuple, self.selector.evaluations), columns=columns, dtype=float)
        write_frame(self.folder / EVALUATIONS, frame.astype({"step": int}))
        if diverged_at is None:
            selected, weights = self.selector.selected()
            try:
                return self._keep(selected, weights)
            except DivergedError:
                diverged_at = selected.step
        shutil.rmtree(self.folder / SNAPSHOTS, ignore_errors=True)
        return Outcome(status="diverged", step=diverged_at)

    def _keep(self, selected: Evaluation, weights: dict[str, Tensor]) -> Outcome:
        self.model.load_state_dict(weights, strict=False)
        rows = {split: self.corpus.sample(split, self.settings.selected_rows) for split in SPLITS}
        rows["test"] = self.corpus.split("test")
        embeddings = self._snapshot(selected, list(rows.values()), SELECTED, EMBEDDINGS)
        with atomic(self.folder / WEIGHTS) as partial:
            save_file(weights, partial, metadata={FORMAT_KEY: str(FORMAT_VERSION)})
        guesses = embeddings.scores.argmax(axis=1)
        validation, test = (
            (self.corpus.label[rows[split]], guesses[embeddings.rows["split"] == split])
            for split in ("validation", "test")
        )
        return Outcome(
            status="collapsed" if is_collapsed(*validation) else "ok",
            step=selected.step,
            accuracy=accuracy(*test),
            validation_accuracy=accuracy(*validation),
            snapshots=tuple(self.snapshots),
        )

    def _snapshot(self, at: Evaluation, rows: list[Indices], name: str, file: str) -> Embeddings:
        embeddings = embed_finite(self.model, self.corpus, np.concatenate(rows))
        embeddings.write(self.folder / file)
        self.snapshots.append(
            Snapshot(name=name, step=at.step, file=file, regularizer_value=at.regularizer_value)
        )
        return embeddings
