"""`--fail-on`: the verdicts at which a command refuses."""

from typing import Literal

Gate = Literal["leaks", "inconclusive"]


def fails(verdict: str | None, gate: Gate | None) -> bool:
    """Whether the verdict is that of the gate, or a worse one."""
    return gate is not None and verdict in ("leaks", gate)
