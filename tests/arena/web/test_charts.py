import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.web.charts import Area, Band, Bar, Line, Points, bars, heatmap, plot
from arena.web.charts.axes import as_floats, linear_axis, log_axis, time_axis
from arena.web.charts.marks import GRID
from arena.web.numbers import number

NAN = float("nan")


def labels(axis):
    return [label for _, label in axis.ticks]


def strokes(chart):
    """Return each stretch of the chart's lines as points from (0, 0) to (1, 1), y upwards."""
    paths = ElementTree.fromstring(chart).findall("div/svg/svg/g/path[@class='stroke']")
    parts = [part for path in paths for part in path.get("d").split("M")[1:]]
    steps = [np.array(re.findall(r"-?\d+", part), dtype=int).reshape(-1, 2) for part in parts]
    return [np.abs(np.cumsum(step, axis=0) / GRID - (0, 1)) for step in steps]


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (-1.234, ".2f", "−1.23"),
        (-0.0001, ".1%", "0.0%"),
        (0.0, "+.1%", "0.0%"),
        (-1e-9, ".0e", "−1e-09"),
        (12345, ",d", "12,345"),
        (None, ".2f", "–"),
        (np.float32("nan"), ".2f", "–"),
        (-np.inf, ".1%", "−∞"),
        (True, ".2f", "yes"),
        ("-x", ".2f", "-x"),
    ],
)
def test_figures(value, spec, text):
    assert number(value, spec) == text


def test_ticks_are_round_with_no_needless_decimals():
    assert labels(linear_axis(-0.33, 0, ".2%")) == ["−30%", "−20%", "−10%", "0%"]
    assert labels(linear_axis(0.93, 1.32)) == ["1.0", "1.1", "1.2", "1.3"]
    assert labels(linear_axis(0, 2, whole=True)) == ["0", "1", "2"]
    assert labels(log_axis(0.4, 12)) == ["0.5", "1", "2", "5", "10"]


@given(st.floats(-1e12, 1e12), st.floats(0, 1e12))
def test_any_range_gets_a_few_distinct_ticks_inside_it(low, width):
    axis = linear_axis(low, low + width)
    assert 2 <= len(set(labels(axis))) == len(axis.ticks) <= 7
    assert all(-1e-6 <= axis.place(value) <= 1 + 1e-6 for value, _ in axis.ticks)


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("2019-03-01", "2023-04-01", ["2020", "2021", "2022", "2023"]),
        ("2024-01-02", "2024-02-03", ["08 Jan", "15 Jan", "22 Jan", "29 Jan"]),
        ("2024-01-15", "2024-05-20", ["Feb 2024", "Mar 2024", "Apr 2024", "May 2024"]),
        ("2022-05-02", "2022-12-30", ["Jul 2022", "Sep 2022", "Nov 2022"]),
        ("2024-01-15", "2024-01-17", ["15 Jan", "12:00", "16 Jan", "12:00", "17 Jan"]),
        ("1871-01-01", "2024-01-01", ["1900", "1950", "2000"]),
    ],
)
def test_time_ticks_follow_the_calendar(first, last, expected):
    axis = time_axis(*as_floats(np.array([first, last], dtype="M8[ns]")))
    assert labels(axis) == expected


def test_a_million_points_stay_small_and_keep_a_single_spike():
    y = np.random.default_rng(0).normal(size=1_000_000)
    y[250_001], y[750_003] = 100, -100
    chart = plot("Noise", Line("noise", np.arange(len(y)), y))
    (points,) = strokes(chart)
    assert len(chart) < 12_000
    assert points[points[:, 1].argmax()] == pytest.approx((0.25, 208 / 216), abs=1e-3)
    assert points[points[:, 1].argmin()] == pytest.approx((0.75, 8 / 216), abs=1e-3)


def test_a_gap_breaks_the_line_unless_it_is_too_narrow_to_see():
    assert len(strokes(plot("Gap", Line("a", range(5), [1, 2, NAN, 3, np.inf])))) == 2
    y = np.where(np.arange(100_000) % 2, NAN, 1)
    assert len(strokes(plot("Holes", Line("a", np.arange(len(y)), y)))) == 1


def test_many_markers_are_thinned_but_an_outlier_stays():
    y = np.random.default_rng(0).normal(size=50_000)
    y[25_000] = 100
    chart = ElementTree.fromstring(plot("Fills", Points("buys", np.arange(len(y)), y)))
    tops = [float(marker.get("y")[:-1]) for marker in chart.findall("div/svg/g/svg")]
    assert 100 < len(tops) <= 600
    assert min(tops) < 5


