"""A fetched dataset is one Parquet file, so that one rename puts data and source in place together.

Its schema's metadata holds the provenance as JSON, and a checksum of that and the values.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

Content = Literal["prices", "macro", "documents"]
_PROVENANCE, _CHECKSUM = b"arena.provenance", b"arena.checksum"


@dataclass(frozen=True)
class Provenance:
    source: str
    terms: str
    time: str
    request: dict[str, Any]
    content: Content
    skipped: dict[str, str]  # why, by name
    why_untradable: str | None

    @property
    def note(self) -> str:
        return f"Fetched from {self.source} at {self.time}. Terms: {self.terms}"


def write(path: Path, table: pa.Table, provenance: Provenance) -> None:
    from arena.core import tables
    from arena.ledger.files import write_file

    stated = {_PROVENANCE: json.dumps(asdict(provenance), sort_keys=True)}
    checksum = tables.digest(table.replace_schema_metadata(stated))
    sealed = table.replace_schema_metadata(stated | {_CHECKSUM: checksum})
    write_file(path, tables.to_parquet(sealed))


def read(path: Path) -> tuple[pa.Table, Provenance] | None:
    """Return a fetched file's content, or None for any other file. Refuse one that has changed."""
    metadata = _metadata(path)
    if _PROVENANCE not in metadata:
        return None
    from arena.core import tables

    stated = metadata[_PROVENANCE]
    try:
        table = tables.from_parquet(path.read_bytes()).replace_schema_metadata(
            {_PROVENANCE: stated}
        )
        if tables.digest(table).encode() == metadata.get(_CHECKSUM):
            return table, Provenance(**json.loads(stated))
    except (ValueError, TypeError):
        pass
    raise ValueError(f"{path.name} fails its checksum: restore it, or fetch it again with --force")


def _metadata(path: Path) -> dict[bytes, bytes]:
    if not path.is_file():  # a pipe can be read only once
        return {}
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return {}
    import pyarrow.parquet as pq

    try:
        return pq.ParquetFile(path).schema_arrow.metadata or {}
    except (pa.ArrowException, OSError):
        return {}  # the table reader says what is wrong with it
