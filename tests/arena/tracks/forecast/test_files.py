"""`arena forecast score`, which reads files as `arena post` does."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from arena import score_forecast
from arena.sim.reading import read_table
from arena.tracks.forecast import TRACK
from tests.support import arena, arena_json, refusal

# By return from the first day to the last, they are in alphabetical order. D has no last price.
PRICES = """date,A,BRK.B,C,D,E
2030-01-04,100,100,100,100,100
2030-01-07,99,101,100,103,102
2030-01-08,97,99,101,,105
"""
M6 = "ID,Rank1,Rank2,Rank3,Rank4,Rank5,Decision\n"


@pytest.fixture
def command(tmp_path):
    (tmp_path / "prices.csv").write_text(PRICES)

    def command(text, start="2030-01-04", end="2030-01-08"):
        (file := tmp_path / "mine.csv").write_text(text)
        period = "--from", start, "--to", end
        return "forecast", "score", file, "--data", tmp_path / "prices.csv", *period

    return command


@pytest.mark.parametrize(
    "text",
    [
        "symbol,prediction\nA,1\nBRK.B,2\nD,4\nE,5\n",
        "id;signal\nE;0,9\nA;0,1\nD;0,8\nBRK.B;0,2\nC;\n",
        ",prediction\nA,1\nBRK.B,2\nD,4\nE,5\n",
        "numerai_ticker,signal\nA US,0.1\nBRK/B US,0.2\nD US Equity,0.8\nE\xa0US,0.9\n",
        "ticker,friday_date,data_type,signal\nA,20291228,validation,9\nA,20300104,live,1\n"
        "BRK.B,20300104,live,2\nD,20300104,live,3\nE,20300104,live,4\n",
    ],
)
def test_rankings_are_read_as_numerai_takes_them_and_what_is_left_out_is_neutral(command, text):
    scores = arena_json(*command(text))
    assert (scores["symbols"], scores["forecasts"], scores["spearman"]) == (5, 4, 1)
    assert "contribution" not in scores and "rps" not in scores


def test_m6s_layout_is_scored_with_its_decisions(command):
    scores = arena_json(*command(M6 + "E,0,0,0,0,1,0.5\nD,0.2,0.2,0.2,0.2,0.19999,0.5\n"))
    assert scores["rps"] == pytest.approx((0.8 - 0.24) / 5, abs=1e-5)
    logs = np.log([1.025, 1 + 1.5 / 102])
    assert scores["ir"] == pytest.approx(logs.sum() / logs.std(ddof=1))
    plain = arena(*command("ID,Rank1,Rank2,Rank3,Rank4,Rank5\nA,20%,20%,20%,20%,20%\n")).output
    assert "0.160000" in plain and "IR" not in plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("symbol,prediction\nA,1\nZ,2\n", "line 3, column 'symbol': 'Z' is not among the symbols"),
        ("symbol,prediction\nA,1\nC,2\nA,3\n", "line 4, column 'symbol': 'A' is on line 2 too"),
        ("ticker,signal\nA,1\nA US,3\n", "line 3, column 'ticker': 'A US' is on line 2 too"),
        ("symbol,weight\nA,1\n", "no column 'prediction'"),
        (M6 + "A,1,0,0,0,0,0\nC,.2,.2,.2,.2,.21,0\n", "line 3, column 'ID': 'C' has probabilities"),
        (M6 + "A,1.5,-0.5,0,0,0,0\n", "each from 0 to 1"),
        (M6 + "A,1,0,0,0,0,0.6\nC,1,0,0,0,0,-0.6\n", "line 3, column 'ID': 'C' takes the sizes"),
    ],
)
def test_a_fault_names_its_row(command, text, message):
    assert message in refusal(*command(text))


def test_a_period_lies_within_the_prices_and_a_weekend_takes_fridays_close(command):
    text = "symbol,prediction\nA,1\nE,2\n"
    assert arena_json(*command(text, start="2030-01-06"))["from"] == "2030-01-04"
    assert "lack 2030-01-09" in refusal(*command(text, end="2030-01-09"))
    assert "later --to" in refusal(*command(text, end="2030-01-05"))


def test_a_last_row_for_the_symbol_sum_is_no_total(tmp_path):
    (file := tmp_path / "f.csv").write_text("ticker,signal\nNA,0.1\nB,0.2\nSUM,0.9\nTotal,1.2\n")
    assert TRACK.read_post(read_table(file), ()) == {"NA": 0.1, "B": 0.2, "SUM": 0.9}


def test_a_dividend_is_part_of_the_return():
    prices = {"date": ["2030-01-07"] * 2 + ["2030-01-08"] * 2, "symbol": [*"ABAB"]}
    prices |= {"close": [100.0, 100, 99, 100], "dividend": [0, 0, 2.0, 0]}
    ranking = pa.table({"symbol": [*"AB"], "prediction": [2, 1]})
    assert score_forecast(ranking, pa.table(prices), "2030-01-07", "2030-01-08")["spearman"] == 1


def test_a_frames_index_names_the_symbols():
    frame = pd.DataFrame({"prediction": {"A": 0.1, "B": 0.9}})
    assert TRACK.read_post(read_table(frame), ()) == {"A": 0.1, "B": 0.9}
