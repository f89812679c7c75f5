"""The agent's tools. Each is a model of its arguments, whose docstring is what the agent reads."""

from inspect import getdoc
from typing import Annotated, Literal

from pydantic import Field

from arena.core.models import Json, Model
from arena.sim.book.session import MAIN

Text = Annotated[str, Field(max_length=1_000_000)]
Strategy = Annotated[str, Field(description="One Python file that defines `class Trader`.")]


class ListFiles(Model):
    """List the files in your workspace, with their sizes in bytes. `task/` is read-only."""


class ReadFile(Model):
    """Read a text file, up to 20,000 characters at a time. Use run_python on whole data files."""

    path: str
    offset: int = Field(0, ge=0, description="The character to start at.")
    length: int = Field(20_000, ge=1, le=20_000, description="How many characters.")


class WriteFile(Model):
    """Create or replace a text file in your workspace."""

    path: str
    content: Text


class RunPython(Model):
    """Run a Python script in your workspace, and return what it prints.

    It has numpy, scipy and, if the host has it, pandas, and no network. Each call is a new
    process: files last, and variables do not.
    """

    code: Text
    seconds: float = Field(50, gt=0, le=600, description="When to stop it.")


class Backtest(Model):
    """Play a strategy on training days, just as the held-out day will be played.

    `combined` is the performance that is scored. Each day's positions, P&L, fills and prints are
    written to `backtest/`, over those of the last run.
    """

    path: Strategy = MAIN
    days: list[int] = Field(default_factory=list, description="Day numbers. By default, all.")


class Plot(Model):
    """Plot columns of a CSV file: a training day, a backtest's, or one that you wrote.

    It returns a picture, and each series in figures. Each product has a panel of its own.
    """

    path: str
    y: list[str] = Field(min_length=1, description="Names of columns.")
    x: str | None = Field(None, description="By default `timestamp`, or else the row's number.")
    product: str | None = Field(None, description="Only the rows of this product.")
    x_range: list[float] | None = Field(None, min_length=2, max_length=2, description="From, to.")
    kind: Literal["line", "scatter", "histogram"] = "line"


class TimeLeft(Model):
    """Show how much of your time is left or, once you have submitted, the result."""


class Submit(Model):
    """Hand in your strategy. This is final, and ends the episode.

    Call it once to see the time left and get a confirmation code, and again with that code.
    """

    path: Strategy = MAIN
    confirm: str | None = Field(None, description="The code from the first call.")


TOOLS: dict[str, type[Model]] = {
    "list_files": ListFiles,
    "read_file": ReadFile,
    "write_file": WriteFile,
    "run_python": RunPython,
    "backtest": Backtest,
    "plot": Plot,
    "time_left": TimeLeft,
    "submit": Submit,
}


def described() -> list[Json]:
    """Return each tool's `name`, `description` and `input_schema`, to hand to a model."""
    return [
        {"name": name, "description": getdoc(tool), "input_schema": tool.model_json_schema()}
        for name, tool in TOOLS.items()
    ]
