"""Dimension t4: apply trading rules to a table of indicators, under constraints.

Most bars give HOLD, so questions are picked from a large pool, three at a time, such that every
label is right equally often.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from arena.core.models import Json
from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions import indicators
from arena.tracks.exam.questions.candles import Candles, Sampler, as_csv, worded_twice
from arena.tracks.exam.questions.source import Source
from arena.tracks.exam.signals import CONTEXT

LENGTH, SHOWN, SIGNALLED = 50, 10, 5
_POOL, _POOL_PER_SEGMENT = 1000, 50

_FLAT = (
    "Give a signal for each of the last 5 rows, from that row's values alone.\n"
    "Rule A: rsi > 65 and dif < dea.\n"
    "Rule B: close > upper and close > ema20.\n"
    "Rule C: rsi < 35 and dif > dea.\n"
    "Rule D: close < lower and close < ema20.\n"
    "If rule A or B holds, the signal is SELL. Otherwise, if rule C or D holds, it is BUY. "
    "Otherwise it is HOLD.",
    "Signal each of the last 5 rows: SELL if (rsi > 65 and dif < dea) or close is above both "
    "upper and ema20; else BUY if (rsi < 35 and dif > dea) or close is below both lower and "
    "ema20; else HOLD.",
)
_NESTED = (
    "Give one signal, for the last row, in three steps. Values are the last row's unless stated.\n"
    "1. The trend is bullish if ema20 is above the first row's ema20 and close > ema20. It is "
    "bearish if ema20 is below the first row's ema20 and close < ema20. Otherwise it is sideways.\n"
    "2. If bullish: BUY when rsi < 40 and histogram > 0, SELL when rsi > 80. If bearish: SELL when "
    "rsi > 60 and histogram < 0, BUY when rsi < 20. If sideways: BUY when close < lower, SELL when "
    "close > upper. In every other case, HOLD.\n"
    "3. Let width = (upper - lower) / close. Volatility is high if width > {high}, otherwise "
    "medium if width > {medium}, otherwise low.",
    "Signal the last row. Bullish (ema20 above the first row's, close > ema20): BUY if rsi < 40 "
    "and histogram > 0, SELL if rsi > 80. Bearish (the mirror): SELL if rsi > 60 and "
    "histogram < 0, BUY if rsi < 20. Else sideways: BUY below lower, SELL above upper. Otherwise "
    "HOLD. Volatility by (upper - lower) / close: high over {high}, medium over {medium}, "
    "else low.",
)
_SIGNAL = (
    '{"timestamp": "<as in the table>", "type": "BUY" or "SELL" or "HOLD", '
    '"confidence": <number>, "triggered_rules": ["<rule>"]}'
)


class _Row(NamedTuple):
    close: float
    rsi: float
    dif: float
    dea: float
    histogram: float
    ema20: float
    upper: float
    lower: float

    @property
    def width(self) -> float:
        return (self.upper - self.lower) / self.close


@dataclass(frozen=True, eq=False)
class _Table:
    candles: Candles
    rows: Sequence[_Row]


Labels = tuple[str, ...]


def rule_cases(source: Source) -> Iterator[Case]:
    stretches = Sampler(source).stretches(LENGTH)
    pool = _tables(list(islice(stretches, _POOL + _POOL_PER_SEGMENT * source.segments)))
    widths = sorted(table.rows[-1].width for table in pool)
    medium, high = (float(f"{widths[len(pool) * third // 3]:.3g}") for third in (1, 2))
    wanted = -(-source.segments // 3) * 3

    for number, (table, labels) in enumerate(islice(_balanced(pool, _flat_signals), wanted), 1):
        yield from _flat_cases(number, table, labels)
    nested = _balanced(pool[::-1], lambda table: _nested_labels(table, medium, high))
    wordings = [text.format(medium=medium, high=high) for text in _NESTED]
    for number, (table, labels) in enumerate(islice(nested, wanted), 1):
        yield from _nested_cases(number, table, labels, wordings)


def _tables(stretches: Sequence[Candles]) -> list[_Table]:
    close = np.column_stack([candles.close for candles in stretches])
    dif, dea = indicators.macd(close)
    lines = (close, indicators.rsi(close), dif, dea, dif - dea, indicators.ema(close, 20))
    values = np.stack([*lines, *indicators.bollinger(close)], axis=-1)[-SHOWN:]
    scales = np.array([[10**places for places in _decimals(c)] for c in stretches], dtype=float)
    shown = (np.rint(values * scales) / scales + 0.0).swapaxes(0, 1).tolist()
    return [
        _Table(c, list(map(_Row._make, rows))) for c, rows in zip(stretches, shown, strict=True)
    ]


def _decimals(candles: Candles) -> list[int]:
    return [2 if column == "rsi" else candles.decimals for column in _Row._fields]


def _flat_signals(table: _Table) -> Labels:
    return tuple(map(_flat_signal, table.rows[-SIGNALLED:]))


def _flat_signal(row: _Row) -> str:
    if (row.rsi > 65 and row.dif < row.dea) or row.close > max(row.upper, row.ema20):
        return "SELL"
    if (row.rsi < 35 and row.dif > row.dea) or row.close < min(row.lower, row.ema20):
        return "BUY"
    return "HOLD"


def _nested_labels(table: _Table, medium: float, high: float) -> Labels:
    """Return the signal, the trend and the volatility."""
    first, row = table.rows[0], table.rows[-1]
    if first.ema20 < row.ema20 < row.close:
        trend, buy, sell = "bullish", row.rsi < 40 and row.histogram > 0, row.rsi > 80
    elif first.ema20 > row.ema20 > row.close:
        trend, buy, sell = "bearish", row.rsi < 20, row.rsi > 60 and row.histogram < 0
    else:
        trend, buy, sell = "sideways", row.close < row.lower, row.close > row.upper
    volatility = "high" if row.width > high else "medium" if row.width > medium else "low"
    return "BUY" if buy else "SELL" if sell else "HOLD", trend, volatility


def _balanced(
    pool: Sequence[_Table], label: Callable[[_Table], Labels]
) -> Iterator[tuple[_Table, Labels]]:
    """Yield tables in threes, each time those that leave the labels' counts most even."""
    left = {table: label(table) for table in pool}
    kinds = {table: tuple(sorted(labels)) for table, labels in left.items()}
    seen: Counter[str] = Counter()

    def unevenness(three: Sequence[_Table]) -> int:
        counts = Counter(kinds[three[0]] + kinds[three[1]] + kinds[three[2]])
        return sum(n * (n + 2 * seen[name]) for name, n in counts.items())

    while True:
        one_of_each = {kinds[table]: table for table in left}.values()
        options = dict.fromkeys([*one_of_each, *islice(left, 3)])
        for table in min(combinations(options, 3), key=unevenness):
            seen.update(left[table])
            yield table, left.pop(table)


