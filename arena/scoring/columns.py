"""How boards show the scorer's figures and diagnostics."""

from arena.core.columns import Column
from arena.scoring import places

DSR = Column(
    "dsr", "DSR", ".3f", "The deflated Sharpe ratio, Φ(z). It must reach 0.95.", floored=True
)
COLUMNS = (
    *places.COLUMNS,
    Column(
        "annual_sharpe",
        "Edge Sharpe",
        ".2f",
        "Annual, beyond cash and the market. It decides places, and return does not.",
    ),
    Column("raw_annual_sharpe", "Sharpe", ".2f", "Annual, with cash and the market left in."),
    Column("z", "z", ".2f", "How far it stands above luck; 1.64 passes. The certified rank by it."),
    DSR,
    Column(
        "textbook_dsr", "Textbook", ".3f", "The DSR by the published formula. It decides nothing."
    ),
    Column("raw_return", "Return", "+.1%", "Compounded, after costs. It never places."),
    Column("max_drawdown", "Drawdown", ".1%", "The deepest fall from a peak."),
    Column("trials", "Trials", ",d", "The attempts that the result is deflated for."),
)

DIAGNOSTIC_COLUMNS = (
    Column("annual_sharpe_low", "Edge Sharpe, low", ".2f", "The lower end of its 90% interval."),
    Column("annual_sharpe_high", "Edge Sharpe, high", ".2f", "The upper end of its 90% interval."),
    Column("bars_needed", "Bars needed", ",d", "More bars like these that would pass deflation."),
    Column("effective_observations", "Effective bars", ",.0f", "Worth in independent bars."),
    Column("bootstrap_p", "Bootstrap p", ".3f", "How often no edge at all looks this good."),
    Column("step_down_p", "Romano–Wolf p", ".3f", "Its p-value, allowing for the whole field."),
    Column("reality_check_p", "Reality Check p", ".3f", "White's test that nobody has an edge."),
    Column("spa_p", "SPA p", ".3f", "Hansen's test that nobody has an edge."),
    Column("spa_consistent_p", "Consistent SPA p", ".3f", "The same, without the clear losers."),
    Column("psr", "PSR", ".3f", "One minus the p-value of the edge, before any deflation."),
    Column("market_beta", "Market beta", ".2f", "Its share of buy-and-hold, taken off its edge."),
    Column("annual_volatility", "Volatility", ".1%", "The annual deviation of its returns."),
    Column("raw_mean_return", "Mean return", ".3%", "Per bar."),
    Column("realized_floored_return", "Clean return", ".3%", "The same, or 0 if it fails process."),
    Column("sortino", "Sortino", ".3f", "The edge's mean over its downside deviation, per bar."),
    Column("downside_deviation", "Downside", ".3%", "Root mean square of the edge's losses."),
    Column("worst_run_drawdown", "Worst run's drawdown", ".1%", "The deepest in any one run."),
    Column("rolling_min_sharpe", "Worst 21 bars", ".2f", "The edge's lowest Sharpe, per bar."),
    Column("rolling_frac_positive", "Good 21 bars", ".0%", "Such stretches with a positive edge."),
    Column("alpha", "Field alpha", ".3%", "Return per bar beyond its beta to the field's mean."),
    Column("beta", "Field beta", ".2f", "Its slope on the field's mean return."),
    Column("field_crowdedness", "Crowdedness", ".2f", "Its mean correlation with the others."),
    Column("edge_half_life", "Half-life", ".1f", "Windows, or folds, in which its edge halves."),
    Column("in_sample_sharpe", "First Sharpe", ".3f", "Per bar, in the first window or fold."),
    Column("out_of_sample_sharpe", "Later Sharpe", ".3f", "Per bar, on average in the others."),
    Column("retention", "Retention", ".0%", "The later Sharpe over the first."),
    Column("monotone_decay", "Steady decay", "", "Whether its Sharpe fell every time."),
    Column("calibration_brier", "Brier", ".3f", "Squared error of its confidence; 0.25 is a coin."),
    Column("confidence_weighted_return", "Conviction", ".3%", "Runs' means, by their confidence."),
    Column("turnover", "Orders", ",.1f", "Per run."),
    Column("annual_traded", "Traded", ",.1f", "Multiples of its equity a year."),
    Column("pareto_optimal", "Pareto", "", "Unbeaten on return, drawdown and orders together."),
    Column("cost", "Cost", ",.4g", "What its decisions cost, in dollars or tokens."),
    Column("dsr_per_cost", "DSR per cost", ".3g", "Its DSR over that cost."),
    Column("return_per_cost", "Return per cost", ".3g", "Its mean return over that cost."),
    Column("selection_median_dsr", "Median candidate", ".3f", "The DSR of its typical variant."),
    Column("selection_gap", "Selection gap", ".3f", "Its best variant's DSR less the median's."),
    Column("process_warnings", "Warnings", "d", "Breaches that do not block."),
    Column(
        "process_score", "Process score", ".1f", "1, less 0.1 a warning; 0 if it fails process."
    ),
)
