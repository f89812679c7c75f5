"""What the commands that judge handed-in returns share."""

import click

from arena.cli.boards import CommandT


def hurdle_options(command: CommandT) -> CommandT:
    """Add `risk_free` and `periods_per_year`."""
    risk_free = click.option(
        "--risk-free",
        type=rate,
        default="0",
        metavar="RATE",
        help="Judge the returns above this rate a year: 4% or 0.04.",
    )
    periods = click.option(
        "--periods-per-year",
        type=float,
        metavar="N",
        help="Bars in a year, such as 252, 365 or 12, if the file does not say.",
    )
    return risk_free(periods(command))


def rate(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise click.BadParameter(f"write it as 4% or 0.04, not {text!r}") from None
