"""The grid that a configuration stands for, in the store that it names.

A release may correct how users' own data is read. Only data that then reads otherwise gets new
artefacts, so that no misread rows pass for current ones, and nobody else trains again.
"""

from contextlib import suppress

from unleak.errors import InputError
from unleak.settings.config import Config
from unleak.store.data_records import READING, DataRecord
from unleak.store.paths import RECORD
from unleak.study.grid import Grid, expand
from unleak.study.loading import load_study
from unleak.study.specs import DataSpec


def current_grid(config: Config) -> Grid:
    study, results = load_study(config), config.results
    chosen: dict[str, DataSpec] = {}

    def is_misread(data: DataSpec) -> bool:
        # A record that is missing or damaged is left to the job that needs it.
        with suppress(InputError):
            if DataRecord.read(results / data.folder / RECORD).reading < READING:
                from unleak.data.prepare import was_misread  # Takes a second, and is rarely needed.

                encoders = study.encoders_of(data.task) if data.task.content == "text" else ()
                learns = any(not encoder.tokenization.pretrained for encoder in encoders)
                return was_misread(data, results, learns)
        return False

    def corrected(data: DataSpec) -> DataSpec:
        if data.task.is_users_own and data.id not in chosen:
            again = DataSpec(task=data.task, downloads=data.downloads, reading=READING)
            # Its folder speaks for itself once `unleak clean` has removed the misread one.
            is_due = (results / again.folder).exists() or is_misread(data)
            chosen[data.id] = again if is_due else data
        return chosen.get(data.id, data)

    return expand(study, corrected)
