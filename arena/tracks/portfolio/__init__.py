"""Managing a portfolio of six asset classes: five scored stages at each rebalance."""

from arena.tracks.portfolio.track import TRACK

__all__ = ["TRACK"]
