"""Economic series from FRED, in every version that was published, each with its day."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np
import pyarrow as pa

from arena.datasets.collect.collector import Collector, Missing, Refused, bars
from arena.sim.panel.known import Reading, end_of_day, macro_table

PAGE = 100_000
_STRETCH = timedelta(days=2_000)  # one request may span that many versions
_BEFORE = timedelta(days=2 * 366)  # of earlier periods, for the first yearly change
_USUAL = (
    "DFF DGS3MO DGS2 DGS10 DGS30 DFII10 T10Y2Y T10Y3M T10YIE BAMLH0A0HYM2 BAMLC0A0CM TEDRATE "
    "MORTGAGE30US VIXCLS CPIAUCSL UNRATE GDPC1"
)


class Fred(Collector):
    title = "FRED"
    home = "https://api.stlouisfed.org"
    terms = "FRED's terms of use apply, and some series belong to third parties."
    name_pattern, example = r"[A-Z0-9_]{1,40}", "DGS10"
    contents = ("macro", "prices")
    pause = 0.5

    def usual_names(self) -> Sequence[str]:
        return _USUAL.split()

    def why_untradable(self, names: Sequence[str]) -> str | None:
        return "FRED's series are rates, indices and averages, not prices to deal at"

    def collect(self, name: str) -> pa.Table:
        if self.content == "prices":
            rows = list(self._observations(name, self.days[0]))
            days = np.array([row["date"] for row in rows], "M8[D]")
            return bars(name, days, close=[float(row["value"]) for row in rows])
        readings = list(self._readings(name))
        if not readings:
            raise Missing("no such series, or no record of when its values were published")
        return macro_table(readings)

    def _readings(self, series: str) -> Iterator[Reading]:
        """Yield each value once: a stretch repeats, as of its first day, what stood before it."""
        standing: dict[str, str] = {}
        start, last = self.days
        while start <= last:
            stop = min(start + _STRETCH - timedelta(days=1), last)
            rows = self._observations(
                series, self.days[0] - _BEFORE, realtime_start=start, realtime_end=stop
            )
            for row in sorted(rows, key=lambda row: row["realtime_start"]):
                if standing.get(row["date"]) != row["value"]:
                    standing[row["date"]] = row["value"]
                    period = int(np.datetime64(row["date"], "us").astype(np.int64))
                    known = end_of_day(row["realtime_start"])
                    yield Reading(known, series, period, float(row["value"]))
            start += _STRETCH

    def _observations(self, series: str, first: date, **stretch: date) -> Iterator[dict[str, str]]:
        query = {"series_id": series, "observation_start": first, "limit": PAGE, **stretch}
        offset = 0
        while rows := (page := self._page(query | {"offset": offset}))["observations"]:
            yield from (row for row in rows if row["value"] != ".")
            offset += len(rows)
            if offset >= page["count"]:
                return

    def _page(self, query: dict[str, Any]) -> Any:
        if not (key := self.secret("FRED_API_KEY")):
            raise ValueError(
                "FRED needs a key: get a free one at fredaccount.stlouisfed.org, "
                "and set FRED_API_KEY in the environment or in .env"
            )
        url = f"{self.address}/fred/series/observations"
        try:
            return self.get_json(url, query | {"file_type": "json", "api_key": key})
        except Refused as refusal:
            if "does not exist" in str(refusal):  # said also before a series' first version
                return {"observations": []}
            if "api_key" in str(refusal):
                raise ValueError("FRED does not accept the key: check FRED_API_KEY") from None
            raise
