import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import arena
from arena.cli.output import jsonable
from arena.scoring.columns import COLUMNS, DIAGNOSTIC_COLUMNS
from arena.scoring.copies import copy_factor
from arena.scoring.deflation import deflate
from arena.scoring.ranking import rank_submissions
from arena.scoring.submissions import Submission, SubmittedRun
from tests.arena.scoring.fields import noise
from tests.stats.vectors import cases
from tests.support import ROOT

SKILL = noise(0, 756, 3)
OWN_FIGURES = ("z", "dsr", "failed_gates", "bootstrap_p", "annual_sharpe_low", "bars_needed")
# SharpeBench's gates, and what it derives from its own DSR and trial count.
THEIRS_ALONE = {
    *("rank_eligible", "rank_ordinal", "passed_k", "mandate_ok", "composite", "deflated_sharpe"),
    *("effective_n_trials", "trials_sr_std", "trials_sr_std_source", "dsr_per_cost"),
    *("selection_median_dsr", "selection_gap", "runs_submitted", "runs_scored"),
}


def row(*runs, **options):
    return arena.rank({"entry": runs}, **options).rows[0]


def submitted(*, events=(), **options):
    return rank_submissions([Submission("a", [SubmittedRun(SKILL, events)], **options)]).rows[0]


@cases("rank_board")
def test_figures_that_do_not_depend_on_the_gates_match_sharpebench(case):
    def run(returns, trace=None, **rest):
        return SubmittedRun(returns, trace["events"] if trace else (), **rest)

    seeds = case.args["config"].get("execution_seeds_per_window", 1)
    board = rank_submissions(
        [
            Submission(each["agent_id"], [run(**r) for r in each["runs"]], seeds_per_window=seeds)
            for each in case.args["submissions"]
        ]
    )
    ours = {each.name: each for each in board.rows}
    for expected in case.expected:
        found = ours[expected["agent_id"]]
        renamed = {
            "agent_id": found.name,
            "process_ok": "process" not in found.failed_gates,
            "pooled_observations": found.observations,
        }
        case.match(found | renamed, {k: v for k, v in expected.items() if k not in THEIRS_ALONE})


def test_skill_ranks_and_raw_return_does_not():
    board = arena.rank(
        {"wild": [noise(1, 756, 1.5, 0.05)], "b": [SKILL], "a": [SKILL], "best": [noise(2, 756, 5)]}
    )
    assert board.evidence == "self-reported"
    places = [(each.name, each["rank"], each.place) for each in board.rows]
    assert places[:3] == [("best", 1, 1), ("a", 2, 2), ("b", 3, 3)]
    wild = board.rows[-1]
    assert wild.raw_return > board.rows[1].raw_return
    assert (wild.rank, wild.failed_gates) == (None, ["deflation", "mandate"])
    assert "the cap is 30%" in wild.reasons[0]
    assert f"about {wild.bars_needed:,} more bars" in wild.reasons[1]
    assert wild.reasons[1] in " ".join(str(board).split())


def test_rows_are_complete_json_and_pickle():
    board = arena.rank({"a": [SKILL], "none": []})
    assert json.loads(json.dumps(board.rows, allow_nan=False)) == jsonable(board)["rows"]
    assert pickle.loads(pickle.dumps(board)) == board
    full, empty = board.rows
    assert set(full) == set(empty) >= {column.key for column in COLUMNS + DIAGNOSTIC_COLUMNS}
    assert (empty.z, empty.failed_gates) == (None, ["process"])
    assert full.z == deflate(SKILL, 50).z
    assert full.annual_sharpe_low < full.annual_sharpe == approx(3)
    assert not hasattr(full, "zz")


@given(st.lists(st.lists(st.floats(-2, 1e40), min_size=1, max_size=25), max_size=3))
def test_any_finite_returns_give_a_finite_row_with_reasons(runs):
    found = row(*runs, resamples=100)
    json.dumps(found, allow_nan=False)
    assert "process" not in found.failed_gates or found.reasons
    assert not found.eligible


@pytest.mark.parametrize(
    "runs",
    [SKILL, SKILL.tolist(), SKILL[None], pd.Series(SKILL), [pl.Series(SKILL)], pd.DataFrame(SKILL)],
)
def test_any_kind_of_runs(runs):
    assert arena.rank({"entry": runs}).rows[0] == row(SKILL)


