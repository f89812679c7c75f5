"""The model's inputs. Training and trading share this code, so that they cannot drift apart."""

import numpy as np

SPANS = (5, 21, 63, 126)  # bars


def inputs(closes, features):
    """Return symbols x inputs for the last bar, from arrays of bars x symbols that end with it."""
    recent = closes[-22:]
    volatility = np.std(recent[1:] / recent[:-1] - 1, axis=0)
    changes = [closes[-1] / closes[-1 - span] - 1 for span in SPANS]
    return np.column_stack([*changes, volatility, *(grid[-1] for grid in features)])
