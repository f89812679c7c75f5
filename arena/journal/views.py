"""A journal's tables, for SQL."""

import json

import pyarrow as pa

from arena.core.tables import from_rows
from arena.core.times import from_micros
from arena.journal.runs import Runs
from arena.journal.store import Store

_TEXT, _COUNT, _FLAG, _NUMBER = pa.string(), pa.int64(), pa.bool_(), pa.float64()
_TIME = pa.timestamp("us", "UTC")
_RUNS = {
    "run": _COUNT,
    "time": _TIME,
    "name": _TEXT,
    "source": _TEXT,
    "params": _TEXT,
    "code": _TEXT,
    "annual_sharpe": _NUMBER,
    "t": _NUMBER,
    "bars": _COUNT,
    "beta": _NUMBER,
    "first": pa.date32(),
    "last": pa.date32(),
    "periods_per_year": _NUMBER,
    "hurdle": _TEXT,
    "failed": _FLAG,
    "repeated": _FLAG,
    "generated": _FLAG,
    "faults": pa.list_(_TEXT),
    "cut_bars": _COUNT,
}
_RETURNS = pa.schema({"run": _COUNT, "time": _TIME, "return": _NUMBER, "edge": _NUMBER})


def events(store: Store) -> pa.Table:
    tables = [(log.folder.name, log.table()) for log in store.logs()]
    return pa.concat_tables(
        table.append_column("ledger", pa.repeat(name, len(table))) for name, table in tables
    )


def runs(store: Store) -> pa.Table:
    logged = Runs(store)
    firsts = {each.number for each in logged.distinct}
    figures = {
        each.number: vars(each.record) | {"annual_sharpe": each.annual_sharpe}
        for each in logged.finished
    }
    rows = [
        {
            **vars(run),
            **figures.get(number, {}),
            "run": number,
            "time": from_micros(stored.event.time),
            "params": json.dumps(run.params, ensure_ascii=False),
            "failed": number not in figures,
            "repeated": number in figures and number not in firsts,
        }
        for number, (run, stored) in enumerate(logged.all, 1)
    ]
    return from_rows([{key: row.get(key) for key in _RUNS} for row in rows], **_RUNS)


def returns(store: Store) -> pa.Table:
    logged, batches = Runs(store), []
    for each in logged.finished:
        own, edge, _ = logged.measured(each)
        bars = each.record.bars
        times = pa.nulls(bars, _TIME) if own.times is None else own.times
        columns = [pa.repeat(each.number, bars), times, own.values, edge.values]
        batches.append(pa.record_batch(columns, schema=_RETURNS))
    return pa.Table.from_batches(batches, _RETURNS)
