"""Folds over a public folder. They need no key, and write nothing to it."""
