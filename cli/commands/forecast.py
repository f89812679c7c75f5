"""Forecasts, outside a league."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from arena.cli.group import main
from arena.cli.options import value_option
from arena.cli.output import print_json, say
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions

_DAY = click.DateTime(["%Y-%m-%d"])


@main.group()
def forecast() -> None:
    """Score rankings and quintile probabilities.

    Example: arena forecast score picks.csv --data stocks --from 2016-03-04 --to 2016-04-01
    """


@forecast.command()
@click.argument("file")
@value_option("--data", "FILE|NAME", "The prices.", required=True)
@value_option("--from start", "DATE", "The first close.", required=True, type=_DAY)
@value_option("--to end", "DATE", "The last close.", required=True, type=_DAY)
@reading_options("prices")
def score(
    file: str, data: str, start: datetime, end: datetime, options: "ReadOptions", as_json: bool
) -> None:
    """Score one file on the returns between two closes.

    FILE has the columns symbol and prediction, as for Numerai Signals, or ID, Rank1 to Rank5 and
    perhaps Decision, as for M6. A symbol that is left out gets the neutral forecast.

    Example: arena forecast score picks.csv --data stocks --from 2016-03-04 --to 2016-04-01
    """
    from arena.api.forecast import score_forecast
    from arena.tracks.forecast.scoring import COLUMNS

    scores = score_forecast(file, data, start.date(), end.date(), options)
    if as_json:
        return print_json(scores)
    say("Forecasts for {forecasts:,} of {symbols:,} symbols, {from} to {to}.".format_map(scores))
    for column in COLUMNS:
        if column.key in scores:
            say(f"{column.title:9}{scores[column.key]: .6f}")
