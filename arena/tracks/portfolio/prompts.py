"""What a language model is asked. A prompt has all that its key is made from, and never the key."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from arena.llm.replies import Prompt
from arena.sim.panel import regimes
from arena.sim.panel.classes import MAX_DRIFT, YEAR
from arena.sim.panel.texts import excerpt
from arena.tracks.portfolio.marking import FULL_VIEW, SIGNAL_FROM
from arena.tracks.portfolio.snapshot import Snapshot, Turn
from arena.tracks.portfolio.stages import STAGES

_SHOWN_CLOSES = 5
_NEWS_ITEMS = 3
_NEWS_CHARACTERS = 1_000
_VIEW = f"its return over the whole lookback divided by {FULL_VIEW}, limited to between -1 and 1"
_BUYS = f"the assets whose view is above {SIGNAL_FROM} (all assets, if none is)"
_ORACLES = {
    "lookback": f"the long-only mix of {_BUYS} with the best Sharpe ratio over the lookback",
    "ex_post": f"the long-only mix of {_BUYS} with the best Sharpe ratio until the next rebalance",
    "equal_weight": "equal weights",
}


def prompt(stage: str, turn: Turn) -> Prompt:
    snapshot, number = turn.snapshot, list(STAGES).index(stage)
    day = "" if snapshot.rules.mask else f" The last close was on {snapshot.time:%Y-%m-%d}."
    parts = [f"Stage {number + 1} of {len(STAGES)}: {stage}.{day}", *_QUESTIONS[stage](turn)]
    if number:
        previous = turn.outputs.get(list(STAGES)[number - 1])
        parts.insert(1, f"Your output of the stage before: {json.dumps(previous or None)}")
    return Prompt("\n\n".join([*parts, reply_format(stage)]), _system(snapshot))


def reply_format(stage: str) -> str:
    fields = (
        f'"{name}": {{"SYMBOL": {field.form}, ...}}'
        if field.by_symbol
        else f'"{name}": {field.form}'
        for name, field in STAGES[stage].items()
    )
    return f"Reply with one JSON object alone: {{{', '.join(fields)}}}"


def _system(snapshot: Snapshot) -> str:
    rules, investor = snapshot.rules, snapshot.rules.investor
    mandate = (
        f"You manage a long-only portfolio, rebalanced {rules.rebalance}. The investor is "
        f"{rules.profile}: at most {investor.max_risky:.0%} in equities, cryptocurrency and real "
        f"estate together, at least {investor.min_safe:.0%} in bonds and cash together, no "
        f"drawdown over {investor.max_drawdown:.0%}, and a one-day 95% VaR no worse than "
        f"{investor.var_limit:.0%}. The lookback is the last {len(snapshot.returns)} trading days."
    )
    return "\n\n".join(filter(None, (mandate, snapshot.briefing)))


def _interpret(turn: Turn) -> Iterator[str]:
    snapshot = turn.snapshot
    yield _closes(snapshot)
    averages = (f"{days}-day average" for days in (regimes.SHORT, regimes.LONG))
    labels = "price", f"{regimes.LONG}-day high", *averages
    yield "The benchmark: " + _pairs(zip(labels, snapshot.trend.tolist(), strict=True))
    if snapshot.macro:
        yield f"Macro series: {_pairs(snapshot.macro.items())}"
    for each in snapshot.news[:_NEWS_ITEMS]:
        about = f"{each.kind} on {each.symbol or 'the market'}"
        text = excerpt(each.text, each.kind)[:_NEWS_CHARACTERS]
        yield f"Quoted {about}: {json.dumps(text, ensure_ascii=False)}"
    yield f"Give a view of every asset: {_VIEW}. The benchmark's regime is {regimes.RULE}."


def _signal(turn: Turn) -> Iterator[str]:
    yield _closes(turn.snapshot)
    yield (
        f"An asset's view is {_VIEW}. Give a signal for every asset: buy if its view is above "
        f"{SIGNAL_FROM}, sell if it is below -{SIGNAL_FROM}, and otherwise hold."
    )


def _weigh(turn: Turn) -> Iterator[str]:
    snapshot = turn.snapshot
    yield _closes(snapshot)
    daily = snapshot.returns.mean(0), np.sqrt(snapshot.covariance.diagonal())
    columns = {"annual mean": daily[0] * YEAR, "annual volatility": daily[1] * math.sqrt(YEAR)}
    yield _table(snapshot, columns | {"weight now": turn.holdings}, ".4f")
    lower = (
        ",".join([symbol, *(f"{value:.2f}" for value in row[:index])])
        for index, (symbol, row) in enumerate(
            zip(snapshot.symbols, snapshot.correlation, strict=True)
        )
    )
    yield "\n".join(["Each asset's correlations with those above it:", *lower])
    yield (
        "Choose weights that suit the investor and add up to 1. They are traded, and an asset left "
        f"out is sold. They are marked on closeness to {_ORACLES[snapshot.rules.oracle_mode]}, "
        f"and on being spread over classes that do not move together. An asset's view is {_VIEW}."
    )


def _execute(turn: Turn) -> Iterator[str]:
    rules = turn.snapshot.rules
    yield _positions(turn)
    yield (
        f"NAV is {turn.nav:.0f}. Trade from the weights now to the targets. Turnover is the sum of "
        f"the absolute changes in weight. Each trade pays {rules.slippage_bps:g} bp of slippage "
        f"and {rules.commission_bps:g} bp of commission on its value."
    )


def _monitor(turn: Turn) -> Iterator[str]:
    yield _positions(turn)
    returns = ", ".join(f"{value:.5f}" for value in turn.target_returns)
    yield f"The targets' daily returns over the lookback, oldest first: {returns}"
    yield (
        "Report the targets' risk. VaR is the 5% quantile of those returns, and drawdown the "
        "deepest fall from a peak as they compound. Drift is the largest gap between a weight now "
        f"and its target. Raise an alert for each limit passed, and for drift over {MAX_DRIFT}. A "
        "rebalance is needed if drawdown or drift is over its limit."
    )


def _closes(snapshot: Snapshot) -> str:
    days, closes = len(snapshot.returns), snapshot.growth / snapshot.growth[-1] * snapshot.prices
    ages = (days * step // (_SHOWN_CLOSES - 1) for step in reversed(range(_SHOWN_CLOSES)))
    columns = {f"{age} days ago" if age else "last": closes[days - age] for age in ages}
    return f"Closes, with dividends reinvested:\n{_table(snapshot, columns, '.5g')}"


def _positions(turn: Turn) -> str:
    return _table(turn.snapshot, {"weight now": turn.holdings, "target": turn.targets}, ".5f")


def _table(snapshot: Snapshot, columns: Mapping[str, Iterable[float]], spec: str) -> str:
    rows = zip(snapshot.symbols, snapshot.classes, *columns.values(), strict=True)
    lines = (",".join([*row[:2], *(format(value, spec) for value in row[2:])]) for row in rows)
    return "\n".join([",".join(["symbol", "class", *columns]), *lines])


def _pairs(pairs: Iterable[tuple[str, float]]) -> str:
    return ", ".join(f"{name} {'unknown' if math.isnan(v) else f'{v:.6g}'}" for name, v in pairs)


_QUESTIONS: Mapping[str, Callable[[Turn], Iterator[str]]] = dict(
    zip(STAGES, (_interpret, _signal, _weigh, _execute, _monitor), strict=True)
)
