"""The same few bars and returns, as each tool and locale writes them."""

import bz2
import gc
import gzip
import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

from arena.sim.calendar import iso
from arena.sim.reading import ReadOptions, read_prices, read_returns, read_table
from tests.sim.reading.test_samples import INPUTS
from tests.support import arena_json

DAYS = ["2024-01-12", "2024-01-15", "2024-01-16"]
CLOSES = [1010.5, 1020.25, 990.75]
RETURNS = [0.0125, -0.02, 0.005]


@pytest.fixture
def save(tmp_path):
    """Save text, in which | ends a line if no newline does, and return the path."""

    def write(content, name="file.csv"):
        if isinstance(content, str):
            content = (content if "\n" in content else content.replace("|", "\n")).encode()
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def rows(header, template, *columns):
    return (
        "\n".join([header, *(template.format(*row) for row in zip(*columns, strict=True))]) + "\n"
    )


def closes(header, template):
    return rows(header, template, pd.to_datetime(DAYS), CLOSES)


def returns(header, template, values=RETURNS):
    return rows(header, template, pd.to_datetime(DAYS), values, [1, 2, 3])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"),
        *("%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d%b%Y", "%b %d, %Y", "%d %B %Y"),
        *("%A, %B %dth, %Y", "%a %d %b %Y", "%Y-%b-%d", "%d. Januar %Y", "%d janv. %Y"),
        *("mardi %d janvier %Y", "%Y年%m月%d日(金)"),
        *("%d de enero de %Y", "%Y年%m月%d日", "%Y-%m-%d 16:00:00", "%Y-%m-%dT00:00:00.000Z"),
        *("%m/%d/%Y 4:00:00 PM", "%m/%d/%Y 12:00 AM", "%Y-%m-%d 00:00:00+09:00", "%Y%m%d0000"),
        *("%Y-%m-%d 20:00:00 EST", "%Y-%m-%d 23:59:59.999", "%Y%m%d 000000"),
    ],
)
def test_dates(save, spelling):
    for header in ("Date,A", "When,A"):
        market = read_prices(save(closes(header, f'"{{0:{spelling}}}",{{1}}'))).market
        assert iso(market.times) == DAYS


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("45303|45306", DAYS[:2]),
        ("45303.395833333|45303.4375", ["2024-01-12T09:30:00Z", "2024-01-12T10:30:00Z"]),
        ("1705017600|1705276800000000000", DAYS[:2]),
        ("1735686000000|1735689600000000", ["2024-12-31T23:00:00Z", "2025-01-01T00:00:00Z"]),
        ("2024-03-04 00:00:00+09:00|2024-03-05 00:00:00+09:00", ["2024-03-04", "2024-03-05"]),
        ("2024-03-29T00:00Z|2024-03-31T23:00Z", ["2024-03-29", "2024-04-01"]),
        ("1/13/2024 11:30 AM|1/13/2024 12:30 PM", ["2024-01-13T11:30:00Z", "2024-01-13T12:30:00Z"]),
        (
            "2024-11-03 01:30-04:00|2024-11-03 01:30-05:00",
            ["2024-11-03T05:30:00Z", "2024-11-03T06:30:00Z"],
        ),
        *(
            (months, ["2024-01-01", "2024-02-01"])
            for months in ("Jan 2024|Feb 2024", "Jan-24|Feb-24", "202401|202402", "1/2024|2/2024")
        ),
        (
            "2024-03-08 15:30 US/Eastern|2024-03-11 9:30 AM America/New_York|2024-03-11 10:30 ET",
            ["2024-03-08T20:30:00Z", "2024-03-11T13:30:00Z", "2024-03-11T14:30:00Z"],
        ),
        ("2024M01|2024M02", ["2024-01-01", "2024-02-01"]),
        ("2024Q1|Q2 2024", ["2024-03-31", "2024-06-30"]),
        ("2024-01-01/2024-01-07|2024-01-08/2024-01-14", ["2024-01-07", "2024-01-14"]),
        ("1999|2000", ["1999-01-01", "2000-01-01"]),
    ],
)
def test_other_times(save, cells, expected):
    market = read_prices(save(rows("date,A", "{},1.5", cells.split("|")))).market
    assert iso(market.times) == expected


