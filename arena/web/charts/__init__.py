"""Charts drawn on the server. Each function returns markup to put in a page as `{{ chart }}`,
and `chart.image("png")` gives it as a file. `sketches` has the charts that have no axes.

    plot("Equity", Band("Luck", days, low, high), Line("Yours", days, equity), log=True, level=1)
    plot("Drawdown", Area("Drawdown", days, -depth), format="%", short=True)
    plot("Fills", Line("Mid", ticks, mid), Points("Buys", at, price, "up"), x_label="Timestamp")
    bars("Score", [Bar("first", 0.61, (0.55, 0.67)), Bar("second", 0.4)], format=".0%", level=0.5)
    heatmap("Monthly returns", ["2024", "2025"], months, returns, format=".1%")

`x` holds numbers or `datetime64`s. A NaN leaves a gap, and a chart with no data says so. A series
of any length draws in a few kilobytes and keeps its peaks and troughs. Only the marks stretch with
the page, so text is as large on a phone as on a desk. Colours follow Okabe and Ito's palette for
colour-blind readers, and every chart has a text alternative.
"""

from arena.web.charts.categories import Bar, bars, heatmap
from arena.web.charts.chart import Chart
from arena.web.charts.marks import Area, Band, Line, Points
from arena.web.charts.xy import plot

__all__ = ["Area", "Band", "Bar", "Chart", "Line", "Points", "bars", "heatmap", "plot"]
