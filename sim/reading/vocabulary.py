"""What the headers that tools and people write mean."""

import re

_SPELLINGS = {
    "time": "date datetime timestamp opentime time dates observationdate tradedate tradingday "
    "datum fecha data gmttime localtime timeopen unix ts dt t day week month quarter year period "
    "asof asofdate yyyymm yyyymmdd caldt dtyyyymmdd zeit uhrzeit heure hora monat mois jour "
    "closetime 日期 日付 дата",
    "symbol": "symbol ticker sym tic asset instrument security pair code stock coin tscode "
    "symbole simbolo isin permno uniqueid name",
    "close": "close closelast closing closeprice closingprice pxlast last lastprice settle "
    "settlement c schluss schlusskurs zuletzt dernier clture cloture cierre ltimo ultimo "
    "chiusura fechamento slot slotkoers zamkniecie 收盘 收盘价 終値",
    "price": "price prices kurs preis cours prix precio prezzo preo koers nav value цена",
    "adjusted": "adjclose adjustedclose adjusted closeadj adjcloseprice adjustedcloseprice "
    "adjprice adjustedprice adjschluss closeadjusted 調整後終値",
    "open": "open openprice opening pxopen o erffnung erffn eroeffnung erster ouverture ouv "
    "apertura abertura otwarcie 开盘 开盘价 始値",
    "high": "high highprice pxhigh h hoch plushaut mximo mxima massimo najwyzszy 最高 最高价 高値",
    "low": "low lowprice pxlow l tief plusbas mnimo mnima minimo najnizszy 最低 最低价 安値",
    "volume": "adjvolume volume vol pxvolume v volumen wolumen 成交量 出来高",
    "dividend": "dividend dividends div divcash dividendamount exdividend dividende",
    "delisting_return": "delistingreturn delistreturn dlret",
    "splits": "stocksplits",
}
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


def says(name: str, words: str) -> bool:
    """Tell whether a header has one of `words`, a regular expression, as a whole word."""
    spellings = (name, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))  # PnL, and DailyReturn
    pattern = rf"(?i)(?<![^\W\d_])({words})(?![^\W\d_])"
    return any(re.search(pattern, spelling) for spelling in spellings)


def _word(name: str) -> str:
    return _NOISE.sub("", name.casefold())
