"""Named columns from one Prosperity CSV file, with faults that name their line.

A file in the official layout is parsed straight into numbers, several times faster than text is.
Any other, such as one that a spreadsheet saved or that has a fault, goes to the table reader.
"""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from arena.sim import buffers
from arena.sim.arrays import Floats, Ints

Labels = tuple[list[str], NDArray[np.intp]]  # sorted distinct texts, and each row's index in them


class File(NamedTuple):
    name: str
    content: bytes


@dataclass(frozen=True)
class Columns:
    file: str
    lines: Ints  # each row's
    numbers: Mapping[str, Floats]  # NaN where empty
    labels: Mapping[str, Labels]
    notes: Sequence[str] = ()

    def floats(self, name: str, most: int) -> Floats:
        values = self.numbers[name]
        self.check(np.abs(values) <= most, f"{name} must be a number from {-most:,} to {most:,}")
        return values

    def integers(self, name: str, most: int, empty: int | None = None, least: int = 0) -> Ints:
        """Return a column of whole numbers, in which an empty cell is `empty` if that is given."""
        values = self.numbers[name]
        valid = (values >= least) & (values <= most) & (values == np.rint(values))
        if empty is not None:
            blank = np.isnan(values)
            values, valid = np.where(blank, empty, values), valid | blank
        self.check(valid, f"{name} must be a whole number from {least:,} to {most:,}")
        return values.astype(np.int64)

    def check(self, valid: NDArray[np.bool_], rule: str) -> None:
        """Refuse the first row that is not valid."""
        if not valid.all():
            raise ValueError(f"{self.file}, line {self.lines[valid.argmin()]}: {rule}")


def read_columns(
    file: File, header: str, numbers: Sequence[str], texts: Sequence[str] = ()
) -> Columns:
    """Read a file whose official first line is `header`. `numbers` starts with one never empty."""
    return _official(file, header, numbers, texts) or _any_layout(file, numbers, texts)


def _official(
    file: File, header: str, numbers: Sequence[str], texts: Sequence[str]
) -> Columns | None:
    if not file.content.startswith(header.encode()):
        return None
    kinds = dict.fromkeys(numbers, pa.float64())
    kinds |= dict.fromkeys(texts, pa.dictionary(pa.int32(), pa.string()))
    ending = b"" if file.content.endswith(b"\n") else b"\n"
    try:
        table = pyarrow.csv.read_csv(
            buffers.in_arrows_memory(file.content, ending),
            parse_options=pyarrow.csv.ParseOptions(
                delimiter=";" if ";" in header else ",", ignore_empty_lines=False
            ),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=kinds, include_columns=list(kinds), null_values=[""]
            ),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError):
        return None
    if table[numbers[0]].null_count:  # blank rows, perhaps
        return None
    columns = {name: buffers.whole(table[name]) for name in kinds}
    return Columns(
        file.name,
        np.arange(len(table)) + 2,
        {name: buffers.to_numpy(columns[name], np.float64, np.nan) for name in numbers},
        {name: _labels(columns[name]) for name in texts},
    )


def _labels(column: pa.DictionaryArray) -> Labels:
    seen = [text.strip() for text in column.dictionary.to_pylist()]
    places = {label: place for place, label in enumerate(sorted(set(seen)))}
    indices = buffers.to_numpy(column.indices, np.int32)
    return list(places), np.array([places[label] for label in seen], np.intp)[indices]


def _any_layout(file: File, numbers: Sequence[str], texts: Sequence[str]) -> Columns:
    from arena.sim.reading import read_table

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file.name)
        path.write_bytes(file.content)
        table = read_table(path)
    return Columns(
        file.name,
        table.lines,
        {name: table.numbers(name) for name in numbers},
        {name: table.labels(name) for name in texts},
        [f"{file.name}: {note}" for note in table.notes],
    )
