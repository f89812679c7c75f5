"""Collectors, which download a dataset from a service and freeze it with its source.

`collector` has what they share: pacing, retries and the keeping of keys. Each service has a module.
`fetching` runs one over a request, and `arena.datasets.frozen` is the file that results.
"""
