import re

import numpy as np
import pytest

from arena.sim.book.columns import File
from arena.sim.book.files import day_files, parse_day, read_day
from arena.sim.book.markets import generate
from tests.sim.book.days import BOOK, TRADES_HEADER, make_day, prices_text

TEXT = prices_text([BOOK, ({100: 5, 98: 0}, {}), BOOK, BOOK])


def parse(text):
    return parse_day(File("prices.csv", text.encode()))


def same(one, other):
    grids = ("timestamps", "prices", "volumes", "mids")
    return all(np.array_equal(getattr(one, grid), getattr(other, grid)) for grid in grids)


def test_a_day_is_written_and_found_again_by_name(tmp_path):
    day = generate("conversions", b"seed", 2, 50)
    for name, content in day_files(day):
        (tmp_path / re.sub(r"(trades.*)\.csv", r"\1_nn.csv", name)).write_bytes(content)
    again = read_day(tmp_path / "prices_round_0_day_2.csv")
    assert same(day, again)
    assert (again.trades, again.observations, again.notes) == (day.trades, day.observations, ())


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace(";", ","),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace(".", ","),
        TEXT.replace(";100;5", ";100.0;5"),
        TEXT.replace("\n", "\n\n") + ";" * 16 + "\n",
        "\ufeff" + TEXT.upper(),
        "Round 1\n\n" + TEXT,
    ],
)
def test_a_file_as_people_save_it_reads_the_same(text):
    assert same(parse(text), parse(TEXT))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0;200;KELP;abc;5;;;;;103;5;;;;;101.5;0", "abc"),
        ("0;200;KELP;100.5;5;;;;;103;5;;;;;101.5;0", "whole number"),
        ("0;200;KELP;100;-5;;;;;103;5;;;;;101.5;0", "whole number"),
        ("0;200;KELP;100;;;;;;103;5;;;;;101.5;0", "goes with"),
        ("0;200;KELP;100;5;101;5;;;103;5;;;;;101.5;0", "better price"),
        ("0;200;KELP;100;5;;;;;;;103;5;;;101.5;0", "better price"),
        ("0;100;KELP;100;5;;;;;103;5;;;;;101.5;0", "came before"),
        ("0;200;;100;5;;;;;103;5;;;;;101.5;0", "product is missing"),
        (";;KELP;100;5;;;;;103;5;;;;;101.5;0", "timestamp"),
        ("0;200;KELP;100;5;;;;;103;5;;;;;1e308;0", "mid_price"),
        ("0;200;KELP;100;5", "fewer cells"),
    ],
)
@pytest.mark.parametrize("line", [4, 5])
def test_a_malformed_row_is_refused_by_its_line(row, cause, line):
    lines = prices_text([BOOK] * (line - 2)).splitlines()
    rows = [*lines, row.replace("0;200", "0;900"), *(["0;800" + lines[1][3:]] if line == 4 else [])]
    with pytest.raises(ValueError, match=rf"prices.csv. line {line}\b.*{cause}"):
        parse("\n".join(rows))


def test_missing_and_stray_trades_are_reported():
    assert "NO TRADES FILE" in parse(TEXT).notes[0]
    stray = File("trades.csv", f"{TRADES_HEADER}\n50;;;KELP;X;100.0;1".encode())
    assert "have no book" in parse_day(File("prices.csv", TEXT.encode()), stray).notes[0]


def test_a_vast_quote_abroad_is_refused():
    with pytest.raises(ValueError, match="line 2: bidPrice must be a number from"):
        make_day([BOOK], quote=(1e308, 1, 1, 1, 1, 1, 1))
