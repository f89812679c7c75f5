"""Dimension t1: work out an indicator from closing prices."""

from collections.abc import Iterator

from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions import indicators
from arena.tracks.exam.questions.candles import Candles, Sampler, as_csv, worded_twice
from arena.tracks.exam.questions.source import Source

SMA = ("SMA(10) is the arithmetic mean of the last 10 closes.", "")
RSI = (
    "A change is a close minus the close before it. Its gain is the change if positive, else 0; "
    "its loss is minus the change if negative, else 0. The average gain and the average loss "
    "start as the means over the first 14 changes. Each later change updates both as "
    "(13 * previous + new) / 14. RSI = 100 - 100 / (1 + average gain / average loss). "
    "With no losses it is 100, or 50 if there are no gains either.",
    "Use Wilder's smoothing, started from the simple means of the first 14 changes. "
    "A flat price gives 50.",
)
MACD = (
    "EMA(n) starts as the mean of its own first n inputs. Each later input updates it as "
    "previous + 2 / (n + 1) * (input - previous). DIF = EMA(12) - EMA(26) of the closes, from "
    "row 26 on. DEA = EMA(9) of DIF. MACD = 2 * (DIF - DEA).",
    "Start each EMA at the mean of its own first n inputs. The histogram is doubled: "
    "MACD = 2 * (DIF - DEA).",
)


def indicator_cases(source: Source) -> Iterator[Case]:
    sampler = Sampler(source)
    for ask, length in ((_sma, 30), (_rsi, 30), (_macd, 40)):
        stretches = sampler.stretches(length)
        for number in range(1, source.segments + 1):
            yield from ask(number, next(stretches))


def _sma(number: int, candles: Candles) -> Iterator[Case]:
    value = round(float(indicators.sma(candles.close, 10)[-1]), candles.decimals)
    reply = f"the number alone, to {candles.decimals} decimals"
    return worded_twice(
        "t1",
        "sma",
        number,
        candles,
        _prompts("SMA(10)", SMA, candles, reply),
        expected=value,
        scoring_method="numeric_tolerance",
        scoring_params={"tolerance": _tolerance(candles)},
        guesses={"last close": candles.show(candles.close[-1])},
    )


def _rsi(number: int, candles: Candles) -> Iterator[Case]:
    return worded_twice(
        "t1",
        "rsi",
        number,
        candles,
        _prompts("RSI(14)", RSI, candles, "the number alone, to 2 decimals"),
        expected=round(float(indicators.rsi(candles.close)[-1]), 2),
        scoring_method="numeric_tolerance",
        scoring_params={"tolerance": 1},
    )


def _macd(number: int, candles: Candles) -> Iterator[Case]:
    dif, dea = (float(line[-1]) for line in indicators.macd(candles.close))
    lines = {"DIF": dif, "DEA": dea, "MACD": 2 * (dif - dea)}
    reply = f"one line, DIF=<number>, DEA=<number>, MACD=<number>, to {candles.decimals} decimals"
    return worded_twice(
        "t1",
        "macd",
        number,
        candles,
        _prompts("MACD(12, 26, 9)", MACD, candles, reply),
        expected={name: round(value, candles.decimals) for name, value in lines.items()},
        scoring_method="macd_tolerance",
        scoring_params={"tolerance_abs": _tolerance(candles)},
    )


def _tolerance(candles: Candles) -> float:
    """Half a basis point of the price, and never less than the last digit shown."""
    return max(candles.tick, round(float(candles.close[-1]) / 20_000, candles.decimals))


def _prompts(name: str, wordings: tuple[str, str], candles: Candles, reply: str) -> Iterator[str]:
    table = as_csv(candles.rows(), ("row", "timestamp", "close"))
    for wording in wordings:
        task = f"Work out {name} on the last row of these closing prices. {wording}".strip()
        yield f"{task}\n\n{table}\n\nReply with {reply}."
