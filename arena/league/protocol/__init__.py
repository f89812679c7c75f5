"""The pure model of a league: its events, the state that they add up to, and what may follow."""

from arena.league.protocol.order import objection

__all__ = ["objection"]
