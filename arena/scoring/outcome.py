"""The outcome of trading bars: what the simulator hands to the scorer.

One row for each seed and scored bar, ordered by seed and then by time. The schema's metadata has
`periods_per_year` and, from method 2 on, `market_ratios` (see `arena.scoring.market_ratios`).
"""

import pyarrow as pa

from arena.scoring.market_ratios import MarketRatios

OUTCOME = pa.schema(
    [
        ("seed", pa.int32()),
        ("time", pa.timestamp("us", "UTC")),
        ("return", pa.float64()),  # after every cost
        ("net_exposure", pa.float64()),  # Σ weights carried through the bar
        ("gross_exposure", pa.float64()),  # Σ |weights| likewise; 0 means no position
        ("cash_return", pa.float64()),  # what the rule `cash` pays over the bar
        ("market_return", pa.float64()),  # equal-weight buy-and-hold's, before costs
        ("market_exposure", pa.float64()),  # its net exposure
        ("turnover", pa.float64()),  # value traded, over equity
        ("orders", pa.int32()),
        ("confidence", pa.float64()),  # stated for the position that earned this bar, or null
        ("cost", pa.float64()),  # of the decision, in dollars or tokens, or null
        ("violation", pa.string()),  # a blocking one that the simulator recorded, or null
    ]
)


def with_market_ratios(outcome: pa.Table, market: MarketRatios) -> pa.Table:
    stated = {b"market_ratios": market.to_text()}
    return outcome.replace_schema_metadata(outcome.schema.metadata | stated)
