"""A league or a journal as SQL views: to query, or to write out for other tools."""

from arena.sql.exporting import export
from arena.sql.queries import query
from arena.sql.views import JOURNAL_VIEWS, VIEWS

__all__ = ["JOURNAL_VIEWS", "VIEWS", "export", "query"]
