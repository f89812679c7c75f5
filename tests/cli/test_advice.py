"""A message advises only the options that its command has."""

import pytest

from arena.sim.book.files import PRICES_HEADER
from tests.support import refusal


def test_the_order_book_has_no_decimal_option(tmp_path):
    rows = [f"0;{n}00;A;9;1;;;;;11;1;;;;;{mid};0" for n, mid in enumerate(["9.5", "9.5", "9,5"])]
    (prices := tmp_path / "prices.csv").write_text("\n".join([PRICES_HEADER, *rows]))
    (trader := tmp_path / "trader.py").write_text("class Trader: ...")
    message = refusal("book", "run", trader, "--prices", prices)
    assert "'9,5' does not have a decimal point: use one mark" in message and "--" not in message


@pytest.mark.parametrize(("command", "advised"), [("check", False), ("data inspect", True)])
def test_an_option_is_advised_where_it_exists(tmp_path, command, advised):
    rows = [f"2024-01-0{day},1,{close}" for day, close in enumerate([2, 3, 0, 2], 2)]
    (file := tmp_path / "a.csv").write_text("\n".join(["date,open,close", *rows]))
    message = refusal(*command.split(), file)
    assert "zero or negative price" in message and ("--untradable" in message) == advised
