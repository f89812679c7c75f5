"""A command as a tool: its parameters give the schema, and its `--json` the result."""

import io
import json
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import cached_property
from inspect import cleandoc
from typing import Any, Literal

import click
from pydantic import Field, create_model

from arena.cli.group import main
from arena.cli.options import rate
from arena.core.models import Json, Model

_KINDS = {
    click.types.BoolParamType: bool,
    click.types.IntParamType: int,
    click.types.FloatParamType: float,
}


@dataclass(frozen=True)
class Offer:
    """A command, and those of its parameters that a client may give, separated by spaces.

    No others are reachable, so an option that a command gains later opens no file by itself.
    """

    name: str
    paths: str = ""  # each may name a file, and so is confined
    values: str = ""
    required: str = ""  # beyond those that click requires

    @property
    def command(self) -> click.Command:
        return main.commands[self.name]

    @cached_property
    def arguments(self) -> type[Model]:
        known = {parameter.name: parameter for parameter in self.command.params}
        fields: dict[str, Any] = {
            name: self._field(known[name]) for name in f"{self.paths} {self.values}".split()
        }
        about = cleandoc(self.command.help or "").split("Example")[0].strip("\b\n ")
        return create_model(self.name, __base__=Model, __doc__=about, **fields)

    def paths_in(self, given: Json) -> Iterator[str]:
        for name in given.keys() & self.paths.split():
            yield from given[name] if isinstance(given[name], list) else [given[name]]

    def run(self, given: Json) -> Any:
        """Return what the command prints. A failed audit or verification is a result too."""
        # As defaults, values are converted and checked like typed ones, but never taken for flags.
        defaults = {name: _typed(value) for name, value in given.items()}
        printed = io.StringIO()
        try:
            with (
                redirect_stdout(printed),
                suppress(SystemExit, click.exceptions.Exit),
                self.command.make_context(self.name, ["--json"], default_map=defaults) as context,
            ):
                self.command.invoke(context)
        except click.ClickException as error:
            raise ValueError(error.format_message()) from None
        return json.loads(printed.getvalue())

    def _field(self, parameter: click.Parameter) -> tuple[Any, Any]:
        about, kind = getattr(parameter, "help", None) or "", _kind(parameter.type)
        if parameter.name in self.paths.split():
            about += " A path is relative to the served folder."
        if parameter.multiple or parameter.nargs == -1:
            kind = list[kind]  # type: ignore[valid-type]
        if parameter.required or parameter.name in self.required.split():
            return kind, Field(description=about.strip() or None)
        shown = parameter.default if getattr(parameter, "show_default", False) else None
        return kind, Field(shown, description=about.strip() or None)


def _kind(converter: object) -> Any:
    if isinstance(converter, click.Choice):
        return Literal[tuple(converter.choices)]
    if getattr(converter, "func", None) is rate:
        return float
    return next((kind for base, kind in _KINDS.items() if isinstance(converter, base)), str)


def _typed(value: Any) -> Any:
    return value if isinstance(value, bool | list) else str(value)