def test_a_log_scale_is_used_only_where_it_helps():
    def is_log(values):
        return "log scale" in plot("Equity", Line("a", range(3), values), log=True)

    assert is_log([1, 10, 100])
    assert not is_log([1, 1.1, 1.2])
    assert not is_log([1, 100, 0])


@given(st.lists(st.sampled_from([NAN, np.inf, 0.0, -1.0, 1.0, 1e-30, 1e200]), max_size=6))
def test_any_values_give_a_well_formed_chart(values):
    x = np.datetime64("2024-01-01") + np.arange(len(values))
    marks = [Line("a", x, values), Area("b", x, values), Points("c", x, values)]
    for chart in (
        plot("T", *marks, Band("d", x, values, values[::-1]), log=True),
        plot("T", marks[0], log=True),
        bars("T", [Bar("a", value, (value, 1)) for value in values]),
        heatmap("T", ["a"], list(map(str, x)), [values]),
    ):
        elements = ElementTree.fromstring(chart).iter()
        geometry = [text for e in elements for key, text in e.items() if key != "aria-label"]
        assert not re.search(r"nan|inf", " ".join(geometry))


def test_names_at_the_ends_keep_their_order_and_their_distance():
    ends = {"top": 1, "tied": 0.99, "close": 0.98, "alone": 0.5, "low": 0, "gone": NAN}
    chart = plot("T", *(Line(k, [0, 1], [end, end]) for k, end in ends.items()), name_ends=True)
    names = ElementTree.fromstring(chart).findall("div/svg/svg[circle]")
    assert [name.findtext("text") for name in names] == list(ends)[:-1]
    heights = [float(name.get("y")[:-1]) for name in names]
    assert min(heights) >= 0 and max(heights) <= 100 and min(np.diff(heights)) > 5.8
    assert heights[3] == pytest.approx(100 * (1 - 0.5 / 1.04), abs=0.1)


def test_bars_grow_from_zero_and_show_their_interval():
    chart = ElementTree.fromstring(bars("T", [Bar("up", 2, (1, 3)), Bar("down", -1)]))
    boxes = [(box.get("x"), box.get("width")) for box in chart.iter("rect")]
    assert boxes == [("25.0%", "50.0%"), ("0.0%", "25.0%")]
    whisker = chart.find(".//line[@class='whisker']")
    assert (whisker.get("x1"), whisker.get("x2")) == ("50.0%", "100.0%")


def test_a_heatmap_shades_by_distance_from_its_centre():
    chart = heatmap("T", ["r"], list("abcd"), [[1.0, 0.3, 0.5, NAN]], centre=0.5)
    cells = ElementTree.fromstring(chart).findall(".//tr[2]/td")
    assert [cell.get("class") for cell in cells] == ["above s5", "below s2", "above s0", None]


def test_a_sharp_heatmap_shows_the_side_of_a_value_however_near_its_limit():
    chart = heatmap("T", ["r"], list("abc"), [[-0.1001, -0.1, -0.9]], centre=-0.1, sharp=True)
    cells = ElementTree.fromstring(chart).findall(".//tr[2]/td")
    assert [cell.get("class") for cell in cells] == ["below s3", "above s1", "below s5"]


def test_labels_stay_text():
    text = '"><script>alert(1)</script>'
    for chart in (
        plot(text, Line(text, [0], [1]), Points(text, [0], [1]), x_label=text, note=text),
        bars(text, [Bar(text, 1)]),
        heatmap(text, [text], [text], [[1]]),
    ):
        assert "<script" not in chart
        assert text in "".join(ElementTree.fromstring(chart).itertext())


def test_any_chart_can_be_had_as_a_file():
    x = [1, 2, 3]
    marks = Band("luck", x, [1] * 3, [2] * 3), Line("$mine$", x, [1, NAN, 90]), Points("buy", x, x)
    for chart, word in [
        (plot("Equity", *marks, log=True), "$mine$"),
        (plot("Drawdown", Area("fall", x, [0, -0.5, 0]), format="%"), "−40%"),
        (bars("Score", [Bar("first", 0.6, (0.5, 0.7)), Bar("none", None)], level=0.5), "0.60"),
        (heatmap("Months", ["2024"], ["Jan", "Feb"], [[0.25, NAN]]), "0.25"),
        (bars("Nobody", []), "No data to draw."),
    ]:
        assert word in chart and f"<!-- {word} -->" in chart.image("svg").decode()
