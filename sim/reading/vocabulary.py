"""What the headers that tools and people write mean."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

_SPELLINGS = {
    "time": "date datetime timestamp opentime time dates observationdate tradedate tradingday "
    "datum fecha data gmttime localtime timeopen unix ts dt t day week month quarter year period "
    "asof asofdate yyyymm yyyymmdd caldt dtyyyymmdd zeit uhrzeit heure hora monat mois jour "
    "closetime 日期 日付 дата",
    "symbol": "permno symbol ticker sym tic asset instrument security pair code stock coin tscode "
    "股票代码 代码 symbole simbolo isin uniqueid name",
    "close": "close closelast closing closeprice closingprice pxlast last lastprice settle "
    "settlement c schluss schlusskurs zuletzt dernier clture cloture cierre ltimo ultimo "
    "chiusura fechamento slot slotkoers zamkniecie 收盘 收盘价 終値",
    "price": "price prices prc kurs preis cours prix precio prezzo preo koers nav value цена",
    "adjusted": "adjclose adjustedclose adjusted closeadj adjcloseprice adjustedcloseprice "
    "adjprice adjustedprice adjschluss closeadjusted 調整後終値",
    "previous": "preclose prevclose previousclose priorclose 前收盘 前收盘价 昨收 昨收价",
    "open": "open openprice opening pxopen o erffnung erffn eroeffnung erster ouverture ouv "
    "apertura abertura otwarcie 开盘 开盘价 始値",
    "high": "high highprice pxhigh h hoch plushaut mximo mxima massimo najwyzszy 最高 最高价 高値",
    "low": "low lowprice pxlow l tief plusbas mnimo mnima minimo najnizszy 最低 最低价 安値",
    "volume": "adjvolume volume vol pxvolume v volumen wolumen 成交量 出来高",
    "dividend": "dividend dividends div divcash dividendamount exdividend dividende",
    "delisting_return": "delistingreturn delistreturn dlret",
    "splits": "stocksplits",
}
_TOPICS = {  # words within a header, as regular expressions
    "returns": r"returns?|rets?|\w*rendite|rendement|rendimento|retorno|rentabilidad",
    "change": r"change|chg",  # in money as often as in percent
    "money": r"pnl|p&l|p/l|(?<!take.)profit|gain.loss",
    "cumulative": r"cum|cumul\w*|cumret|kumul\w*|since|compounded"
    r"|(algorithm|benchmark|treasury).period.return",
    "to date": r"ytd|mtd|qtd|rolling|annuali[sz]ed",
    "own": r"strategy|strat|portfolio|port|algo|algorithm|account|net",
    "hurdle": r"benchmark|bench|^rf$|^rf.(rate|returns?)$|risk.?free",
    "equity": r"equity|nav|net.asset.value|net.liquidation|(portfolio|account|total).value",
    "balance": r"balance",
    "worth": r"^(value|total|account|portfolio)$",
    "levels": r"nav|prices?|prc|close|equity|value|balance|wealth|capital|level|index|curve|worth"
    r"|kurs|cours|\w*wert|valeur",
    "flows": r"deposits?|withdrawals?|contributions?|(in|out|cash)?flows?|transfers?",
    "weights": r"weights?|wts?|wgt|alloc|allocation|^w(?=[_.]\w)|(?<=\w_)w$",
    "signals": r"signals?|z.?score",
    "size": r"size|qty|quantity|volume|lots|contracts|shares|amount",
    "books": r"drawdowns?|run.?up|positions?|volume|turnover|trades|commissions?|count|contracts"
    r"|quantity|qty|notional|exposure|leverage|id|permno|market.?cap|^(holdings|cash)$",
    # These are also tickers, or parts of a fund's or a variant's name.
    "perhaps books": r"dividends?|shares|dd|fees?|costs?|run|seed|fold|trial|[se]?ma\d*|rsi\d*"
    r"|sharpe|sortino|vol|volatility|cash|open|high|low|^size$",
    "trade": r"trade|deal|ticket",
    "side": r"side|type|action|direction|buy/sell",
    "exit": r"exit(ed)?|exit(time|date)",
    "closing": r"(closed?|closing|sell).?(time|date|at|dt|timestamp|datetime)"
    r"|(date|time).(closed|sold)|^(closed|sold)$",
}
_FILLER = (  # what may stand beside a word without narrowing it
    r"daily|weekly|monthly|simple|log|total|period|trade|pct|percent|percentage|ratio|usd|eur|gbp"
    r"|in|no|number|id"
)


class Export(NamedTuple):
    """A tool whose headers mislead, known by the `marks` among them."""

    marks: tuple[str, ...]
    series: str  # the column that measures performance
    unit: Literal["fraction"] | None = None
    label: str | None = None  # the column that says whose row it is


_EXPORTS = (
    Export(("value", "fees", "flows"), "price"),  # bt, whose price allows for money paid in
    Export(("ExitTime",), "ReturnPct", "fraction"),  # backtesting.py
    Export(("Exit Timestamp",), "Return", "fraction", "Column"),  # vectorbt
    Export(("PERMNO",), "RET", "fraction"),  # CRSP
    Export(("pair",), "profit_ratio", "fraction"),  # Freqtrade
)
_ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}
_RANKS = {word: rank for rank, word in enumerate(_ROLES)}
# Accented letters are dropped, so that a header means the same in whichever code page it came.
_NOISE = re.compile(r"^\d+\. |[(\[].*[)\]]|[ _](usd|eur|gbp|utc)$|[\W_\x80-\u024f]")


def key(name: str) -> str:
    """Return a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold()) or name


def role(name: str) -> str | None:
    return _ROLES.get(_word(name))


def rank(name: str) -> int:
    """Order the headers of one role, the most telling first."""
    return _RANKS.get(_word(name), len(_RANKS))


def in_method_1(name: str) -> str:
    """Return a header that means what this one did to method 1, so that a copy has its digest."""
    if key(name) == "permno":  # it came after a ticker, and made no file CRSP's
        return "uniqueid"
    unknown = role(name) in ("previous", "delisting_return") or name in ("股票代码", "代码")
    return f"{name} unread" if unknown else name


def export_of(names: Iterable[str]) -> Export | None:
    keys = set(map(key, names))
    return next((e for e in _EXPORTS if keys >= set(map(key, (e.series, *e.marks)))), None)


def about(name: str, *topics: str) -> bool:
    """Tell whether a header has a word of any of the topics."""
    return any(says(name, _TOPICS[topic]) for topic in topics)


def only_about(name: str, *topics: str) -> bool:
    """Tell whether a header has such words and no others that matter, as "Daily Return (%)" has."""
    words = _whole("|".join([*(_TOPICS[topic] for topic in topics), _FILLER]))
    rests = (words.sub("", spelling) for spelling in _spellings(name))
    return about(name, *topics) and any(not re.search(r"[^\W_]", rest) for rest in rests)


def says(name: str, words: str) -> bool:
    """Tell whether a header has one of `words`, a regular expression, as a whole word."""
    return any(map(_whole(words).search, _spellings(name)))


def _spellings(name: str) -> set[str]:
    return {name, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)}  # PnL, and DailyReturn


@lru_cache
def _whole(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![^\W\d_])({words})(?![^\W\d_])")


@lru_cache(maxsize=1 << 15)
def _word(name: str) -> str:
    return _NOISE.sub("", name.casefold())
