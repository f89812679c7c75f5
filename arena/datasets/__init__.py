"""Find, fetch and check market data."""

from arena.datasets.loading import load_dataset

__all__ = ["load_dataset"]