def test_rivals_move_no_verdict():
    rivals = {"short": [[0.5, 0.4]], "outlier": [noise(1, 756, 90, 0.03)], "copy": [SKILL * 0.9]}
    crowded = {each.name: each for each in arena.rank({**rivals, "entry": [SKILL]}).rows}
    assert [crowded["entry"][key] for key in OWN_FIGURES] == [row(SKILL)[k] for k in OWN_FIGURES]


def test_trials_are_the_field_or_fifty_plus_those_declared():
    assert row(SKILL, trials=12).trials == row(SKILL, trials={"entry": 12}).trials == 61
    assert arena.rank({str(n): [SKILL[:9]] for n in range(70)}).rows[0].trials == 70
    swept = submitted(candidates=[SKILL, noise(1, 756), noise(2, 756)])
    assert swept.trials == 52
    assert swept.selection_gap == approx(swept.dsr - swept.selection_median_dsr)
    assert swept.selection_gap > 0.9


def test_copies_add_nothing_even_if_trimmed_or_shifted():
    run = noise(3, 252, 2)
    alone, copied = row(run), row(*[run] * 20)
    assert copied.copies == approx(20)
    assert copied.z == approx(alone.z, abs=0.15)
    assert copied.bootstrap_p == approx(alone.bootstrap_p, abs=0.03)
    assert "repeat one another" in copied.reasons[0]
    assert not row(*(run[cut:] for cut in range(20))).eligible
    assert not row(*(np.roll(run, 3 * shift) for shift in range(20))).eligible
    assert row(*np.split(SKILL, 3)).eligible


def test_copy_factor_matches_a_plain_loop():
    base = noise(4, 300)
    runs = [base[:40], base, noise(5, 130) + base[:130] / 3, base[7:200] * 2, noise(6, 20)]
    centred, shared = [run - run.mean() for run in runs], 0
    for index, one in enumerate(centred):
        for other in centred[:index]:
            best = np.correlate(one, other, "full").max()
            copied = best > 0.5 * np.sqrt((one @ one) * (other @ other))
            shared += best if copied else one[: len(other)] @ other[: len(one)]
    assert copy_factor(runs) == approx(1 + 2 * shared / sum(run @ run for run in centred))
    assert copy_factor([base, -base]) == copy_factor([np.zeros(5)] * 2) == 1


def test_seeds_add_no_observations():
    assert row(*[SKILL] * 4, seeds_per_window=4).z == approx(row(SKILL).z)


def test_every_run_must_have_an_edge():
    good = np.split(noise(1, 1000, 5), 2)
    assert row(*good, noise(2, 100, -0.1)).failed_gates == ["reliability"]
    assert row(*good, noise(2, 100, 0.5)).eligible
    strict = row(*good, noise(2, 100, 0.5), cell_psr=0.9)
    assert strict.reasons == ["Its edge missed a PSR of 0.9 in 1 of 3 runs."]


@pytest.mark.parametrize(
    ("runs", "fault"),
    [
        ([[0.001] * 120], "near_constant"),
        ([0.001 + noise(0, 756) / 100], "near_constant"),
        ([[0.001 * step] * 200 for step in (1, 5, 2)], "near_constant"),
        ([np.r_[SKILL, -1, SKILL + 0.01]], "ruin"),
    ],
)
def test_process_faults(runs, fault):
    found = row(*runs)
    assert (found.faults, found.eligible, found.process_score) == ([fault], False, 0)


def test_a_tiny_series_is_judged_at_two_percent_a_year():
    volatility = 0.01 * 252**0.5
    assert row(SKILL * 0.01 / volatility).annual_sharpe == approx(1.5)


def test_every_statistic_sees_the_same_excess_returns():
    found = row(noise(0, 500, 252**0.5, 0.0001), risk_free=0.0504)
    assert found.sortino < 0 < found.raw_return
    assert found.in_sample_sharpe == approx(-1)
    assert max(found.psr, found.dsr) < 0.001


def test_a_benchmark_is_subtracted():
    assert not row(SKILL + noise(1, 756), benchmark=SKILL).eligible
    assert row(SKILL + 0.001, benchmark=SKILL).faults == ["near_constant"]
    halves = np.split(SKILL, 2)
    whole, each = np.full(756, 0.001), np.full(378, 0.001)
    assert row(*halves, benchmark=whole) == row(*halves, benchmark=each)
    assert row(*halves, benchmark=whole).annual_sharpe == approx(3 - 252**0.5 / 10)


