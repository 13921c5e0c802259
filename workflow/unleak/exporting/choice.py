"""Which of a finished study's models to export, and whether it may be."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from unleak.data.rare import holds_rare_values
from unleak.errors import InputError, NotClearedError, unknown
from unleak.exporting.card import describe
from unleak.pipeline.shown import shown_grid, why_outdated
from unleak.selection.choices import WITHIN_BUDGET, best_model, seeds_of
from unleak.selection.columns import CANDIDATE, SETTING
from unleak.selection.results import Result
from unleak.selection.standing import against_budget, objections
from unleak.serving.manifest import CARD
from unleak.store.audit_records import Audit, worst_audit
from unleak.store.data_records import WITHOUT_RARE_VALUES
from unleak.store.parquet import read_frame, study_table
from unleak.store.paths import ROWS, StudyPaths, format_weight
from unleak.study.grid import Grid


@dataclass(frozen=True)
class Chosen:
    study: StudyPaths
    result: Result
    results: list[Result]
    max_leakage: float | None
    outdated: str | None

    @classmethod
    def of(cls, study: StudyPaths, wanted: Mapping[str, object], allow_outdated: bool) -> Self:
        """Choose the model to export. A value of None in `wanted` is left open."""
        grid = finished_grid(study)
        outdated = why_outdated(study, grid)
        if outdated and not allow_outdated:
            raise InputError(
                f'Nothing was exported from "{grid.study}": {outdated}. Run the study to its end '
                "first. To export a model of its last finished run all the same, add "
                "--allow-outdated."
            )
        results = judged_results(study, grid)
        result = choose(study, results, {key: v for key, v in wanted.items() if v is not None})
        return cls(study, result, results, grid.max_leakage, outdated)

    @property
    def audit(self) -> Audit:
        return worst_audit(self.result.audits.values())

    @property
    def _way_out(self) -> str:
        if self.audit.is_outdated:
            return "Run the study again with this release."
        return f"{self.study.report} says what to do next."

    def export(
        self, folder: Path, *, allow_over_budget: bool, onnx: bool, sentence_transformers: bool
    ) -> None:
        """Write it, and say what its user must know."""
        result, found = self.result, all_objections(self.study, self.result, self.max_leakage)
        against = "; ".join(found)
        if against and not allow_over_budget:
            raise NotClearedError(
                f"{describe(result)} was not exported: {against}. {self._way_out} To export it all "
                "the same, add --allow-over-budget. Its card will say so.",
                self.audit,
            )
        # It loads torch, which a refusal need not wait for.
        from unleak.exporting.folder import ONNX_RUNTIME, SENTENCE_RUNTIME, export_model

        runtimes = ([SENTENCE_RUNTIME] if sentence_transformers else []) + (
            [ONNX_RUNTIME] if onnx else []
        )
        results = self.study.folder.parent
        export_model(result, results, folder, self.max_leakage, self.results, runtimes, found)
        print(f"Exported {describe(result)} to {folder}. Its verdict: {result.verdict}.")
        if self.audit.verdict != "no leak found":
            print(self.audit.reason)
        for caution in filter(None, (against, self.outdated)):
            print(f"Mind that {caution}.")
        print(f"Model card: {folder / CARD}")


def all_objections(study: StudyPaths, result: Result, max_leakage: float | None) -> list[str]:
    """List the objections of a model's audit, and any to what its folder would hold."""
    found, tokens = objections(result, max_leakage), result.entry.probe.model.tokens
    if tokens.data.task.is_users_own and result.model.tokens.data.reading < WITHOUT_RARE_VALUES:
        rows = read_frame(study.folder.parent / tokens.data.folder / ROWS)
        if holds_rare_values(rows, "text" in rows and tokens.pretrained is None):
            found.append("it may hold words or values that only a few people have")
    return found


def shipping_commands(study: StudyPaths) -> Iterator[str]:
    """Give the command for each recommended model that test rows clear too, and that can be
    exported."""
    grid, chosen = finished_grid(study), study_table(study, "recommendation")
    results = judged_results(study, grid)
    for row in chosen[chosen["choice"] == WITHIN_BUDGET].to_dict("records"):
        result = choose(study, results, {column: row[column] for column in SETTING})
        is_own_code = result.entry.probe.model.runs_user_code
        if not (is_own_code or all_objections(study, result, grid.max_leakage)):
            words = ["unleak", "export", str(study.folder), "FOLDER"]
            for column in SETTING:
                words += [f"--{column}", row[column]] if chosen[column].nunique() > 1 else []
            yield shlex.join(words)


def finished_grid(study: StudyPaths) -> Grid:
    """The one that the study's tables show."""
    if grid := shown_grid(study):
        return grid
    raise InputError(
        f"{study.folder} holds no finished study. Give the folder that has its report.html, and "
        "let `unleak run` end first."
    )


def judged_results(study: StudyPaths, grid: Grid) -> list[Result]:
    results = [Result.read(entry, study.folder.parent) for entry in grid.entries]
    return against_budget(results, grid.max_leakage)


def choose(study: StudyPaths, results: list[Result], wanted: Mapping[str, object]) -> Result:
    """Validation rows decide all that `wanted` leaves open."""
    for column, value in wanted.items():
        results = _only(results, column, value)
    for column in SETTING:
        if len(names := dict.fromkeys(result.key[column] for result in results)) > 1:
            raise InputError(f"Choose with --{column}, from: {', '.join(names)}.")
    if not wanted.keys() & {"regularizer", "weight"}:
        chosen = study_table(study, "recommendation")[CANDIDATE].itertuples(index=False)
        results = [r for candidate in chosen for r in seeds_of(candidate, results)] or results
    if best := best_model(results):
        return best
    raise InputError("Training diverged, so there is no model to export.")


def _only(results: list[Result], column: str, value: object) -> list[Result]:
    if found := [result for result in results if result.key[column] == value]:
        return found
    valid = {result.key[column] for result in results}
    if isinstance(value, str):
        raise InputError(unknown(column, value, valid))
    listed = ", ".join(map(format_weight, sorted(valid)))
    raise InputError(f"No such model has the {column} {value:g}. They have: {listed}.")
