"""Finding a study file, and applying the configuration to it."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from unleak.errors import InputError, unknown
from unleak.settings.base import Component, Origin, explained
from unleak.settings.config import Config
from unleak.settings.encoders import EncoderSettings, MlpSettings
from unleak.settings.registry import ENCODERS, REGULARIZERS, TASKS, Registry
from unleak.settings.regularizers import RegularizerSettings
from unleak.settings.study import Study
from unleak.settings.tasks import TaskSettings
from unleak.store.paths import SHIPPED, Place, as_path

BUILT_IN = SHIPPED / "workflow" / "studies"
CONFIG_SOURCE = "config.yaml or --config"


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f'"{key.value}" is set twice', problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def configured(config: Mapping[str, Any] | None, out: Place | None, **options: object) -> Config:
    """The keys of config.yaml under a command's options. An option of None is not set."""
    chosen = {key: value for key, value in options.items() if value is not None}
    settings = load_config({**(config or {}), **chosen})
    # Set afterwards, as here it may hold braces.
    return settings.model_copy(update={"results": as_path(out)} if out else {})


def load_config(given: dict[str, Any]) -> Config:
    with explained(CONFIG_SOURCE):
        return Config.model_validate(given)


def load_study(config: Config) -> Study:
    """The study that `config` names, with the axes that it narrows or replaces."""
    path = find_study(config.study)
    return parse_study(read_yaml(path), path, config)


def parse_study(content: dict[str, Any], path: Path, config: Config) -> Study:
    with explained(path):
        origin = Origin(path.parent, config.mirror)
        study = Study.model_validate({"name": path.stem} | content, context=origin)
    _require_listed_tasks(study, path)
    with explained(CONFIG_SOURCE):
        study = _override(study, config)
    for task in study.tasks:
        _require_models(study, task, path)
    return study


def _require_listed_tasks(study: Study, path: Path) -> None:
    listed = [task.name for task in study.tasks]
    for entry in (*study.encoders, *study.regularizers):
        for task in entry.tasks or ():
            if task not in listed:
                raise InputError(f'{path}: "{entry.name}": tasks: {unknown("task", task, listed)}')


def _require_models(study: Study, task: TaskSettings, path: Path) -> None:
    encoders = study.encoders_of(task)
    for noun, entries in (("encoder", encoders), ("regularizer", study.regularizers_of(task))):
        if not entries:
            raise InputError(
                f'{path}: no {noun} runs on "{task.name}". Add it to the tasks of one, or leave '
                "it out."
            )
    for encoder in encoders:
        place = f'{path}: encoder "{encoder.name}"'
        if task.content not in encoder.reads:
            fitting = [
                name
                for name in ENCODERS.names
                if name in ENCODERS.kinds and task.content in ENCODERS.kinds[name][0].reads
            ]
            raise InputError(
                f'{place} cannot read the {task.content} data of "{task.name}". Use '
                f"{' or '.join(fitting)} there, and list each encoder's own tasks under its tasks:."
            )
        for method in study.regularizers_of(task):
            entry = f'{place} with "{method.name}"' if method.encoder else place
            with explained(entry):
                try:
                    _require_trainable(study, encoder.changed(method.encoder), method)
                except ValidationError:
                    raise
                except ValueError as error:
                    raise InputError(f"{entry}: {error}") from None


def _require_trainable(study: Study, encoder: EncoderSettings, method: RegularizerSettings) -> None:
    study.training_of(encoder, method)
    is_fixed = isinstance(encoder, MlpSettings) and not (encoder.layers or encoder.width)
    if is_fixed and method.fixed_weight is None:
        raise InputError(f'it has no layer that "{method.name}" could change. Give it a width.')


def find_study(study: str) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(study, Path(study).expanduser())
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{CONFIG_SOURCE}: study: there is no file {path}.")
    raise InputError(f"{CONFIG_SOURCE}: {unknown('study', study, built_in)}")


def parse_yaml(text: str | bytes, source: object) -> Any:
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(path.read_bytes(), path)
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold settings, each as `key: value`.")
    return content


def _override(study: Study, config: Config) -> Study:
    settings = dict(study)
    origin = Origin(config.paths_from, config.mirror)
    axes: dict[str, Registry[Any]] = {
        "tasks": TASKS,
        "encoders": ENCODERS,
        "regularizers": REGULARIZERS,
    }
    for axis, registry in axes.items():
        if (entries := getattr(config, axis)) is not None:
            settings[axis] = [_choose(entry, settings[axis], registry) for entry in entries]
    for name in ("seeds", "steps", "max_leakage"):
        if getattr(config, name) is not None:
            settings[name] = getattr(config, name)
    if config.weights is not None:
        settings["weights"] = config.weights
        settings["regularizers"] = [
            _without_weights(regularizer)
            for regularizer in Study.model_validate(settings, context=origin).regularizers
        ]
    return Study.model_validate(settings, context=origin)


def _without_weights(regularizer: RegularizerSettings) -> RegularizerSettings:
    tasks = regularizer.tasks and {
        task: changes | {"weights": None} for task, changes in regularizer.tasks.items()
    }
    return regularizer.model_copy(update={"weights": None, "tasks": tasks})


def _choose(entry: object, listed: tuple[Component, ...], registry: Registry[Any]) -> object:
    """A name means the study's entry of that name, or else the built-in one."""
    if isinstance(entry, dict):
        return entry
    by_name = {component.name: component for component in listed}
    if str(entry) not in by_name and registry.lookup(str(entry)) is None:
        problem = unknown(registry.noun, entry, {*by_name, *registry.names})
        raise InputError(f"{CONFIG_SOURCE}: {registry.noun}s: {problem}")
    return by_name.get(str(entry), entry)