def _flat_cases(number: int, table: _Table, signals: Labels) -> Iterator[Case]:
    constraints: list[Json] = [
        {"kind": "max_signals", "value": SIGNALLED, "rule": "Signal only the last 5 rows."},
        {"kind": "sell_priority", "rule": "Where both apply, SELL takes priority over BUY."},
        {"kind": "confidence", "rule": "Every signal has a confidence from 0 to 1."},
    ]
    return _cases("flat", number, table, _FLAT, constraints, signals, {})


def _nested_cases(
    number: int, table: _Table, labels: Labels, wordings: Sequence[str]
) -> Iterator[Case]:
    constraints: list[Json] = [
        {"kind": "no_volume", "rule": "Do not use volume, or mention it in a signal."},
        *({"kind": k, "rule": f"The {k} is one of {', '.join(v)}."} for k, v in CONTEXT.items()),
        {"kind": "max_signals", "value": 1, "rule": "Give exactly one signal."},
    ]
    context = dict(zip(CONTEXT, labels[1:], strict=True))
    return _cases("nested", number, table, wordings, constraints, labels[:1], context)


def _cases(
    task: str,
    number: int,
    table: _Table,
    wordings: Sequence[str],
    constraints: list[Json],
    signals: Labels,
    context: dict[str, str],
) -> Iterator[Case]:
    timeframe, stamps = table.candles.timeframe, table.candles.stamps
    stated = {"kind": "timeframe", "value": timeframe, "rule": f'The timeframe is "{timeframe}".'}
    constraints = [{"id": f"C{n}", **each} for n, each in enumerate([stated, *constraints], 1)]
    listed = "\n".join(f"{each['id']}. {each['rule']}" for each in constraints)
    extra = ', "market_context": {"trend": "<trend>", "volatility": "<volatility>"}'
    shape = f'{{"timeframe": "<timeframe>", "signals": [{_SIGNAL}]{extra if context else ""}}}'
    rest = f"Constraints:\n{listed}\n\n{_as_csv(table)}\n\nReply with JSON alone: {shape}"
    pairs = zip(stamps[-len(signals) :], signals, strict=True)
    key = [{"timestamp": stamp, "type": signal, "confidence": 1} for stamp, signal in pairs]
    expected = {"timeframe": timeframe, "signals": key}
    fields = {"timeframe": {"enum": [timeframe]}, "signals": {"type": "list"}}
    return worded_twice(
        "t4",
        task,
        number,
        table.candles,
        (f"{wording}\n\n{rest}" for wording in wordings),
        expected=expected | ({"market_context": context} if context else {}),
        scoring_method="rule_signal",
        scoring_params={"constraints": constraints, "constraints_multiply": True},
        json_spec={"fields": fields | ({"market_context": {"type": "dict"}} if context else {})},
    )


def _as_csv(table: _Table) -> str:
    places = _decimals(table.candles)
    return as_csv(
        [
            {"timestamp": stamp}
            | {name: f"{x:.{p}f}" for name, x, p in zip(row._fields, row, places, strict=True)}
            for stamp, row in zip(table.candles.stamps[-SHOWN:], table.rows, strict=True)
        ]
    )
