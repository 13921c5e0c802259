"""Encoders and regularisers that a study uses on some tasks only, or differently on each."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from unleak.settings.base import Component, Settings, as_list, explained

_FIXED = ("name", "kind", "tasks", "code")


def _by_task(given: object) -> object:
    if isinstance(given, dict):
        return {task: changes or {} for task, changes in given.items()}
    names = as_list(given)
    assert isinstance(names, list | tuple)
    return {str(task): {} for task in names}


class ScopedComponent(Component):
    tasks: Annotated[dict[str, dict[str, Any]], BeforeValidator(_by_task)] | None = Field(
        default=None, exclude=True
    )
    """The only tasks that it runs on, each with the settings that differ there."""

    def on(self, task: str) -> Self | None:
        """Give the settings on that task, if the entry runs there."""
        if self.tasks is None:
            return self
        if task not in self.tasks:
            return None
        with explained(f"tasks.{task}"):
            return self.changed(self.tasks[task])

    def changed(self, changes: dict[str, Any]) -> Self:
        """A checked copy for any task. Nested settings, such as `training`, are merged."""
        if not changes and self.tasks is None:
            return self
        given = {name: getattr(self, name) for name in self.model_fields_set - {"tasks"}}
        for name, value in changes.items():
            if name in _FIXED:
                raise ValueError(f'"{name}" cannot vary. Write another entry.')
            if isinstance(value, dict) and isinstance(old := given.get(name), Settings):
                value = old.model_dump(exclude_unset=True) | value
            given[name] = value
        return self.model_validate(given)

    @model_validator(mode="after")
    def _check_every_task(self) -> Self:
        for task in self.tasks or ():
            self.on(task)
        return self
