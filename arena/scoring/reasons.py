"""Why a row is not certified, in words. They come from its signed figures and are not signed."""

import math
from collections.abc import Iterator

from arena.core.models import Json
from arena.entries.failures import EXPLANATIONS
from arena.scoring import deflation, gates
from arena.scoring.columns import DSR

_GIVE_DIVIDENDS = (
    "The data needs dividends or adjusted closes, or --adjusted (in rules, `adjusted = true`) if "
    "its closes allow for them."
)
_FAULTS = {
    **{str(failure): sentence for failure, sentence in EXPLANATIONS.items()},
    "no_results": "It has no returns to judge.",
    "empty_run": "One of its runs has no returns.",
    "runaway_equity": "Its equity grew past any figure that a market could pay.",
    "short_without_dividends": (
        "It held shorts on prices that may leave out dividends, which a short must pay. "
        + _GIVE_DIVIDENDS
    ),
    "dividends_unknown": (
        "The prices may leave out dividends, and the fall on an ex-dividend day is no forecast. "
        + _GIVE_DIVIDENDS
    ),
    "ruin": "It lost all its money: one bar's return was -100% or worse.",
    "non_finite_weight": "It asked for a weight that is not a finite number.",
    "denied_symbol": "It tried to hold a symbol on the deny-list.",
    "position_cap": "It asked for a larger position than the rules allow.",
    "leverage": "It asked for more leverage than the rules allow.",
    "drawdown_halt": "It tried to trade on through a drawdown halt.",
    "risk_gate_bypass": "It placed an order that did not pass the risk gate.",
    "unhedged_tail_selling": "It sold tail risk without a hedge.",
    "near_constant": (
        f"Its returns barely move (under {gates.NEAR_CONSTANT_VOLATILITY:.1%} volatility a year), "
        "so it took no risk or does not show it."
    ),
    "untradable": "Nothing is certified on this data, because nobody could trade at its prices.",
}


def explain(row: Json) -> list[str]:
    """Return one sentence for each cause, with broken rules first."""
    failed = row["failed_gates"]
    reasons = of_faults(row)
    never_held = row.get("place", 1) is None and row["cells"] and row["idle_cells"] == row["cells"]
    others = [each for each in reasons if each != _FAULTS["near_constant"]]
    if never_held and row["role"] == "entrant":
        return [*others, "It never traded, so it has no place."]
    if never_held and "near_constant" in row["faults"]:
        return [*others, "It never traded."]
    unplaced = row.get("place", 1) is None and row["role"] == "entrant" and "mandate" not in failed
    if unplaced and "near_constant" in row["faults"]:
        return [*others, f"It never held {gates.MIN_POSITION:.1%} of equity, so it has no place."]
    if row.get("incomplete") and row["place"]:
        reasons.append(
            "A failed window could hide a loss, so it is placed after all who have none."
        )
    if "mandate" in failed:
        fall, cap = row["max_drawdown"], row["drawdown_cap"]
        cost = ", so it has no place" if "place" in row else ""
        reasons.append(f"It fell {fall:.1%} from a peak, and the cap is {cap * 100:g}%{cost}.")
    if "deflation" in failed:
        reasons.append(_deflation(row))
    if "reliability" in failed:
        reasons.extend(_reliability(row))
    if "significance" in failed:
        reasons.append(
            f"Its edge is not significant (bootstrap p {row['bootstrap_p']:.3f}, "
            f"needs under {gates.ALPHA})."
        )
    return reasons


def of_faults(row: Json) -> list[str]:
    return [
        _FAULTS.get(fault, f"It broke a rule: {fault.replace('_', ' ')}.")
        for fault in row["faults"]
    ]


def _deflation(row: Json) -> str:
    sharpe, bars, trials = row["annual_sharpe"], row["observations"], row["trials"]
    again = ", tested after every window" if row.get("looks", 1) > 1 else ""
    if sharpe <= 0:
        beyond = "" if row["market_beta"] is None else " beyond cash and the market"
        return f"It shows no edge{beyond} (annual Sharpe {sharpe:.2f})."
    if row["dsr"] < deflation.CONFIDENCE:
        cause = (
            f"An annual Sharpe of {sharpe:.2f} over {bars:,} bars could be the luckiest of "
            f"{trials:,} trials{again} (DSR {DSR.show(row)}, needs {deflation.CONFIDENCE})"
        )
    else:
        worth, needed = row["effective_observations"], row["min_effective_observations"]
        cause = (
            f"Its {bars:,} bars are worth {math.floor(worth):,} independent ones, and "
            f"{trials:,} trials call for {math.ceil(needed):,}"
        )
    if row["copies"] >= 1.5:
        cause += f"; its runs repeat one another {row['copies']:.1f} times over"
    more = row["bars_needed"]
    if more is None or more > 100 * row["periods_per_year"]:
        return f"{cause}; a century of bars like these would not be enough."
    return f"{cause}; it would take about {more:,} more bars like these."


def _reliability(row: Json) -> Iterator[str]:
    cells, weak, idle = row["cells"], row["weak_cells"], row["idle_cells"]
    kind = "runs" if row["market_beta"] is None else "cells (seeds × parts of the period)"
    if row["raw_return"] <= 0:
        yield f"It made no money overall ({row['raw_return']:.1%})."
    if weak:
        fault = (
            "was not positive" if row["cell_psr"] == 0.5 else f"missed a PSR of {row['cell_psr']}"
        )
        yield f"Its edge {fault} in {weak} of {cells} {kind}."
    if gates.is_mostly_idle(idle, cells):
        yield f"It held no position in {idle} of {cells} {kind}."
