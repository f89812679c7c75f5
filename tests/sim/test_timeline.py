"""Reading features and news, and which bar first shows each."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.sim.buffers import to_arrow
from arena.sim.calendar import DAY, HOUR
from arena.sim.market import Market
from arena.sim.panel.known import Reading, end_of_day, macro_table, read_features, read_news
from arena.sim.panel.timeline import Timeline, closing_times, merged, misfits, shown, table_of

NAN = np.nan
MONDAY = np.datetime64("2024-03-04", "us")
WEEKDAYS = MONDAY + np.array([0, 1, 2, 3, 4, 7, 8]) * DAY


def market(times=WEEKDAYS, symbols=("A", "B")):
    return Market(times, symbols, np.ones((len(times), len(symbols))))


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        (path := tmp_path / "f.csv").write_text("\n".join(lines))
        return path

    return write


def grids(table, on=None):
    on = on or market()
    features = Timeline.of({"features": table}, on).features
    return dict(zip(features.names, features.grids(features.names, 0, len(on.times)), strict=True))


@pytest.mark.parametrize(
    ("stamp", "bar"),
    [
        ("2024-03-05", 2),
        ("2024-03-05 00:00:00", 2),  # as a spreadsheet saves a date
        ("2024-03-05T00:00:00Z", 1),
        ("2024-03-05 08:30", 1),
        ("2024-03-05T16:00:00-05:00", 1),
        ("2024-03-11T16:00:00-04:00", 5),
        ("2024-03-11T16:05:00-04:00", 6),
        ("2024-03-05T16:05:00-05:00", 2),
        ("2024-03-08", 5),
        ("2024-03-09 12:00", 5),
        ("2020-01-01", 0),
        ("2024-03-12", 7),
    ],
)
def test_the_first_daily_bar_to_show_a_value(file, stamp, bar):
    table, _ = read_features(file("available_at,symbol,x", f"{stamp},a,1"))
    assert np.isnan(grids(table)["x"]).sum(0).tolist() == [bar, 7]


def test_a_market_that_never_rests_closes_at_midnight(file):
    table, _ = read_features(file("available_at,x", "2024-03-05 23:00,1", "2024-03-06,2"))
    seen = grids(table, market(MONDAY + np.arange(8) * DAY))["x"][:4, 0]
    np.testing.assert_array_equal(seen, [NAN, 1, 1, 2])


def test_an_hourly_bar_shows_what_came_by_its_end_and_midnight_is_one_of_the_hours(file):
    times = MONDAY + np.arange(21, 27) * HOUR
    table, _ = read_features(file("available_at,x", *(f"{t},{n}" for n, t in enumerate(times))))
    assert grids(table, market(times))["x"][:, 0].tolist() == [1, 2, 3, 4, 5, 5]


def test_a_date_among_zoned_times_is_still_the_end_of_its_day(file):
    table, _ = read_features(file("available_at,x", "2024-03-04T09:00:00Z,1", "2024-03-05,2"))
    assert grids(table)["x"][:3, 0].tolist() == [1, 1, 2]


def test_an_empty_cell_says_nothing_and_an_empty_symbol_speaks_for_all(file):
    lines = "2024-03-01,,1,true,x", "2024-03-04,B,2,,y", "2024-03-05,B,,FALSE,z"
    table, notes = read_features(file("Available At,Ticker,pe,up,sector", *reversed(lines)))
    assert grids(table)["pe"][:3].tolist() == [[1, 1], [1, 2], [1, 2]]
    assert grids(table)["up"][:3].tolist() == [[1, 1], [1, 1], [1, 0]]
    assert notes == ["Left out sector: a feature is a named column of numbers."]


def test_long_wide_and_a_data_frame_give_one_table(file):
    wide, _ = read_features(file("available_at,symbol,x,y", "2024-03-04,A,1,2", "2024-03-05,B,3,"))
    lines = "2024-03-04,A,x,1", "2024-03-04,A,y,2", "2024-03-05,B,x,3"
    assert read_features(file("available_at,asset,name,value", *lines))[0] == wide
    when = pd.to_datetime(["2024-03-05", "2024-03-04"])
    frame = pd.DataFrame({"available_at": when, "symbol": ["B", "A"], "x": [3, 1], "y": [NAN, 2]})
    assert read_features(frame.set_index(["available_at", "symbol"]))[0] == wide


def test_a_model_is_shown_the_very_floats_that_it_was_trained_on():
    frame = pd.DataFrame({"available_at": ["2024-03-04"], "x": np.float32([0.1])})
    assert read_features(frame)[0]["x"].to_pylist() == [float(np.float32(0.1))]


def test_a_macro_series_is_its_latest_period_as_that_was_known():
    days = "2024-03-04", "2024-03-05", "2024-03-06", "2024-03-07"
    periods, values = (0, 1, 0, 1), (5.0, 6.0, 5.5, 6.5)  # two releases, then their revisions
    readings = map(Reading, map(end_of_day, days), ["RATE"] * 4, periods, values)
    macro, _ = read_features(macro_table(readings))
    own = table_of(np.array([0]), ["A"], np.array([0]), {"x": pa.array([1.0])})
    seen = grids(merged([macro, own]))
    np.testing.assert_array_equal(seen["RATE"][:5, 1], [NAN, 5, 6, 6, 6.5])
    np.testing.assert_array_equal(seen["x"][-1], [1, NAN])


@pytest.mark.parametrize(
    ("read", "lines", "message"),
    [
        (read_features, ["date,symbol,x", "2024-03-04,A,1"], "no column 'available_at'.*future"),
        (read_news, ["date,text", "2024-03-04,Up"], "no column 'available_at'.*future"),
        (read_features, ["available_at,x", "2024-03-04,1", "2024-03-04,2"], "line 2.*contradicts"),
        (read_features, ["available_at,x", "2024-03-04,1", "2024-03-05,1o"], "line 3.*number"),
        (read_features, ["available_at,x", "2024-03-04,1", ",2", "2024-03-05,3"], "line 3.*date"),
        (read_features, ["available_at,x,x", "2024-03-04,1,2"], "two columns named 'x'"),
        (read_features, ["known,feature,value", "2024-03-04,pe,1", "2024-03-05,PE,2"], "spelt"),
        (read_features, ["available_at,text", "2024-03-04,Up"], "no column of finite numbers"),
    ],
)
def test_what_is_refused(file, read, lines, message):
    with pytest.raises(ValueError, match=message):
        read(file(*lines))


def test_features_of_other_symbols_are_named_or_refused(file):
    table, _ = read_features(file("available_at,symbol,x", "2024-03-04,A,1", "2024-03-04,Z,1"))
    (note,) = misfits({"features": table}, market().to_table())
    assert "features of Z" in note
    with pytest.raises(ValueError, match="the same symbols"):
        list(misfits({"features": table}, market(symbols=("C",)).to_table()))


def test_news_is_shown_once_and_never_before_its_symbol_has_a_price(file):
    lines = "2024-03-04,a,One", "2024-03-04,a,One", "2024-03-04,B,Soon", "2024-03-07 09:00,,Two"
    table, _ = read_news(file("available_at,symbol,text", *lines))
    (late := market()).close[:2, 1] = NAN
    news = Timeline.of({"news": table}, late).news
    assert [[item.text for item in news.between(bar, bar + 1)] for bar in range(5)] == [
        [],
        ["One"],
        [],
        ["Two"],
        [],
    ]
    assert news.items[0][:2] == (datetime(2024, 3, 4, 23, 59, 59, 0, UTC).timestamp() * 1e6, "A")


ROWS = st.lists(
    st.tuples(st.integers(-60, 240), st.integers(0, 4), *[st.sampled_from([NAN, 1, 2, 3.0])] * 2),
    min_size=1,
    max_size=40,
)


@given(ROWS, st.integers(0, 3))
def test_grids_agree_with_a_plain_loop_and_so_does_the_cut_table(rows, listed):
    names, (hours, of_row, *values) = (
        ["", "A", "B", "C", "Z"],
        map(np.array, zip(*rows, strict=True)),
    )
    columns = {name: to_arrow(1.0 * each) for name, each in zip("xy", values, strict=True)}
    table = table_of(MONDAY.astype(np.int64) + hours * HOUR, names, of_row, columns)
    (on := market(symbols=("A", "B", "C"))).close[:listed, 1] = NAN
    expected = {name: np.full((7, 3), NAN) for name in "xy"}
    for row in table.to_pylist():
        time = np.datetime64(row["available_at"].replace(tzinfo=None))
        cells = np.outer(
            on.times + np.array([21] * 5 + [20] * 2) * HOUR >= time,
            [row["symbol"] in ("", s) for s in "ABC"],
        )
        for name in "xy":
            if row[name] is not None:
                expected[name][cells & ~np.isnan(on.close)] = row[name]
    cut = shown({"features": table}, on.symbols, closing_times(on))
    np.testing.assert_equal(grids(table, on), expected)
    np.testing.assert_equal(grids(cut["features"], on), expected)
    assert shown(cut, on.symbols, closing_times(on)) == cut
