"""The one table reader: files as people have them, to prices, returns or plain columns.

`source` turns bytes into cells. `head` and `layout` find the table among them, whose columns
`numbers`, `times` and `dates` read. `series` puts its rows in time. Then `fields` and `prices`
make a market of it. Or `returns` finds its series, with `strategies` and `trades`, and `meaning`
and `conversion` make simple returns of them. `vocabulary` has the headers that are known.

What is ambiguous raises ValueError, naming the option that settles it. What is skipped, sorted or
rescaled is in `notes`.
"""

from arena.sim.reading.conversion import ReturnsFile
from arena.sim.reading.options import DEFAULTS, ReadOptions
from arena.sim.reading.prices import PriceFile, read_prices
from arena.sim.reading.returns import read_returns
from arena.sim.reading.table import Table, read_table

__all__ = [
    "DEFAULTS",
    "PriceFile",
    "ReadOptions",
    "ReturnsFile",
    "Table",
    "read_prices",
    "read_returns",
    "read_table",
]