def test_years_of_first_days_settle_the_order_of_day_and_month(save):
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    for spelling in ("%m/%d/%Y", "%d/%m/%Y"):
        path = save(rows("date,A", "{},1.5", months.strftime(spelling)))
        assert read_prices(path).market.periods_per_year == 12


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,234.5|12", [1234.5, 12]),
        ("1.234,5|12", [1234.5, 12]),
        ("1 234 567,5|1\u00a0234", [1234567.5, 1234]),
        ("1'234.5|12,34,567.5", [1234.5, 1234567.5]),
        ("1,004|987", [1004, 987]),
        ("$1.50|($2.25)|$ -|-$3", [1.5, -2.25, 0, -3]),
        ("1,5 €|2,5-|−3", [1.5, -2.5, -3]),
        ("1.5%|(2%)|(3)%|25bp", [0.015, -0.02, -0.03, 0.0025]),
        ("1.5K|2M|+.5|1E-3", [1500, 2e6, 0.5, 0.001]),
        ("1.5|NA|#N/A|null|.|-|2", [1.5, *[np.nan] * 5, 2]),
        ("Rs. 1,23,456.50|Fr. 2'500.25|12円|▲0.5%", [123456.5, 2500.25, 12, -0.005]),
        ("1,5E-03|2", [0.0015, 2]),
    ],
)
def test_numbers(save, cells, expected):
    table = read_table(save(rows("name\tvalue", "a\t{}", cells.split("|"))))
    np.testing.assert_allclose(table.numbers("VALUE"), expected)


ONE_SYMBOL = {
    "R write.csv": closes('"","Date","Close"', '"{0.day}","{0:%F}",{1}'),
    "R write.table": closes('"Close"', '"{0:%F}" {1}'),
    "R quantmod": closes('"Index" "A.Open" "A.Close" "A.Volume"', "{0:%F} 1000 {1} 5"),
    "Stooq": closes(
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
        "A.US,D,{0:%Y%m%d},000000,1000,1100,900,{1},5,0",
    ),
    "MetaTrader 4": closes("", "{0:%Y.%m.%d},00:00,1000,1100,900,{1},5"),
    "titled Binance": closes("sep=,\nKlines", "{0.value}.0,1000,1100,900,{1},5"),
    "MetaTrader 5": closes(
        "<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>",
        "{0:%Y.%m.%d}\t1000\t1100\t900\t{1}\t7\t0\t2",
    ),
    "Binance with header": closes(
        "open_time,open,high,low,close,volume,close_time,quote_volume,count",
        "{0.value},1000,1100,900,{1},5,1705103999999,7,8",
    ),
    "Alpha Vantage": closes("date,1. open,4. close,5. volume", "{0:%F},1000,{1},5"),
    "Polygon": closes("v,vw,o,c,h,l,t,n", "5,1001,1000,{1},1100,900,{0.value},3"),
    "CoinGecko": closes("snapped_at,price,market_cap,total_volume", "{0:%F %T} UTC,{1},7,8"),
    "Bloomberg": closes(",A Equity,A Equity\nDates,PX_OPEN,PX_LAST", "{0:%F},1000,{1}"),
    "yfinance, one ticker": closes("Price,Close,Open\nTicker,A,A\nDate,,", "{0:%F},{1},1000"),
    "German": closes("sep=;\nDatum;Eröffnung;Schlusskurs (€)", "{0:%d.%m.%Y};1000;{1}"),
    "units": closes("Date,Close,Volume\nyyyy-mm-dd,USD,shares", "{0:%F},{1},5"),
    "numbered rows": closes("#,Date,Close", "{0.day},{0:%F},{1}"),
    "a symbol typed three ways": rows(
        "date,symbol,close", "{},{},{}", DAYS, ["A", "a", "A."], CLOSES
    ),
    "pipes": closes("| Date | Close |\n|---|---|", "| {0:%F} | {1} |"),
    "three date columns": closes("Year,Month,Day,A", "{0.year},{0.month},{0.day},{1}"),
    "dates last": closes("A,when", "{1},{0:%F}"),
    "no header": closes("", "{0:%F},{1}"),
    "empty margin": closes(",Prices,\n,,\n,Date,A", ",{0:%F},{1}"),
    "dated title": closes("2024-02-01,\nAccount,12345\nDate,A", "{0:%F},{1}"),
    "comments": closes("# made on 2024-02-01\ndate,A", "{0:%F},{1}\n# checked"),
    "page headers": closes("date,A", "{0:%F},{1}\n\ndate,A"),
    "dates across": f"symbol,{','.join(DAYS)}\nA,{','.join(map(str, CLOSES))}\n",
}


