"""For the forecast track: expect the symbols that rose over the last 20 bars to go on rising."""

LOOKBACK = 20


def predict(obs):
    """Return a number for each symbol, higher for a higher return. Only their order counts.

    Give {symbol: number}, or an array in the order of obs.symbols. NaN, or a symbol that is left
    out, is neutral. Where a league asks for quintiles, give each symbol five probabilities.

    obs.symbols            the names listed so far
    obs.closes, .volumes   numpy arrays of bars x symbols, up to now; NaN where missing
    obs.features           the league's own such arrays, by name
    """
    recent = obs.closes[-1 - LOOKBACK :]
    return recent[-1] / recent[0] - 1
