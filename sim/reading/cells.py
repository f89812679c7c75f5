"""Columns of text, worked on whole."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.sim.buffers import strings, to_arrow, to_numpy

Mask = NDArray[np.bool_]

MISSING = r"(?i)^(|\.|\$? *[-–—]+ *€?|#?n/?a( n/a)?|n\.a\.|<na>|-?nan|nat|null|none|nd|\\n|#nv)$"
"""How tools spell "no value". A formula's error, such as #DIV/0!, is not among them."""


class CellError(ValueError):
    """A cell cannot be read. The table adds its line, column and text to the message."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


def refuse_any(faulty: Mask, problem: str) -> None:
    if faulty.any():
        raise CellError(int(faulty.argmax()), problem)


def matches(texts: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(texts, pattern), bool, False)


def blank(texts: pa.Array) -> Mask:
    return np.asarray(to_numpy(pc.binary_length(texts), np.int32) == 0)


def replace(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    needed = matches(texts, pattern).any()  # which takes a fifth of the time
    return pc.replace_substring_regex(texts, pattern, replacement) if needed else texts


def select(column: pa.Array, rows: Mask) -> pa.Array:
    return column if rows.all() else column.filter(to_arrow(rows))


def as_text(column: pa.Array) -> pa.Array:
    """Return any column as trimmed text, empty where it is null."""
    texts = column.cast(pa.string())
    return pc.utf8_trim_whitespace(texts.fill_null(strings([""])[0]) if texts.null_count else texts)
