"""Columns of text, worked on whole."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.sim.buffers import strings, to_arrow, to_numpy

Mask = NDArray[np.bool_]

MISSING = r"(?i)^(|\.|\$? *[-–—]+ *€?|#?n/?a( n/a)?|n\.a\.|<na>|-?nan|nat|null|none|nd|\\n|#nv)$"
"""How tools spell "no value". A formula's error, such as #DIV/0!, is not among them."""

_SHARED_CELLS = 1 << 16  # that a thread takes at a time


class CellError(ValueError):
    """A cell cannot be read. The table adds its line, column and text to the message."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


def refuse_any(faulty: Mask, problem: str) -> None:
    if faulty.any():
        raise CellError(int(faulty.argmax()), problem)


def cast(texts: pa.Array, kind: pa.DataType, dtype: Any) -> NDArray[Any]:
    """Have Arrow read texts, on all cores if they are many. It raises ArrowInvalid if it cannot."""
    if len(texts) <= _SHARED_CELLS:
        return to_numpy(texts.cast(kind), dtype)
    values = np.empty(len(texts), dtype)

    def fill(start: int) -> None:
        part = slice(start, start + _SHARED_CELLS)
        values[part] = to_numpy(texts[part].cast(kind), dtype)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(fill, range(0, len(texts), _SHARED_CELLS)))
    return values


def matches(texts: pa.Array, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(texts, pattern), bool, False)


def blank(texts: pa.Array) -> Mask:
    offsets = _offsets(texts)
    return np.asarray(offsets[1:] == offsets[:-1])


def replace(texts: pa.Array, pattern: str, replacement: str = "") -> pa.Array:
    needed = matches(texts, pattern).any()  # which takes a fifth of the time
    return pc.replace_substring_regex(texts, pattern, replacement) if needed else texts


def select(column: pa.Array, rows: Mask) -> pa.Array:
    start, count = int(rows.argmax()) if len(rows) else 0, np.count_nonzero(rows)
    unbroken = rows[start : start + count].all()  # then nothing need be copied
    return column[start : start + count] if unbroken else column.filter(to_arrow(rows))


def ends(texts: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return each text's first and last byte, which mean nothing if it is empty.

    They rule out most cells thirty times sooner than a regular expression can.
    """
    offsets, data = _offsets(texts), np.frombuffer(texts.buffers()[2] or b"\0", np.uint8)
    return data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1, mode="clip")


def has_byte(texts: pa.Array, character: str) -> bool:
    return bool((_bytes(texts) == ord(character)).any())


def matches_among(texts: pa.Array, pattern: str, candidates: Mask) -> Mask:
    found = np.zeros(len(texts), bool)
    found[candidates] = matches(select(texts, candidates), pattern)
    return found


def is_digit(codes: NDArray[np.uint8]) -> Mask:
    return (codes >= ord("0")) & (codes <= ord("9"))


def as_text(column: pa.Array) -> pa.Array:
    """Return any column as trimmed text, empty where it is null."""
    texts = column.cast(pa.string())
    texts = texts.fill_null(strings([""])[0]) if texts.null_count else texts
    return pc.utf8_trim_whitespace(texts) if _may_be_padded(texts) else texts


def _may_be_padded(texts: pa.Array) -> bool:
    # As signed bytes, those of white space are at most a space's, in ASCII and beyond it.
    if _bytes(texts).min(initial=127) > ord(" "):
        return False
    return any(end.view(np.int8).min() <= ord(" ") for end in ends(texts))


def _bytes(texts: pa.Array) -> NDArray[np.int8]:
    offsets = _offsets(texts)
    return np.frombuffer(texts.buffers()[2] or b"", np.int8)[offsets[0] : offsets[-1]]


def _offsets(texts: pa.Array) -> NDArray[np.int32]:
    every = np.frombuffer(texts.buffers()[1] or bytes(4), np.int32)
    return every[texts.offset : texts.offset + len(texts) + 1]