def test_decay_is_measured_over_runs():
    found = row(*(noise(seed, 200, sharpe) for seed, sharpe in enumerate([4, 2, 1])))
    assert (found.edge_half_life, found.retention) == approx((1, 0.375))
    assert found.monotone_decay


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: arena.rank({}), "nothing to rank"),
        (lambda: arena.rank([SKILL]), "by name"),
        (lambda: arena.rank({" ": [SKILL]}), "name of its own"),
        (lambda: arena.rank({1: [SKILL], "1": [SKILL]}), "2 are named '1'"),
        (lambda: arena.rank({"a": 0.1}), "entry 'a': run 1 must be one series"),
        (lambda: row(SKILL, [0.1, np.nan]), "entry 'entry': run 2 has nan at position 1"),
        (lambda: row(SKILL, periods_per_year=0), "periods_per_year"),
        (lambda: row(SKILL, max_drawdwon=0.1), "did you mean 'max_drawdown'"),
        (lambda: row(SKILL, max_drawdown=30), "max_drawdown"),
        (lambda: row(SKILL, trials={"entyr": 500}), "not an entry"),
        (lambda: row(SKILL, trials=-4), "whole number"),
        (lambda: row(SKILL, seeds_per_window=2), "windows of 2 seeds"),
        (lambda: row(SKILL, SKILL[1:], seeds_per_window=2), "one length"),
        (lambda: row(SKILL, benchmark=SKILL[1:]), "755 returns for 756 bars"),
        (lambda: row(SKILL, risk_free=4), "fraction"),
        (lambda: row(*[SKILL] * 2000), "too many"),
        (lambda: submitted(events=[{"event": "denylist_bypas"}]), "did you mean"),
        (lambda: submitted(events=[{"event": "order_placed", "gate": False}]), "risk_gate_passed"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_manual_names_each_key_of_a_row():
    page = ROOT / "docs/scoring.md"
    assert [key for key in row(SKILL) if f"`{key}`" not in page.read_text()] == []


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        (100 * np.cumprod(1 + SKILL), "looks like prices"),
        (1 + SKILL, "looks like prices"),
        (np.cumprod(1 + SKILL) - 1, "running total"),
    ],
)
def test_levels_are_refused_as_an_entry_and_as_a_benchmark(levels, words):
    with pytest.raises(ValueError, match=f"run 1 .*{words}"):
        arena.rank({"a": levels})
    with pytest.raises(ValueError, match=f"the benchmark .*{words}"):
        arena.rank({"a": SKILL}, benchmark=levels)


def test_a_year_is_counted_from_each_entrys_dates():
    values = np.append(np.nan, noise(0, 95, 2))  # as `pct_change` leaves them
    dated = {
        freq: pd.Series(values, pd.date_range("2015-01-31", periods=96, freq=freq))
        for freq in ("ME", "D", "B")
    }
    board = arena.rank(dated)
    found = {row.name: row.annual_sharpe for row in board.rows}
    assert found == approx({"ME": 2 * (12 / 252) ** 0.5, "D": 2 * (365 / 252) ** 0.5, "B": 2})
    assert "A year is 12 or 252 or 365 bars" in str(board)
    assert [row.annual_sharpe for row in arena.rank(dated, 252).rows] == approx([2, 2, 2])


def test_a_benchmark_may_start_with_a_gap_and_be_a_frame():
    days, market = pd.bdate_range("2021-01-04", periods=757), np.append(np.nan, noise(1, 756))
    own = pd.Series(np.append(np.nan, SKILL) + market, days)
    plain = arena.rank({"a": own.to_numpy()[1:]}, benchmark=market[1:]).rows[0].z
    for given_as in pd.Series(market, days), pl.DataFrame({"date": days.values, "r": market}):
        assert arena.rank({"a": own}, benchmark=given_as).rows[0].z == plain


@pytest.mark.parametrize("option", ["trials", "periods_per_year", "seeds_per_window", "risk_free"])
def test_an_option_given_as_text_is_refused(option):
    with pytest.raises(ValueError, match="not '2'"):
        arena.rank({"a": [SKILL, SKILL]}, **{option: "2"})


def test_a_column_of_dates_is_no_entry():
    frame = pd.DataFrame({"date": pd.bdate_range("2021-01-04", periods=756), "a": SKILL})
    with pytest.raises(ValueError, match="found datetime64"):
        arena.rank(frame)
