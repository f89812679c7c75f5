"""Seasons for tests: a league on the test's clock, and a vendor that fills its folder."""

import os
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa

import arena
from arena.core.dataset import Dataset
from arena.league.host.host import Host

FREE = {"profile": "frictionless"}
QUICK = {"seeds": 1, "warmup": 10, "resamples": 100, "costs": FREE, "adjusted": True, "cash": 0.0}


def day(text):
    return date.fromisoformat(text)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def wave(first="2029-12-20", last="2030-01-31", symbols="ABC", weekdays=False):
    """Return closes by day and symbol that move a little, and never stand still."""
    days = [day(first) + timedelta(n) for n in range((day(last) - day(first)).days + 1)]
    return {
        each: {s: 100 + 10 * i + (n * (i + 2) * 7 % 11) / 4 + n / 8 for i, s in enumerate(symbols)}
        for n, each in enumerate(days)
        if not weekdays or each.weekday() < 5
    }


class Season:
    """`prices` is what the vendor has: by day and symbol, a close or an open and a close."""

    def __init__(self, folder, clock, prices, plan=None, **rules):
        self.folder, self.clock, self.prices = folder / "league", clock, prices
        self.file = folder / "prices" / "prices.csv"
        self.file.parent.mkdir(parents=True)
        own = {"calendar": "24/7", "first": "2030-01-07", "last": "2030-01-12", "symbols": [*"ABC"]}
        plan = own | {"source": "folder:../prices"} | (plan or {})
        self.league = arena.League.init(self.folder, QUICK | rules | {"season": plan})
        self.league.open()

    @property
    def window(self):
        return Host(self.folder).state.windows["w1"]

    @property
    def status(self):
        return self.league.status()["windows"][0]

    def deliver(self, until, days=30):
        lines = ["date,symbol,open,close"]
        for each in [each for each in self.prices if each <= until][-days:]:
            for symbol, price in self.prices[each].items():
                start, close = price if isinstance(price, tuple) else ("", price)
                lines.append(f"{each},{symbol},{start},{close}")
        self.file.write_text("\n".join(lines) + "\n")
        os.utime(self.file, (self.clock.now.timestamp(),) * 2)

    def play(self, until, hours=29, days=30, handed=False, **orders):
        """Deliver up to a day, and advance so many hours after its midnight."""
        until = day(until) if isinstance(until, str) else until
        self.clock.now = max(self.clock.now, utc(str(until)) + timedelta(hours=hours))
        if handed:  # which is quicker than a file
            rows = [
                {"time": utc(str(each)), "symbol": symbol, "close": close, "open": start}
                for each, bar in self.prices.items()
                for symbol, (start, close) in bar.items()
            ]
            return self.league.advance(Dataset(pa.Table.from_pylist(rows), "vendor", "file"))
        self.deliver(until, days)
        return self.league.advance(**orders)

    def returns(self, name):
        query = (
            f"SELECT \"return\" AS r FROM returns WHERE name = '{name}' AND seed = 0 ORDER BY time"
        )
        return self.league.sql(query)["r"].to_pylist()

    def row(self, name):
        return next(row for row in self.league.board().rows if row.name == name)

    def verify(self, **options):
        report = self.league.verify(**options)
        assert report.ok, report.error
        return report
