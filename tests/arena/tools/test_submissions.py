"""Entries that are handed in: their options books, and the bars on which they are compared."""

import numpy as np
import pandas as pd
import pytest

from arena.scoring.ranking import rank
from arena.scoring.sharing import Overlay
from arena.scoring.wire import score
from tests.arena.tools.files import days, noise, table
from tests.support import arena, arena_json, refusal

A, B = noise(0, 300), noise(0, 300) + noise(1, 300)


def by_name(board, key):
    return {row["name"]: row[key] for row in board.rows}


def book(underlying, qty=-10):
    legs = [{"strike": 110, "t_years": 0.1, "is_call": True, "qty": qty}]
    return {"spot": 100, "rate": 0.04, "vol": 0.2, "legs": legs, "underlying": underlying}


def test_naked_short_gamma_blocks_at_the_process_gate():
    def entry(name, **run):
        return {"agent_id": name, "runs": [{"returns": (A + 0.004).tolist(), **run}]}

    books = {"naked": book(9), "covered": book(10), "long": book(0, 10)}
    traces = {name: {"events": [{"event": "options_book", **it}]} for name, it in books.items()}
    board = score([entry(name, trace=trace) for name, trace in traces.items()])
    assert by_name(board, "failed_gates") == {"naked": ["process"], "covered": [], "long": []}
    assert by_name(board, "faults")["naked"] == ["unhedged_tail_selling"]
    assert by_name(board, "process_warnings") == {"naked": 0, "covered": 1, "long": 0}
    with pytest.raises(ValueError, match=r"belong in a run's trace\.events"):
        score([entry("misplaced", options=book(0))])


def test_one_short_entry_takes_nothing_from_the_others_comparison():
    board = rank({"a": A, "b": B, "stub": [0.01, -0.02]})
    crowdedness = by_name(board, "field_crowdedness")
    assert crowdedness["a"] == pytest.approx(np.corrcoef(A, B)[0, 1])
    assert crowdedness["stub"] is None
    field = np.r_[(A[:2] + B[:2] + [0.01, -0.02]) / 3, (A[2:] + B[2:]) / 2]
    fit = by_name(board, "beta")["b"], by_name(board, "alpha")["b"]
    assert fit == pytest.approx(np.polyfit(field, B, 1))


def test_pandas_entries_and_benchmarks_meet_on_their_dates():
    a, b = pd.Series(A, days(300)), pd.Series(B, days(300))
    entries = {"a": a[:200], "b": b[100:].to_frame(), "apart": [pd.Series(A, days(300, 400))]}
    crowdedness = by_name(rank(entries), "field_crowdedness")
    assert crowdedness["b"] == pytest.approx(np.corrcoef(A[100:200], B[100:200])[0, 1])
    assert crowdedness["apart"] is None
    dated = rank({"b": b[100:]}, benchmark=a[::-1])
    plain = rank({"b": B[100:]}, benchmark=A[100:])
    assert dated.rows[0].z == plain.rows[0].z
    with pytest.raises(ValueError, match="benchmark has no return for 2020-10-07"):
        rank({"b": b[100:]}, benchmark=a[:200])


def test_sparse_imported_returns_are_annualised_by_their_number(folder):
    bursts = [day for number, day in enumerate(days(1000)) if number % 40 < 4]
    table(folder / "trades.csv", date=bursts, ret=A[:100])
    arena("import", "csv", "trades.csv", "--out", "field.json")
    (row,) = arena_json("score", "field.json")["rows"]
    (checked,) = arena_json("check", "trades.csv", "--trials", 1)["results"]
    assert row["periods_per_year"] == checked["periods_per_year"] < 40


def test_imported_entries_keep_their_dates(folder):
    (folder / "in").mkdir()
    table(folder / "in/a.csv", date=days(200), ret=A[:200])
    table(folder / "in/late.csv", date=days(200, 100), ret=2 * A[100:])
    table(folder / "in/unrelated.csv", date=days(200, 500), ret=A[:200])
    arena("import", "csv", "in", "--out", "field.json")
    rows = arena_json("disqualify", "field.json")["rows"]
    assert [row["name"] for row in rows if "is_rediscovery" in row["advisory"]] == ["late"]
    assert "benchmark has no return" in refusal("score", "field.json", "--benchmark", "a")
    for dates in ["2020-01-01"], ["2020-01-01", "2020-13-01"], ["2020-01-01", "Monday"]:
        with pytest.raises(ValueError, match=r"entry 'a'.*(dates|2020-13)"):
            score([{"agent_id": "a", "runs": [{"returns": [0.01, 0.02], "dates": dates}]}])


@pytest.mark.parametrize("center", [True, False])
def test_every_pair_against_a_plain_loop(center):
    random = np.random.default_rng(0)
    bars = [np.sort(random.choice(120, size, replace=False)) for size in (120, 90, 60, 70, 10)]
    series = [noise(seed, len(each), 0.02) for seed, each in enumerate(bars)]
    series[3][:] = 0.01
    for i, row in enumerate(Overlay.of(series, bars).cosines(center)):
        for j in set(range(5)) - {i}:
            x, y = series[i][np.isin(bars[i], bars[j])], series[j][np.isin(bars[j], bars[i])]
            if 4 in (i, j) or (center and 3 in (i, j)):
                assert np.isnan(row[j])
            else:
                x, y = x - center * x.mean(), y - center * y.mean()
                assert row[j] == pytest.approx(x @ y / np.linalg.norm(x) / np.linalg.norm(y))
