"""What a run leaves behind: early and evenly spaced snapshots, and the selected one's weights."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.auditing.predictions import is_collapsed
from unleak.compute.tensors import Tensors, write_tensors
from unleak.probes.samples import accuracy
from unleak.settings.tasks import SPLITS
from unleak.settings.training import EARLY_ROWS, TrainingSettings
from unleak.store.embeddings import Embeddings
from unleak.store.files import sha256
from unleak.store.model_records import SELECTED, Outcome, Snapshot
from unleak.store.parquet import write_frame
from unleak.store.paths import EARLY, EMBEDDINGS, EVALUATIONS, SNAPSHOTS, WEIGHTS
from unleak.training.evaluation import Evaluation, Evaluator, Selector, embed_finite
from unleak.training.loop import DivergedError
from unleak.training.rare_labels import offsets
from unleak.training.state import RandomState, State


def evenly_spaced(count: int, steps: int) -> set[int]:
    return {steps * i // count for i in range(1, count + 1)} - {0}


def outcome_of(
    selected: Embeddings,
    labels: Sequence[str],
    folder: Path,
    snapshots: Sequence[Snapshot],
    early: Sequence[Snapshot] = (),
) -> Outcome:
    """Give the outcome of a model whose weights are in `folder`, and whose last snapshot is
    `selected`."""
    truth = pd.Index(labels).get_indexer(pd.Index(selected.rows["label"]))
    guesses = selected.scores.argmax(axis=1)
    parts = (selected.rows["split"] == split for split in ("validation", "test"))
    validation, test = ((truth[part], guesses[part]) for part in parts)
    return Outcome(
        status="collapsed" if is_collapsed(*validation) else "ok",
        step=snapshots[-1].step,
        accuracy=accuracy(*test),
        validation_accuracy=accuracy(*validation),
        weights_sha256=sha256(folder / WEIGHTS),
        snapshots=tuple(snapshots),
        early=tuple(early),
    )


class Recorder:
    def __init__(self, evaluate: Evaluator, settings: TrainingSettings, folder: Path) -> None:
        self.evaluate = evaluate
        self.model, self.corpus = evaluate.model, evaluate.corpus
        self.settings = settings
        self.folder = folder
        self.selector = Selector[Tensors](settings.accuracy_margin, settings.selection)
        self.snapshots: list[Snapshot] = []
        self.early: list[Snapshot] = []
        self.snapshot_steps = evenly_spaced(settings.snapshots, settings.steps)
        self.steps = self.snapshot_steps | evenly_spaced(settings.evaluations, settings.steps)

    def after_step(self, step: int) -> None:
        if step in self.settings.early_steps or step in self.steps:
            # A penalty or an encoder may draw at random, and looking must not change training.
            with RandomState(self.corpus.device).kept():
                self._look(step)

    def _look(self, step: int) -> None:
        if step in self.settings.early_steps:
            self._early_snapshot(step)
        if step not in self.steps:
            return
        snapshot = None
        if step in self.snapshot_steps:
            rows = [self.corpus.sample(split, self.settings.snapshot_rows) for split in SPLITS]
            snapshot = embed_finite(self.model, self.corpus, np.concatenate(rows))
        evaluation = self.evaluate(step, snapshot)
        print(evaluation, flush=True)
        self.selector.offer(evaluation, self.model.trained_weights)
        if snapshot:
            self._store(snapshot, evaluation, f"step-{step}", f"{SNAPSHOTS}/step-{step}.parquet")

    def out_of_patience(self) -> bool:
        patience = self.settings.patience
        return patience is not None and self.selector.waited() >= patience

    @property
    def candidates(self) -> dict[int, Tensors]:
        """The weights of each step that can still be selected."""
        return {evaluation.step: weights for evaluation, weights in self.selector.states.items()}

    def state_dict(self) -> State:
        """All but the weights of `candidates`, which are large and never change."""
        return {
            "evaluations": [asdict(evaluation) for evaluation in self.selector.evaluations],
            "candidates": list(self.candidates),
            "snapshots": [snapshot.model_dump() for snapshot in self.snapshots],
            "early": [snapshot.model_dump() for snapshot in self.early],
        }

    def resume(self, state: State, weights_at: Callable[[int], Tensors]) -> None:
        by_step = {saved["step"]: Evaluation(**saved) for saved in state["evaluations"]}
        self.selector.evaluations = list(by_step.values())
        self.selector.states = {by_step[step]: weights_at(step) for step in state["candidates"]}
        self.snapshots = [Snapshot(**snapshot) for snapshot in state["snapshots"]]
        self.early = [Snapshot(**snapshot) for snapshot in state["early"]]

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
        for name in (SNAPSHOTS, EARLY):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        return Outcome(status="diverged", step=diverged_at)

    def _keep(self, selected: Evaluation, weights: Tensors) -> Outcome:
        self.model.load_state_dict(weights, strict=False)
        rows = {split: self.corpus.sample(split, self.settings.selected_rows) for split in SPLITS}
        # A part of a group's rows would leak less than all of them do.
        has_groups = self.corpus.rows["group"].notna().any()
        for split in ("validation", "test") if has_groups else ("test",):
            rows[split] = self.corpus.split(split)
        if self.settings.favour_rare_labels:
            scores = embed_finite(self.model, self.corpus, rows["validation"]).scores
            self.model.add_to_scores(offsets(scores, self.corpus.label[rows["validation"]]))
            weights = self.model.trained_weights()
        embeddings = embed_finite(self.model, self.corpus, np.concatenate(list(rows.values())))
        self._store(embeddings, selected, SELECTED, EMBEDDINGS)
        write_tensors(self.folder / WEIGHTS, weights)
        labels = self.corpus.record.data.labels
        return outcome_of(embeddings, labels, self.folder, self.snapshots, self.early)

    def _store(self, embeddings: Embeddings, at: Evaluation, name: str, file: str) -> None:
        embeddings.write(self.folder / file)
        self.snapshots.append(
            Snapshot(name=name, step=at.step, file=file, regularizer_value=at.regularizer_value)
        )

    def _early_snapshot(self, step: int) -> None:
        """It ends no run, even if its numbers are not finite."""
        embeddings = self.corpus.embedded(self.model, self.corpus.sample("validation", EARLY_ROWS))
        if np.isfinite(embeddings.vectors).all():
            name = f"step-{step}"
            file = f"{EARLY}/{name}.parquet"
            embeddings.write(self.folder / file)
            self.early.append(Snapshot(name=name, step=step, file=file, regularizer_value=None))
