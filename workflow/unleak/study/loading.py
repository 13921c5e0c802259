"""Finding a study file, and applying the configuration to it."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from unleak.errors import InputError, unknown
from unleak.study.config import Config
from unleak.study.registry import ENCODERS, REGULARIZERS, TASKS, Registry
from unleak.study.schema import Study
from unleak.study.settings.base import Component, Origin, explained

BUILT_IN = Path(__file__).parents[2] / "studies"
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


def load_config(given: dict[str, Any]) -> Config:
    with explained(CONFIG_SOURCE):
        return Config.model_validate(given)


def load_study(config: Config) -> Study:
    """The study that `config` names, with the axes that it narrows or replaces."""
    path = _find(config.study)
    with explained(path):
        origin = Origin(path.parent, config.mirror)
        study = Study.model_validate({"name": path.stem} | read_yaml(path), context=origin)
    with explained(CONFIG_SOURCE):
        study = _override(study, config)
    for encoder in study.encoders:
        try:
            study.training_of(encoder)
        except InputError as error:
            raise InputError(f'{path}: encoder "{encoder.name}": {error}') from None
    return study


def _find(study: str) -> Path:
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(study, Path(study).expanduser())
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{CONFIG_SOURCE}: study: there is no file {path}.")
    raise InputError(f"{CONFIG_SOURCE}: {unknown('study', study, built_in)}")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold settings, each as `key: value`.")
    return content


def _override(study: Study, config: Config) -> Study:
    settings = dict(study)
    origin = Origin(mirror=config.mirror)
    axes: dict[str, Registry[Any]] = {
        "tasks": TASKS,
        "encoders": ENCODERS,
        "regularizers": REGULARIZERS,
    }
    for axis, registry in axes.items():
        if (entries := getattr(config, axis)) is not None:
            settings[axis] = [_choose(entry, settings[axis], registry) for entry in entries]
    if config.seeds is not None:
        settings["seeds"] = config.seeds
    if config.weights is not None:
        settings["weights"] = config.weights
        settings["regularizers"] = [
            regularizer.model_copy(update={"weights": None})
            for regularizer in Study.model_validate(settings, context=origin).regularizers
        ]
    return Study.model_validate(settings, context=origin)


def _choose(entry: object, listed: tuple[Component, ...], registry: Registry[Any]) -> object:
    """A name means the study's entry of that name, or else the built-in one."""
    if isinstance(entry, dict):
        return entry
    by_name = {component.name: component for component in listed}
    if str(entry) not in by_name and registry.lookup(str(entry)) is None:
        problem = unknown(registry.noun, entry, {*by_name, *registry.names})
        raise InputError(f"{CONFIG_SOURCE}: {registry.noun}s: {problem}")
    return by_name.get(str(entry), entry)
