"""Checking and saving the study that `unleak run TABLE` asks for."""

from collections.abc import Callable

from unleak.api.defaults import study_file
from unleak.api.defaults.choices import Choices, default_study
from unleak.api.defaults.inspection import Inspection
from unleak.errors import InputError
from unleak.pipeline.costs import Machine, Size
from unleak.pipeline.preflight import require_inputs
from unleak.settings.config import Config
from unleak.settings.table_task import TableSettings
from unleak.store.ownership import require_own_folders
from unleak.store.paths import StudyPaths
from unleak.study.grid import expand
from unleak.study.loading import parse_study


def prepare_study(
    name: str,
    task: TableSettings,
    choices: Choices,
    config: Config,
    machine: Machine,
    claim: Callable[[], None],
) -> tuple[Config, Size]:
    """Say what was read, and return `config` with the table's study. Bad input writes nothing.

    `claim` makes the results folder this command's own, and is called before the study is saved.
    """
    if choices.linked and not task.group:
        raise InputError("--linked is about the rows of a group. Name its column with --group.")
    require_own_folders(config.results, name, filter(None, [task.path, task.embeddings]))
    found = Inspection.of(choices.split(task), choices.linked is not False)
    if found.refusal:
        raise InputError(found.refusal)
    path = StudyPaths(config.results / name).study_file
    config = config.model_copy(update={"study": str(path)})
    request = study_file.first_line(task, choices)
    # Defaults depend on the machine and the network, and a run must resume with its first ones.
    if study_file.answers(path, request):
        remarks = [f"Going on with {path}, as it is now."]
    else:
        study, reason = default_study(name, found, choices, config, machine)
        require_inputs(expand(parse_study(study, path, config)), config)
        claim()
        earlier = study_file.save(path, study_file.as_text(request, study))
        kept = f" The one before is now {earlier.name}." if earlier else ""
        remarks = [reason, f"The study is saved as {path}.{kept}"]
    print(found, "", *filter(None, remarks), sep="\n")
    return config, Size.of(found.rows, found.sample)
