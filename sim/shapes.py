"""What a series looks like, whatever it is called: returns, levels or a running total."""

import numpy as np

from arena.sim.arrays import Floats

_MOST_LOOKED_AT = 50_000


def usual_size(values: Floats) -> float:
    """Return the median size of the values that are not zero."""
    moves = np.abs(values[values != 0][:: len(values) // _MOST_LOOKED_AT + 1])
    return float(np.median(moves, overwrite_input=True)) if len(moves) else 0.0


def gains_and_loses(values: Floats) -> bool:
    """Tell values of both signs that forget where they were, as returns do."""
    fractional = values.min() < 0 < values.max() and (values != np.floor(values)).any()
    return bool(fractional and np.diff(values).std() > 0.8 * values.std())


def is_smooth(values: Floats) -> bool:
    """Tell levels, which are positive, bar a bad cell, and move by a small part of themselves."""
    if len(values) < 2 or np.count_nonzero(values > 0) < 0.9 * len(values):
        return False
    return bool(np.median(np.abs(np.diff(values))) < 0.25 * np.median(values))


def wanders(values: Floats) -> bool:
    """Tell a price from a moving average or a count: it steps both ways, with little memory."""
    if not is_smooth(values):
        return False
    steps = np.diff(values)
    return bool(steps.min() < 0 < steps.max() and 1.1 < np.diff(steps).std() / steps.std() < 1.6)


def is_running_total(values: Floats) -> bool:
    """Tell cumulative returns, which set out from about zero and barely move from row to row."""
    moving = values[(values != 0).argmax() :]
    # A start at exactly zero is telling enough for a shorter, smaller or rougher series to count.
    fewest, smallest, roughest = (12, 0.01, 0.75) if values[0] == 0 else (60, 0.05, 0.3)
    if len(moving) < fewest or np.abs(moving).max() < smallest:
        return False
    steps = np.diff(moving)
    if values[0] != 0 and abs(values[0]) >= 3 * np.abs(steps[:5]).max():
        return False
    return bool(steps.std() < roughest * moving.std())


def is_gross(values: Floats) -> bool:
    """Tell 1 + return from a price near 1, which remembers where it was."""
    near_one = len(values) >= 30 and values.min() > 0 and abs(np.median(values) - 1) < 0.05
    return bool(near_one and np.diff(values).std() > 1.1 * values.std() > 0)
