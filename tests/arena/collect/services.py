"""One loopback server that answers as the six services document, or as their clients expect."""

import io
import json
import re
import zipfile
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

from arena.core.times import duration
from arena.datasets.collect.fetching import COLLECTORS
from tests.attestors import listening

FRED_KEY, KAGGLE_TOKEN, CONTACT = "f" * 32, "KGAT_secret", "A Tester tester@example.org"
FIRST = date(2023, 1, 2)
VINTAGES = {  # period, first day known, last day current, value
    "UNRATE": [
        ("2015-01-01", "2015-02-06", "2021-01-07", "5.7"),
        ("2015-01-01", "2021-01-08", "9999-12-31", "5.6"),
        ("2015-02-01", "2015-03-06", "9999-12-31", "5.5"),
        ("2015-03-01", "2015-04-03", "9999-12-31", "."),
    ],
    "LATE": [("2022-01-03", "2022-01-04", "9999-12-31", "-0.5")],
}
FILINGS = {
    "recent": [("10-Q", "2024-05-03"), ("8-K", "2024-04-01")],
    "CIK0000320193-submissions-001.json": [("10-K", "2016-10-26"), ("10-K", "2014-10-27")],
}
REPORT = (
    "<html><head><title>t</title></head><ix:header>facts</ix:header><p>Opening of <b>the</b> "
    f"report</p>{'<td>filler</td>' * 2000}<p>R&amp;D closing</p></html>"
)
FILES = {
    "prices.csv": "Date;Ticker;Close\n2024-01-02;AAA;1,5\n2024-01-03;AAA;1,75\n",
    "in/news.csv": "date,stock,headline\n2024-01-02 09:00:00-05:00,AAA,AAA beats forecasts\n",
}


def price_on(day):
    return 100 + (day - FIRST).days / 4


def weekdays(first, last):
    days = (first + timedelta(n) for n in range((last - first).days + 1))
    return [day for day in days if day.weekday() < 5]


def yahoo(call, symbol):
    if symbol == "GONE":
        error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
        return 404, {"chart": {"result": None, "error": error}}
    zone, hour = ("Australia/Sydney", -1) if symbol.endswith(".AX") else ("America/New_York", 14.5)
    days = weekdays(date(2024, 1, 2), date(2024, 1, 10))
    times = [
        int(datetime(*day.timetuple()[:3], tzinfo=UTC).timestamp() + hour * 3600) for day in days
    ]
    closes = [None if day.day == 4 else price_on(day) for day in days]

    def scaled(factor):
        return [close and close * factor for close in closes]

    quote = {"open": scaled(0.5), "high": scaled(2), "low": scaled(0.25), "close": closes}
    meta = {"currency": "USD", "instrumentType": "ETF", "exchangeTimezoneName": zone}
    indicators = {
        "quote": [quote | {"volume": [close and 1000 for close in closes]}],
        "adjclose": [{"adjclose": scaled(0.5)}],
    }
    result = {"meta": meta | {"validRanges": ["1d"]}, "timestamp": times, "indicators": indicators}
    return 200, {"chart": {"result": [result], "error": None}}


