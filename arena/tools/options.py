"""Value options, with the formulas by which scoring finds a naked book."""

from arena.core.user_files import Source, read_json
from arena.scoring.options import Book, Valuation, value_book, value_option

__all__ = ["Book", "Valuation", "value_book", "value_book_file", "value_option"]

_SHAPE = '{"spot": 100, "rate": 0.05, "vol": 0.2, "legs": [...]}'


def value_book_file(source: Source) -> Valuation:
    return value_book(Book.parse(read_json(source, _SHAPE), str(source)))
