"""A played day as plain figures and sentences."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from arena.sim.book.score import Performance
from arena.sim.book.session import Session
from arena.sim.book.strategy import FAULTS
from arena.sim.wording import counted

Json = dict[str, Any]


def summarise(session: Session) -> Json:
    result, day = session.result, session.result.day
    performance, flow = Performance.of(result.equity), result.flow()
    units = {fate: int(counts.sum()) for fate, counts in flow["units"].items()}
    filled = units["aggressive"] + units["passive"]
    return {
        "round": day.round,
        "day": day.number,
        "ticks": len(day.timestamps),
        "match": result.match,
        "pnl": dict(zip(day.products, result.pnl[-1].tolist(), strict=True)),
        "total": performance.pnl,
        "drawdown": performance.drawdown,
        "sharpe": performance.sharpe,
        "combined": performance.combined,
        "position": dict(zip(day.products, result.positions[-1].tolist(), strict=True)),
        "fills": len(result.fills),
        "passive_share": units["passive"] / filled if filled else None,
        "limit_rejections": len(result.refused),
        "units": units,
        "orders": {fate: int(counts.sum()) for fate, counts in flow["orders"].items()},
        "units_by_product": {
            product: {fate: int(counts[index]) for fate, counts in flow["units"].items()}
            for index, product in enumerate(day.products)
        },
        "conversions": asdict(result.abroad),
        "faults": {
            kind: {
                "ticks": len(fault.ticks),
                "first_timestamp": int(day.timestamps[fault.ticks[0]]),
                "first": fault.first,
            }
            for kind, fault in session.faults.items()
        },
        "slowest_call_ms": 1000 * session.slowest_seconds,
        "warnings": [*day.notes, *complaints(session)],
    }


def complaints(session: Session) -> list[str]:
    """Return a sentence for each way in which the strategy went wrong, with its first instance."""
    result, day = session.result, session.result.day
    found = [
        f"On {counted(len(fault.ticks), 'tick')} the strategy {FAULTS[kind]}. "
        f"First at timestamp {day.timestamps[fault.ticks[0]]}"
        + ((":\n" if "\n" in fault.first else ": ") + fault.first if fault.first else ".")
        for kind, fault in session.faults.items()
    ]
    if len(result.refused):
        tick, product = result.refused[0, 0], day.products[result.refused[0, 1]]
        ticks = counted(len(set(result.refused[:, 0].tolist())), "tick")
        found.append(
            f"On {ticks} a product's orders could have "
            "passed its position limit, and were all rejected. First at timestamp "
            f"{day.timestamps[tick]}: {product}, whose limit is {result.terms.limits[product]}"
        )
    if result.match != "queue" and result.decisions.conversions.any():
        found.append(
            f"Conversions are ignored under --match {result.match}; leave it out for them."
        )
    return found


def totals(runs: Sequence[Json]) -> list[Json]:
    """Return each strategy's profit over all its days, from summaries that have `strategy`."""
    found: dict[str, Json] = {}
    for run in runs:
        total = found.setdefault(run["strategy"], {"pnl": {}, "total": 0.0})
        total["total"] += run["total"]
        for product, pnl in run["pnl"].items():
            total["pnl"][product] = total["pnl"].get(product, 0.0) + pnl
    return [{"strategy": name, **total} for name, total in found.items()]
