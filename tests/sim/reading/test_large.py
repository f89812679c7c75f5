"""Files large enough to be read by several threads."""

import numpy as np
import pytest

from arena.sim.reading import read_returns

ROWS = 150_000
TIMES = np.datetime64("2020-01-01T00:00", "us") + np.arange(ROWS) * np.timedelta64(1, "m")
RETURNS = np.random.default_rng(0).normal(0, 0.001, ROWS).round(6)


@pytest.fixture(scope="module")
def lines():
    return [f"{time},{value}" for time, value in zip(TIMES.astype("M8[s]"), RETURNS, strict=True)]


def read(folder, *lines):
    (path := folder / "large.csv").write_text("\n".join(lines))
    return read_returns(path)


@pytest.mark.parametrize(
    ("above", "below"), [("", ""), ("My fund", ""), ("", "Source: a vendor"), ("", "Total,0.1")]
)
def test_every_row_is_read_in_its_place(tmp_path, lines, above, below):
    found = read(tmp_path, *filter(None, [above, "date,return", *lines, below]))
    assert np.array_equal(found.columns["return"], RETURNS)
    assert np.array_equal(found.times["return"], TIMES)


@pytest.mark.parametrize("fault", ["2020-04-01T00:00:00,0.0l", "2020-04-31T00:00:00,0.01"])
def test_a_bad_cell_far_down_is_named(tmp_path, lines, fault):
    with pytest.raises(ValueError, match="line 140002, column"):
        read(tmp_path, "date,return", *lines[:140_000], fault, *lines[140_001:])
