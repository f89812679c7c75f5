"""Statements of several sections, as Interactive Brokers writes them.

Each line starts with its section's name and its own kind, such as Header or Data.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arena.sim.buffers import distinct, strings, to_arrow
from arena.sim.reading.cells import matches
from arena.sim.reading.source import HEAD, Sheet
from arena.sim.reading.vocabulary import about, key, only_about, role
from arena.sim.wording import listed


def one_of(sheet: Sheet, wanted: str | None) -> Sheet:
    """Return the section `wanted`, or else that of dated returns. Other sheets come back whole."""
    if len(sheet.columns) < 3:
        return sheet
    first = sheet.columns[1][:HEAD]
    if not (matches(first, "^Header$").any() and matches(first, "^Data$").any()):
        return sheet
    names, section = distinct(sheet.columns[0])
    is_header, is_data = (matches(sheet.columns[1], f"^{kind}$") for kind in ("Header", "Data"))
    headers = {
        names[section[row]]: [column[row].as_py() for column in sheet.columns]
        for row in np.flatnonzero(is_header)[::-1]
    }
    fitting = [
        name
        for name, header in headers.items()
        if (key(name) == key(wanted) if wanted else _has_returns(name, header))
    ]
    if len(fitting) != 1:
        raise ValueError(
            f"it has several sections ({listed(fitting or sorted(headers))}): keep the one with "
            "dated returns, or pass --sheet"
        )
    own = section == names.index(name := fitting[0])
    kept, top = own & (is_header | is_data), int((own & is_header).argmax())
    # Other lines are emptied and not removed, so that messages name the file's own lines.
    rows = np.where(kept, np.arange(len(kept)) + 2, 0)
    rows[top] = 1
    columns = [
        _after(["", f"{title} (%)" if only_about(title, "returns") else title], column, rows)
        for title, column in zip(headers[name][2:], sheet.columns[2:], strict=True)
    ]
    notes = (*sheet.notes, f"Read the section {name!r}.")
    return replace(sheet, columns=columns, widths=sheet.widths - 2, notes=notes)


def _has_returns(name: str, header: list[str]) -> bool:
    dated = "time" in map(role, header) and not about(name, "cumulative")
    return dated and any(only_about(title, "returns") for title in header)


def _after(texts: list[str], column: pa.Array, rows: NDArray[np.int64]) -> pa.Array:
    return pa.concat_arrays([strings(texts), column]).take(to_arrow(rows))
