"""Forecasts: in each round an entry ranks every symbol's return, or gives quintile probabilities.

A forecast is a grid of numbers × symbols, NaN where it says nothing. `forms` reads and checks it,
`rounds` scores one round of a field, and `scoring` judges the series of rounds.
"""

from arena.tracks.forecast.track import ForecastTrack

TRACK = ForecastTrack()
