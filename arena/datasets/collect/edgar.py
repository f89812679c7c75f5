"""Annual and quarterly reports from the SEC's EDGAR, dated by the day on which they were filed."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from arena.datasets.collect.collector import Collector, Missing, Refused
from arena.sim.panel.known import Document, documents_table, end_of_day
from arena.sim.panel.texts import excerpt

FORMS = ("10-K", "10-Q")
_INDEX = "https://data.sec.gov"
_COLUMNS = ("form", "filingDate", "accessionNumber", "primaryDocument")
_USUAL = (
    "AAPL ADBE AMD AMGN AMZN AVGO CMCSA COST CSCO GOOGL INTC INTU META MSFT NFLX NVDA PEP QCOM "
    "TSLA TXN"
)


class Edgar(Collector):
    title = "SEC EDGAR"
    home = "https://www.sec.gov"
    terms = "Public filings, under the SEC's fair access policy."
    name_pattern, example = r"[A-Z][A-Z0-9.-]{0,9}", "AAPL"
    contents = ("documents",)
    pause = 0.125

    def usual_names(self) -> Sequence[str]:
        return _USUAL.split()

    def collect(self, name: str) -> pa.Table:
        if (company := self._companies.get(name.replace(".", "-"))) is None:
            raise Missing("no company has that ticker")
        return documents_table(self._reports(name, company))

    def _reports(self, symbol: str, company: int) -> Iterator[Document]:
        first, last = map(str, self.days)
        for page in self._index_pages(company):
            for form, day, number, file in zip(*(page[name] for name in _COLUMNS), strict=True):
                if form in FORMS and first <= day <= last:
                    # The oldest filings have no main document, only the whole submission.
                    path = f"{number.replace('-', '')}/{file}" if file else f"{number}.txt"
                    body = self._page(f"{self.address}/Archives/edgar/data/{company}/{quote(path)}")
                    text = excerpt(body.decode(errors="replace"), form)
                    yield Document(end_of_day(day), symbol, form, text)

    def _index_pages(self, company: int) -> Iterator[dict[str, Any]]:
        first, last = map(str, self.days)
        folder = f"{self.mirror or _INDEX}/submissions"
        filings = json.loads(self._page(f"{folder}/CIK{company:010}.json"))["filings"]
        yield filings["recent"]
        for older in filings["files"]:
            if older["filingFrom"] <= last and older["filingTo"] >= first:
                yield json.loads(self._page(f"{folder}/{quote(older['name'])}"))

    @cached_property
    def _companies(self) -> dict[str, int]:
        listed = json.loads(self._page(f"{self.address}/files/company_tickers.json"))
        return {company["ticker"]: int(company["cik_str"]) for company in listed.values()}

    def _page(self, url: str) -> bytes:
        if "@" not in (contact := self.secret("EDGAR_USER_AGENT")):
            raise ValueError(
                "the SEC asks who is calling: set EDGAR_USER_AGENT to your name and email address, "
                "in the environment or in .env"
            )
        try:
            return self.get(url, headers={"User-Agent": contact})
        except Refused as refusal:
            if refusal.status == 403:
                raise OSError(
                    "SEC EDGAR answered 403: check EDGAR_USER_AGENT, or wait ten minutes if "
                    "something else here has also been calling it"
                ) from None
            raise