def binance(call):
    query = call.query
    if not query["symbol"].endswith("USDT"):
        return 400, {"code": -1121, "msg": "Invalid symbol."}
    step = int(duration(query["interval"]).total_seconds() * 1000)
    first = max(-(-int(query["startTime"]) // step) * step, 1_672_617_600_000)
    times = range(first, int(query["endTime"]) + 1, step)[: min(int(query.get("limit", 500)), 1000)]
    return 200, [
        [
            time,
            "1",
            "300",
            "0.5",
            str(100 + time // step % 7),
            "9",
            time + step - 1,
            "0",
            1,
            "0",
            "0",
            "0",
        ]
        for time in times
    ]


def ecb(call, currency):
    if currency == "XXX":
        return 404, "No results found."
    days = weekdays(*(date.fromisoformat(call.query[key]) for key in ("startPeriod", "endPeriod")))
    head = "KEY,FREQ,CURRENCY,CURRENCY_DENOM,EXR_TYPE,EXR_SUFFIX,TIME_PERIOD,OBS_VALUE"
    series = f"EXR.D.{currency}.EUR.SP00.A,D,{currency},EUR,SP00,A"
    rows = (f"{series},{day},{'' if day == date(2024, 1, 1) else price_on(day)}" for day in days)
    return 200, "\r\n".join([head, *rows])


def fred(call):
    def bad(message):
        return 400, {"error_code": 400, "error_message": f"Bad Request.  {message}"}

    query, today = call.query, str(date.today())
    start, end = query.get("realtime_start", today), query.get("realtime_end", today)
    if query.get("api_key") != FRED_KEY:
        return bad("The value for variable api_key is not registered.")
    if (date.fromisoformat(end) - date.fromisoformat(start)).days >= 2000:  # for a daily series
        return bad("This exceeds the maximum number of vintage dates allowed (2000).")
    rows = [
        {"realtime_start": max(known, start), "date": period, "value": value}
        for period, known, until, value in VINTAGES.get(query["series_id"], ())
        if known <= end and until >= start and period >= query["observation_start"]
    ]
    if not rows:
        return bad("The series does not exist in ALFRED but may exist in FRED.")
    return 200, {
        "count": len(rows),
        "observations": rows[int(query["offset"]) :][: int(query["limit"])],
    }


def edgar(call, path):
    def page(name):
        forms, days = zip(*FILINGS[name], strict=True)
        numbers = [f"0000320193-{day[2:4]}-000001" for day in days]
        columns = {"form": forms, "filingDate": days, "accessionNumber": numbers}
        return columns | {"primaryDocument": ["report.htm"] * len(days)}

    if call.headers["User-Agent"] != CONTACT:
        return 403, "<html>Your Request Originates from an Undeclared Automated Tool</html>"
    if path == "files/company_tickers.json":
        return 200, {"0": {"cik_str": 320193, "ticker": "AAPL", "title": "Apple Inc."}}
    if path == "submissions/CIK0000320193.json":
        spans = {"001": ("2014-10-27", "2016-10-26"), "002": ("1994-01-26", "2014-10-26")}
        files = [
            {"name": f"CIK0000320193-submissions-{n}.json", "filingFrom": first, "filingTo": last}
            for n, (first, last) in spans.items()
        ]
        return 200, {"filings": {"recent": page("recent"), "files": files}}
    if re.fullmatch(r"Archives/edgar/data/320193/\d{18}/report.htm", path):
        return 200, REPORT
    return 200, page(path.removeprefix("submissions/"))


def kaggle(call, file):
    if call.headers["Authorization"] != f"Bearer {KAGGLE_TOKEN}":
        return 403, {"code": 403, "message": "Permission denied"}
    # Storage is another host, which must not be sent the token.
    return 302, "", {"Location": f"{call.storage}/stored/{unquote(file or '')}"}


def stored(call, file):
    if file and file not in FILES:
        return 404, "No such object"
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        for name in [file] if file else FILES:
            zipped.writestr(name, FILES[name])
    return 200, archive.getvalue()


ROUTES = {
    r"/v8/finance/chart/(.+)": lambda call, symbol: yahoo(call, unquote(symbol)),
    r"/v1/test/getcrumb": lambda call: (200, "crumb"),
    r"/api/v3/klines": binance,
    r"/api/v3/time": lambda call: (200, {"serverTime": 4 * 10**12}),  # after any test's clock
    r"/service/data/EXR/D\.(\w+)\.EUR\.SP00\.A": ecb,
    r"/fred/series/observations": fred,
    r"/((?:files|submissions|Archives)/.+)": edgar,
    r"/api/v1/datasets/download/owner/set(?:/([^/]+))?": kaggle,
    r"/stored/(.*)": stored,
    r".*": lambda call: (404, "Not found"),
}


@contextmanager
def serving(monkeypatch):
    """Point every collector here. `faults` are answered first; `waits` replace real sleeping."""
    state = SimpleNamespace(calls=[], faults=[], waits=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            call = SimpleNamespace(
                path=url.path, query=query, headers=self.headers, storage=storage
            )
            state.calls.append(call)
            match, route = next(
                (m, r) for p, r in ROUTES.items() if (m := re.fullmatch(p, url.path))
            )
            fault = state.faults.pop(0) if state.faults else None
            self.answer(*(fault or route(call, *match.groups())))

        def answer(self, status, body, headers=()):
            kind = "text/plain" if isinstance(body, str | bytes) else "application/json"
            body = body if kind == "text/plain" else json.dumps(body)
            body = body.encode() if isinstance(body, str) else body
            self.send_response(status)
            usual = {"Content-Type": kind, "Content-Length": len(body)}
            for name, value in (usual | dict(headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with listening(Handler) as address, listening(Handler) as storage:
        for name in COLLECTORS:
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", address)
        monkeypatch.setenv("FRED_API_KEY", FRED_KEY)
        monkeypatch.setenv("KAGGLE_API_TOKEN", KAGGLE_TOKEN)
        monkeypatch.setenv("EDGAR_USER_AGENT", CONTACT)
        monkeypatch.setattr("arena.datasets.collect.collector.sleep", state.waits.append)
        monkeypatch.setattr("arena.core.http.sleep", state.waits.append)
        yield state
