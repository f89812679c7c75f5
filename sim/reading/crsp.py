"""CRSP's stock files, in which some signs and letters are codes. Other tables stay as they are."""

import numpy as np

from arena.sim.reading.table import Table

_NO_RETURN = r"^([A-Z]|-(44|55|66|77|88|99)(\.0*)?)$"


def decode(table: Table) -> None:
    """Empty the codes for no return. A PRC of 0 is none, and a minus marks one with no trade."""
    if not is_theirs(table):
        return
    for name in filter(None, map(table.find, ("RET", "RETX", "DLRET"))):
        table.erase(name, _NO_RETURN)
    if table.find("PRC") and ((prices := table.numbers("PRC")) <= 0).any():
        table.revise("PRC", np.where(prices == 0, np.nan, np.abs(prices)))
        table.notes.append("Read a negative PRC as the average of bid and ask, with no trade.")


def total_return(table: Table) -> int | None:
    """Return the column of returns that count splits and dividends."""
    name = is_theirs(table) and table.find("RET")
    return table.names.index(name) if name else None


def count_delistings(table: Table) -> None:
    """Compound each stock's delisting return into its last one."""
    if total_return(table) is None or not table.find("DLRET"):
        return
    usual, last = table.numbers("RET"), table.numbers("DLRET")
    if (delisted := ~np.isnan(last)).any():
        table.revise("RET", np.where(delisted, (1 + np.nan_to_num(usual)) * (1 + last) - 1, usual))
        table.notes.append("Counted DLRET in the last return of each stock that was delisted.")


def is_theirs(table: Table) -> bool:
    return "permno" in table.keys or (
        "prc" in table.keys and bool(table.keys & {"ticker", "shrout"})
    )
