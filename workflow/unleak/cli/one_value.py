"""An option that takes one value refuses a second, which would silently replace the first."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from unleak.errors import InputError


class OneValueCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
            if count > 1 and not (option.multiple or is_switch):
                names = " or ".join((*option.opts, *option.secondary_opts))
                raise InputError(f"{names} takes one value, and is given {count} times. Keep one.")
        return super().parse_args(ctx, args)
