"""The European Central Bank's daily reference rates, in units of a currency for one euro."""

import csv
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from arena.datasets.collect.collector import Collector, Missing, Refused, bars


class Ecb(Collector):
    title = "European Central Bank"
    home = "https://data-api.ecb.europa.eu"
    terms = "Free to reuse, if the ECB is named as the source."
    name_pattern, example = r"(EUR)?[A-Z]{3}", "EURUSD"
    pause = 0.2

    def usual_names(self) -> Sequence[str]:
        return [f"EUR{code}" for code in ("AUD", "CAD", "CHF", "GBP", "JPY", "NOK", "SEK", "USD")]

    def collect(self, name: str) -> pa.Table:
        first, last = map(str, self.days)
        query = {"startPeriod": first, "endPeriod": last, "format": "csvdata", "detail": "dataonly"}
        try:
            body = self.get(f"{self.address}/service/data/EXR/D.{name[-3:]}.EUR.SP00.A", query)
        except Refused as refusal:
            if refusal.status == 404:
                raise Missing("no reference rate in that span") from None
            raise
        rows = list(csv.DictReader(body.decode().splitlines()))
        days = np.array([row["TIME_PERIOD"] for row in rows], "M8[D]")
        return bars(name, days, close=[float(row["OBS_VALUE"] or "nan") for row in rows])
