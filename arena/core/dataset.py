"""Data as a track takes it: a table, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    import pyarrow as pa

    from arena.sim.reading import ReadOptions
    from arena.sim.splits import Split

Origin = Literal["generated", "bundled", "file", "fetched"]


@dataclass(frozen=True)
class Dataset:
    """A window's data. With `time` and `symbol` columns it can also feed a forward window."""

    table: "pa.Table"
    name: str
    origin: Origin  # what was fetched or imported is published as a hash only
    tradable: bool = True
    training: "pa.Table | None" = None  # public from the opening on
    notes: tuple[str, ...] = ()  # what was skipped, merged or rescaled while reading
    # Such as features or news. Each is secret, withheld and published just as `table` is.
    tables: "Mapping[str, pa.Table]" = field(default_factory=dict)
    splits: "tuple[Split, ...]" = ()  # suspect moves, on which no window opens

    def cut_to(self, table: "pa.Table") -> "Dataset":
        """Keep only these bars, and say nothing of a suspect move among the others."""
        if not self.splits:
            return replace(self, table=table)
        from arena.sim.market import Market
        from arena.sim.splits import described

        times = Market.from_table(table).times
        splits = tuple(split for split in self.splits if times[0] < split.time <= times[-1])
        others = (note for note in self.notes if note not in described(self.splits))
        return replace(self, table=table, splits=splits, notes=(*others, *described(splits)))


@dataclass(frozen=True)
class PriceFile:
    """Prices that are not read yet, since a window's method says what their headers mean."""

    name: str
    options: "ReadOptions"


Given: TypeAlias = str | PriceFile | Dataset


@dataclass(frozen=True)
class Supplement:
    """Tables that were read apart from the data which they go with: features and news."""

    tables: "Mapping[str, pa.Table]" = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    fetched: bool = False  # so its terms may forbid publishing it
    # The files of each table that was made of files only.
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    options: "ReadOptions | None" = None

    def added_to(self, dataset: Dataset) -> Dataset:
        if not self.tables:
            return dataset
        from arena.sim.panel.timeline import misfits

        return replace(
            dataset,
            origin="fetched" if self.fetched and dataset.origin != "generated" else dataset.origin,
            notes=(*dataset.notes, *self.notes, *misfits(self.tables, dataset.table)),
            tables={**dataset.tables, **self.tables},
        )


NO_SUPPLEMENT = Supplement()