@pytest.mark.parametrize("tool", ONE_SYMBOL)
def test_exports_of_one_symbol(save, tool):
    market = read_prices(save(ONE_SYMBOL[tool])).market
    assert iso(market.times) == DAYS
    assert market.close.tolist() == [[close] for close in CLOSES]


def panel():
    columns = pd.MultiIndex.from_product(
        [["Close", "Open"], ["C", "LOW"]], names=["Price", "Ticker"]
    )
    values = np.array(CLOSES)[:, None] * [1, 2, 3, 4]
    return pd.DataFrame(values, pd.DatetimeIndex(DAYS, name="Date"), columns)


SHAPES = {
    "by column": lambda frame: frame,
    "by ticker": lambda frame: frame.swaplevel(axis=1).sort_index(axis=1),
    "unnamed levels": lambda frame: frame.rename_axis(columns=[None, None], index=None),
    "index reset": lambda frame: frame.reset_index(),
    "flattened": lambda frame: frame.set_axis(frame.columns.map("_".join), axis=1),
    "tuples": lambda frame: frame.set_axis(frame.columns.map(str), axis=1),
    "stacked": lambda frame: frame.stack(),
    "stacked and reset": lambda frame: frame.stack().reset_index(),
    "closes": lambda frame: frame["Close"],
    "melted": lambda frame: frame["Close"].rename_axis(columns=None).melt(ignore_index=False),
    "in Tokyo": lambda frame: frame.tz_localize("Asia/Tokyo"),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_exports_of_pandas(tmp_path, shape, writer):
    getattr(SHAPES[shape](panel()), writer)(tmp_path / "file")
    market = read_prices(tmp_path / "file").market
    assert (market.symbols, iso(market.times)) == (("C", "LOW"), DAYS)
    np.testing.assert_array_equal(market.close, panel()["Close"])


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("prices.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, zipped, lambda text: text.decode().encode("utf-16")],
    ids=["gzip", "bzip2", "zip", "Unicode text"],
)
def test_packing_is_known_by_content_even_on_standard_input(pack):
    content = pack(closes("Date\tSociété", "{0:%F}\t{1}").encode())
    assert arena_json("data", "inspect", "-", input=content)["last_close"] == {"Société": 990.75}


def test_a_legacy_code_page_matters_only_where_it_spoils_a_name(save):
    path = save(ONE_SYMBOL["German"].encode("cp1252"))
    assert read_prices(path).market.open[0] == 1000
    path = save(closes("Date,Société", "{0:%F},{1}").encode("cp1252"))
    with pytest.raises(ValueError, match="--encoding"):
        read_prices(path)
    assert read_prices(path, ReadOptions(encoding="cp1252")).market.symbols == ("Société",)


LEVELS = 100 * np.cumprod([1, *(1 + np.array(RETURNS))])
ONE_SERIES = {
    "row numbers": returns(",0", "{2},{1}"),
    "R vector": returns('"","x"', '"{2}",{1}'),
    "R table": returns('"x"', '"{2}" {1}'),
    "numpy header": returns("# strategy", "{1:.6e}"),
    "pandas, no index": rows("0", "{:.18f}", RETURNS),
    "R time series": returns("time,x", "1995.{2}5,{1}"),
    "Fama-French text": returns("      Mkt", "{0:%Y}0{2}  {1}"),
    "numbered footnotes": returns("date,r", "{0:%F},{1}") + "1) Net of fees\n2024 is estimated\n",
    "figures in the margin": "r,,|0.0125,,|-0.02,,7%|0.005,,",
    "ln returns": returns("date,ln_ret", "{0:%F},{1}", np.log1p(RETURNS)),
    "steps": returns("step,strategy", "{2},{1}"),
    "one column, decimal commas": "Rendite|0,0125|-0,02|0,005",
    "no header, decimal commas": "0,0125|-0,02|0,005",
    "first value missing": "return|NaN|0.0125|-0.02|0.005",
    "percent in the header": returns("date,Return (%)", "{0:%F},{1}", [1.25, -2, 0.5]),
    "percent below the header": returns("date,r\n,%", "{0:%F},{1}", [1.25, -2, 0.5]),
    "small, in percent": returns("date,return_pct", "{0:%F},{1}", np.multiply(RETURNS, 100)),
    "JSON": json.dumps([{"date": d, "return": r} for d, r in zip(DAYS, RETURNS, strict=True)]),
    "pct_change": returns("date,pct_change", "{0:%F},{1}"),
    "accounting": returns("date,r", "{0:%F},{1}", ["1.25%", "(2.00%)", "0.50%"]),
    "basis points": returns("date,ret_bps", "{0:%F},{1}", [125, -200, 50]),
    "total return index": rows("Total Return", "{}", LEVELS / 100),
    "log returns": returns("date,log_return", "{0:%F},{1}", np.log1p(RETURNS)),
    "cumulative": returns("date,cum_return", "{0:%F},{1}", LEVELS[1:] / 100 - 1),
    "backtest": returns("date,position,return,equity,drawdown,note", "{0:%F},1,{1},10{2},-0.1,ok"),
    "long": returns("date,strategy,return", "{0:%F},alpha,{1}"),
    "undated levels": rows("equity", "{}", LEVELS),
    "candles": rows("date,open,close,volume", "2024-01-1{},100,{},5", range(4), LEVELS),
    "unlabelled total": returns("date,r", "{0:%F},{1}") + ",-0.0025\n",
    "second table": returns(",r", "{0:%Y}0{2},{1}") + "\nAnnual Factors\n,r\n2024,0.3\n",
    "factsheet": "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,YTD|"
    "2024,0.5%,,,,,,,,,,,,0.5%|2023,,,,,,,,,,,1.25%,-2%,-0.8%",
    "padded factsheet": "Dec,Nov,Oct,Sep,Aug,Jul,Jun,May,Apr,Mar,Feb,Jan,Year|"
    "-0.02,0.0125,0,0,0,0,0,0,0,0,0,0,2023.0|0,0,0,0,0,0,0,0,0,0,0,0.005,2024.0",
    "dates across": f"fund,{','.join(DAYS)}\nA,{','.join(map(str, RETURNS))}\n",
}


@pytest.mark.parametrize("shape", ONE_SERIES)
def test_shapes_of_one_series(save, shape):
    (found,) = read_returns(save(ONE_SERIES[shape])).columns.values()
    assert found == pytest.approx(RETURNS)


@pytest.mark.parametrize(
    "content",
    [
        "date,a,b|2024-01-12,0.01,|2024-01-15,-0.02,0.03|2024-01-16,,-0.04",
        "date,agent,ret|2024-01-15,b,0.03|2024-01-12,a,0.01|2024-01-16,b,-0.04|2024-01-15,a,-0.02",
    ],
)
def test_each_series_keeps_its_own_dates(save, content):
    read = read_returns(save(content))
    assert {name: iso(times) for name, times in read.times.items()} == {
        "a": DAYS[:2],
        "b": DAYS[1:],
    }
    assert read.columns["b"].tolist() == [0.03, -0.04]


@pytest.mark.parametrize("header", ["0,1", "10,20", "# a b", "a,b", "date,0.1,0.2"])
def test_headers_that_look_like_data(save, header):
    template = {"# a b": "{1} {1}", "date,0.1,0.2": "{0:%F},{1},{1}"}.get(header, "{1},{1}")
    found = read_returns(save(returns(header, template))).columns
    assert [series.tolist() for series in found.values()] == [RETURNS] * 2


@pytest.mark.parametrize("name", ["1.5x", "60/40", "v1.25", "2x", "600519.SS", "7203.T"])
def test_a_name_with_digits_is_not_a_misspelt_number(save, name):
    assert read_returns(save(rows(name, "{}", RETURNS))).columns[name].tolist() == RETURNS


def test_a_ticker_from_tokyo_is_not_a_number_of_trillions(save):
    content = "date,symbol,close|2024-01-12,7203.T,10|2024-01-12,6758.T,20"
    assert read_prices(save(content)).market.symbols == ("6758.T", "7203.T")


def test_size_does_not_decide_between_prices_and_returns(save):
    prices = read_returns(save("0.80|0.84|0.63"))
    assert (prices.from_levels, prices.columns["file"]) == (True, pytest.approx([0.05, -0.25]))
    large = read_returns(save("0.02|1.50|-0.10"))
    assert np.prod(1 + large.columns["file"]) - 1 == pytest.approx(1.295)
    told = read_returns(save("0.80|0.84|0.63"), ReadOptions(kind="returns", unit="percent"))
    assert told.columns["file"] == pytest.approx([0.008, 0.0084, 0.0063])


def test_a_split_is_adjusted_once_or_pointed_out_and_never_repaired(save):
    raw = read_prices(save("date,A|2024-01-12,200|2024-01-15,202|2024-01-16,101"))
    assert raw.market.close[-1] == 101
    assert "A goes from 202 to 101 on 2024-01-16" in str(raw.splits[0])
    path = save(
        "date,open,close,adj close,dividends|"
        "2024-01-12,198,200,100,0|2024-01-15,200,202,101,1|2024-01-16,102,101,101,0"
    )
    adjusted = read_prices(path)
    assert adjusted.market.open.ravel().tolist() == [99, 100, 102]
    assert adjusted.market.dividend is None
    assert not adjusted.splits
    assert read_returns(path).columns["file"] == pytest.approx([0.01, 0])


def test_dividends_beside_unadjusted_closes_are_kept(save):
    path = save("date,symbol,close,dividend|2024-01-12,NA,10,|2024-01-15,NA,9,1")
    market = read_prices(path).market
    assert (market.symbols, market.dividend[1, 0]) == (("NA",), 1)
    assert read_returns(path).columns["NA"].tolist() == [0]


def test_a_missing_price_is_neither_zero_nor_filled_in(save):
    path = save("date,A,B|2024-01-15,50,1|2024-01-16,,1|2024-01-17,55,1|2024-01-18,44,1")
    assert np.isnan(read_prices(path).market.close[1, 0])
    assert read_returns(path).columns["A"] == pytest.approx([0.1, -0.2])


@pytest.mark.parametrize(
    "names", ["AAPL,PRC,V", "C,LOW,O,OPEN,T,V", "Gold Price,SPY", "Growth,Value"]
)
def test_tickers_that_are_spelt_like_fields(save, names):
    path = save(closes(f"date,{names}", "{0:%F}" + ",{1}" * len(names.split(","))))
    assert ",".join(read_prices(path).market.symbols) == names


@pytest.mark.parametrize(
    ("header", "symbols", "rest", "total"),
    [
        ("symbol,date,close", "SUM AA TOTAL", "2024-01-12,5", "Total,2024-01-12,15"),
        ("firm,date,close", "AA SUM", "2024-01-12,5", "TOTAL,,10"),
        ("symbol,date,close", "aa sum", "2024-01-12,5", "TOTAL,2024-01-12,10"),
        ("ticker,friday_date,signal", "AA TOTAL", "20240112,0.5", "TOTAL,,1"),
        ("asset,weight", "AA SUM", "0.5", "TOTAL,1"),
        ("sedol,signal", "2046251 2588173 2000019 B7TL820", "0.5", ""),
        ("ticker,signal", "AAPL 7203 6758 9984", "0.5", "Total,2"),
    ],
)
def test_a_symbol_is_neither_a_total_nor_a_header(save, header, symbols, rest, total):
    table = read_table(save("|".join([header, *(f"{s},{rest}" for s in symbols.split()), total])))
    assert (",".join(table.names), table.text(table.names[0])) == (header, symbols.split())


@pytest.mark.parametrize(
    "text",
    [
        "ID,Rank1,Rank2|A,,0.5|B,0.1,0.2|C,0.1,0.2",
        "Picks||symbol,signal,size|A,NA,3|B,1,2|C,2,3",
        "ticker,date,signal|A,,0.5|B,2024-01-12,0.2|C,2024-01-12,0.2",
        "late,early|,0.5|0.1,0.2|0.3,0.1",
    ],
)
def test_a_first_row_with_a_gap_is_not_the_header(save, text):
    table = read_table(save(text))
    assert (",".join(table.names), len(table.lines)) == (text.split("|")[-4], 3)


def test_plain_tables(save):
    table = read_table(save("Asset classes||Symbol;Asset Class|007;cash|SPY;equities"))
    assert table.text("symbol") == ["007", "SPY"]
    assert table.text("asset_class") == ["cash", "equities"]
    assert table.find("weight") is None
    runs = read_table(save("Runs|agent,run,return|mean,1,0.01|max,2,-0.02|Total,,-0.01"))
    assert (runs.text("agent"), runs.numbers("Return").tolist()) == (["mean", "max"], [0.01, -0.02])
    with pytest.raises(ValueError, match="no column 'date': its columns are agent, run, return"):
        runs.times("date")


NOISE = np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize(
    ("read", "content", "words"),
    [
        (read_prices, "date,A|2024-01-12,1|2024-02-30,2", "line 3, column 'date': '2024-02-30'"),
        (read_prices, "date,A|soon,1.5|2024-01-12,1|2024-01-15,2", "line 2.*'soon'"),
        (read_prices, "date,A|2024-01-12,oops|2024-01-15,1|2024-01-16,2", "line 2.*'oops'"),
        (read_prices, "date,A|2024-01-12,1|,2|2024-01-16,2", "line 3.*empty cell"),
        (read_prices, "date,A|13/01/2024,1|01/14/2024,2", "line 3.*--date-order"),
        (read_prices, "date,A|2024-01-12,1|2024-01-15,inf", "line 3.*not a number"),
        (read_prices, "date,A|2024-01-12,1|2024-01-15,1,020.5", "line 3 has more cells"),
        (read_prices, "date;A|2024-01-12;1.010|2024-01-15;1.020", "--decimal"),
        (read_prices, "date;A|2024-01-12;1.5|2024-01-15;1,5|2024-01-16;1.6", "line 3.*decimal"),
        (read_prices, 'date,A,note|2024-01-12,1,"x|2024-01-15,2,y', "quote on line 2"),
        (read_prices, "date,open,close,volume|2024-01-12,9,10.5,7|2024-01-15,9,1", "line 3.*cut"),
        (read_returns, rows("x", "{:.4f}", np.cumsum(NOISE + 0.5)), "running total"),
        (read_prices, "date,A,A|2024-01-12,1,2", "two columns named 'A'"),
        (read_prices, "date,open,high,low|2024-01-12,1,2,1", "no column of closing prices"),
        (read_prices, "date,symbol,close|2024-01-12,A,1|2024-01-15,,2", "line 3.*empty cell"),
        (read_prices, "time,close|1.73042E+12,1|1.73042E+12,2", "rounded"),
        (read_prices, "A,B|1.5,2.5", "no column of dates"),
        (read_prices, "date,A", "no data rows"),
        (read_prices, "symbol,class|A,equity|B,bond", "no column of dates among symbol, class"),
        (read_prices, "date,A|2024-01-12,0.01|2024-01-15,-0.02", "prices and not returns"),
        (read_prices, "date,A,date,B|2024-01-12,1,2024-01-15,2", "line 2.*one column of dates"),
        (
            read_prices,
            "date;A|2024-01-12;1\xa0010,5 €".replace("|", "\n").encode("cp1252"),
            "--enc",
        ),
        (read_prices, "<!DOCTYPE html><p>Too many requests", "not a table"),
        (read_prices, gzip.compress(b"date,A\n" * 99)[:-9], "damaged"),
        (read_prices, b"PAR1 cut short", "damaged"),
        (read_prices, "," * 30_000, "limit"),
        (read_returns, "date,r|2024-01-12,0,01|2024-01-15,-0,02", "line 2 has more cells"),
        (read_returns, "r|0.01|-0.02|#REF!", "line 4.*#REF!"),
        (read_returns, "#DIV/0!|0.01|-0.02", "line 1.*#DIV/0!"),
        (read_returns, "0.0l2|0.01|-0.02", "line 1.*0.0l2"),
        (read_returns, "return|0.01 (est)|0.01|-0.02", "line 2.*est"),
        (read_returns, "return|1.2% *|0.1%|-0.2%", "line 2.*1.2%"),
        (read_returns, "-O.012|0.01|-0.02", "line 1.*O.012"),
        (read_returns, "0..012|0.01|-0.02", "line 1.*0..012"),
        (read_returns, "0.03,0.012x|0.01,0.02|-0.02,0.01", "line 1.*0.012x"),
        (read_returns, "2024-O1-11,0.03|2024-01-12,0.01|2024-01-15,-0.02", "line 1.*2024-O1-11"),
        (read_returns, "0|0.01|-0.02", "may be a return.*--column 0"),
        (read_returns, rows("return_pct", "{:.4f}", NOISE / 100), "--unit"),
        (read_prices, "date,A|2024-11-03 01:30 US/Eastern,1", "line 2.*clocks change"),
        (
            read_prices,
            "date,A|2024-11-03 09:30 US/Nowhere,1",
            "line 2.*unknown time of day or zone",
        ),
        (read_prices, "date,A|2024-01-12,1|2024-01-15,1e308", "line 3.*beyond 1e"),
        (read_prices, "date,A|2024-01-12,1|2024-01-15,1e305T", "line 3.*beyond 1e"),
        (read_prices, "date,A|2024-01-12,1e-308|2024-01-15,9", "line 2.*below 1e"),
        (read_returns, "nav|9|1e-308|9.5", "line 3.*below 1e"),
        (read_returns, "log_return|-0.01|800", "line 3.*too large"),
        (read_returns, 'date,r|"20,240,112",0.01|"20,240,115",-0.02', "line 2.*not a date"),
        (read_prices, "date;close;x|2024-01-12;22,451;0.25|2024-01-15;21,788;0.5", "--decimal"),
        (read_prices, "[[null,1.5],[1705017600,1.25],[1705276800,1.75]]", "line 1"),
        (read_prices, "[[1,2],[3]]", "rows differ"),
        (read_prices, "[[1,2],[3", "not valid JSON"),
        (read_prices, b"ARROW1 cut short", "damaged"),
        (read_returns, "r|1%|-2%|0.5", "line 4.*--unit"),
        (read_returns, rows("r", "{:.2f}", NOISE / 4), "--unit"),
        (read_returns, rows("r", "{:.4f}", [*NOISE / 100, -1.5]), "--unit"),
        (read_returns, rows("r %", "{:.4f}", NOISE / 100), "--unit"),
        (read_returns, rows("x", "{:.4f}", 1 + NOISE / 100), "gross returns"),
        (read_returns, rows("x", "{:.5f}", 0.004 + NOISE / 1e4), "--kind"),
        (read_returns, rows("close", "{:.2f}", [*[0] * 20, *100 + NOISE]), "line 2.*zero or less"),
        (read_returns, rows("PnL", "{:.2f}", NOISE * 50), "money"),
        (read_returns, rows("nav", "{:.2f}", [*100 + NOISE, 0, 100]), "line 62.*zero or less"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_wrong_or_ambiguous_is_refused(save, read, content, words):
    with pytest.raises(ValueError, match=words):
        read(save(content))


def test_options_settle_what_is_ambiguous(save):
    path = save("date;A;B|03/01/2024;1.010;2|03/02/2024;1.020;2")
    found = arena_json(
        "data", "inspect", path, "--date-order", "dmy", "--decimal", "comma", "--column", "a"
    )
    assert (found["last"], found["last_close"]) == ("2024-02-03", {"A": 1020})


def edited_workbook(part, old, new):
    with (
        zipfile.ZipFile(INPUTS / "returns/workbook.xlsx") as book,
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy,
    ):
        parts = {name: book.read(name) for name in book.namelist()}
        parts[part] = re.sub(old, new(parts), parts[part], count=1, flags=re.S)
        for name, content in parts.items():
            copy.writestr(name, content)
    return buffer.getvalue()


def test_a_formula_error_in_a_workbook_is_not_an_empty_cell(save):
    error = b'<c r="B9" t="e"><v>#DIV/0!</v></c>'
    path = save(edited_workbook("xl/worksheets/sheet1.xml", b'<c r="B9".*?</c>', lambda _: error))
    with pytest.raises(ValueError, match=r"line 9.*#DIV/0!"):
        read_returns(path)


def test_two_sheets_of_data_need_a_choice(save):
    first, second = (f"xl/worksheets/sheet{number}.xml" for number in (1, 2))
    path = save(edited_workbook(second, b".*", lambda parts: parts[first]))
    with pytest.raises(ValueError, match=r"Returns, Notes.*--sheet"):
        read_returns(path)
    assert len(read_returns(path, ReadOptions(sheet="notes")).columns["Return"]) == 120


def test_arrows_threads_are_never_lent_pythons_memory(save, monkeypatch):
    """One that let go of it while Python was exiting would abort the process."""
    path, read_csv, owned = save(returns("r", "{1}")), pyarrow.csv.read_csv, []

    def watched(source, *options):
        owned.append(pyarrow.total_allocated_bytes() - before >= source.size > 0)
        return read_csv(source, *options)

    monkeypatch.setattr(pyarrow.csv, "read_csv", watched)
    gc.collect()
    before = pyarrow.total_allocated_bytes()
    assert read_returns(path).columns["r"].tolist() == RETURNS
    assert owned == [True]
