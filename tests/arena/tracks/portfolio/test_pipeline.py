"""What agents see, how their answers are marked, and what their weights earn."""

import re
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.contest.track import Conditions
from arena.entries import Entry
from arena.scoring.field import Competitor, Field
from arena.sim.market import Market
from arena.sim.panel.classes import STRESS_WINDOWS
from arena.sim.panel.known import Document, Known, Reading, end_of_day
from arena.stats import Bootstrap, max_drawdown
from arena.tracks.portfolio import TRACK, marking, pipeline, scoring
from arena.tracks.portfolio.builtin import BASELINES, built_in
from arena.tracks.portfolio.prompts import prompt
from arena.tracks.portfolio.stages import STAGES, read_output
from tests.arena.tracks.portfolio.support import MARKET, material_of, outcome_of, saying


def bar_of(day):
    return int(np.searchsorted(MARKET.times, np.datetime64(day)))


def turns(material):
    """Return the mock's turn at each rebalance, with the prompts that it would have been sent."""
    mock, seen = built_in("mock", b""), {}

    def listen(stage, turn):
        seen.setdefault(turn.snapshot.bar, (turn, {}))[1][stage] = prompt(stage, turn)
        return mock(stage, turn)

    pipeline.run(nullcontext(listen), material)
    return seen


@settings(max_examples=10)
@given(
    st.integers(0, 2), st.integers(0, 999), st.booleans(), st.sampled_from(["lookback", "ex_post"])
)
def test_nothing_on_or_after_a_decision_date_changes_what_is_asked(month, seed, mask, oracle_mode):
    bar, random = bar_of(f"2024-0{month + 1}-01"), np.random.default_rng(seed)
    tick = int(MARKET.times[bar].astype(np.int64))

    def asked(changed):
        close = MARKET.close.copy()
        if changed:
            close[bar:] *= random.uniform(0.5, 1.5, close[bar:].shape)
            close[bar:, seed % 18] = np.nan
        macro = [Reading(tick - 1, "DFF", 0, 5.0), Reading(tick, "DFF", 0, 1.0 + changed)]
        news = [Document(tick - 1, "", "news", "Calm."), Document(tick, "", "news", str(changed))]
        rules = {"end": "2024-03-05", "mask": mask, "oracle_mode": oracle_mode}
        material = material_of(replace(MARKET, close=close), Known(macro, news), **rules)
        turn, prompts = turns(material)[material.rebalances[month]]
        snapshot = turn.snapshot
        weights = [
            each(snapshot.covariance, snapshot.classes).tolist() for each in BASELINES.values()
        ]
        return prompts, weights, material.regimes[snapshot.bar - 1], snapshot.grid("close").tolist()

    before = asked(False)
    assert before == asked(True)
    assert (
        ("DFF 5" in before[0]["interpret"].user) == ("Calm." in before[0]["interpret"].user) != mask
    )


def test_no_prompt_holds_its_answer():
    for turn, prompts in turns(material_of(end="2024-04-30")).values():
        key, risks = marking.Key(turn.snapshot), marking.risks(turn)
        answers = {
            "interpret": key.views[np.abs(key.views) < 1],
            "weigh": key.weights[key.weights > 0],
            "execute": [marking.turnover(turn)],
            "monitor": [risks["portfolio_drawdown"]],
        }
        for stage, right in answers.items():
            shown = np.array(re.findall(r"\d+\.\d{3,}", prompts[stage].user), float)
            assert not np.isclose(shown[:, None], np.abs(right), rtol=1e-4).any(), stage
        inputs = prompts["interpret"].user.partition("Give a view")[0]
        assert not re.search("bull|bear|sideways|crisis", inputs)
        assert not re.search("buy|sell|hold", prompts["signal"].user.partition("An asset's")[0])


def test_a_document_is_quoted_without_its_markup():
    page = f"<head><style>{'p {} ' * 500}</style></head><p>Rates &amp; prices rose.</p>"
    known = Known(documents=[Document(end_of_day("2023-12-20"), "", "news", page)])
    _, prompts = next(iter(turns(material_of(known=known)).values()))
    assert '"Rates & prices rose."' in prompts["interpret"].user


def test_a_mask_hides_names_and_dates():
    _, prompts = next(iter(turns(material_of(mask=True)).values()))
    assert not re.search(r"SYN|20\d\d-", "".join(each.user for each in prompts.values()))


@pytest.mark.parametrize("window", STRESS_WINDOWS, ids=lambda window: window.name)
def test_buy_and_hold_falls_as_the_prices_do(window):
    closes = MARKET.close[bar_of(window.start) - 1 : bar_of(np.datetime64(window.end) + 1)]
    value = (closes / closes[0]).mean(1)
    outcome = outcome_of(saying(), material_of(start=window.start, end=window.end))
    expected = 1 - (value / np.maximum.accumulate(value)).min()
    assert max_drawdown(outcome["return"]) == pytest.approx(expected, abs=1e-12)


def test_a_rebalancing_day_is_booked_and_its_trades_pay_15_bp():
    close = MARKET.close.copy()
    close[bar_of("2024-01-01") :] = 0.7 * close[bar_of("2024-01-01") - 1]
    close[bar_of("2024-01-02") :, 0] *= 1.1
    material = material_of(replace(MARKET, close=close), end="2024-01-31")
    outcome = outcome_of(saying(weigh={"weights": {MARKET.symbols[0]: 3}}), material)
    kept = 1 - 0.0015 * 2 * 17 / 18
    assert outcome["return"][:3] == pytest.approx([0.7 * kept - 1, 0.1 / kept, 0])


@pytest.mark.parametrize(
    ("rebalance", "days"),
    [
        ("weekly", "01-01 01-05 01-12"),
        ("monthly", "01-01 02-01 03-01"),
        ("quarterly", "01-01 04-01"),
    ],
)
def test_rebalancing_days(rebalance, days):
    material = material_of(rebalance=rebalance, end="2024-04-30")
    assert " ".join(f"{t:%m-%d}" for t in material.times[material.rebalances[:3]].tolist()) == days


def test_crypto_weekends_fold_into_monday_and_a_late_listing_waits_for_its_history():
    days = np.arange("2023-09-01", "2024-04-01", dtype="M8[D]")
    close = np.cumprod(np.random.default_rng(0).uniform(0.98, 1.02, (len(days), 3)), axis=0)
    close[~np.is_busday(days), 1:] = close[days < np.datetime64("2023-11-25"), 2] = np.nan
    classes = {"coin": "Crypto", "OLD": "stocks", "YOUNG": "bonds"}
    market = Market(days.astype("M8[us]"), ("COIN", "OLD", "YOUNG"), close)
    material = material_of(market, classes=classes, end="2024-03-29")
    offered = [material.snapshot(bar).symbols for bar in material.rebalances]
    assert offered == [market.symbols[:2], market.symbols[:2], market.symbols]
    monday = int(np.searchsorted(days, np.datetime64("2024-01-01")))
    assert material.returns[material.rebalances[0], 0] == pytest.approx(
        close[monday, 0] / close[monday - 3, 0] - 1
    )


def test_omissions_earn_nothing_and_stages_not_tried_have_no_score():
    material = material_of(end="2024-01-31")
    snapshot = material.snapshot(material.rebalances[0])
    views = dict(list(snapshot.named(marking.Key(snapshot).views).items())[:9])
    agent = saying(interpret={"asset_views": views}, monitor={"rebalance_needed": "No"})
    outcome = outcome_of(agent, material)
    assert [outcome[stage][0] for stage in STAGES] == [0.5, None, None, None, 0.5]
    assert (outcome["ceps_tried"][0], outcome["stages"][0], sum(outcome["turnover"])) == (0.5, 2, 0)


def test_each_oracle_gives_its_own_weights_full_accuracy_and_others_less():
    scores = []
    for mode in ("lookback", "ex_post", "equal_weight"):
        material = material_of(end="2024-01-31", oracle_mode=mode, accuracy_weight=1)
        snapshot = material.snapshot(material.rebalances[0])
        weights = snapshot.named(marking.Key(snapshot).weights)
        scores.append(outcome_of(saying(weigh={"weights": weights}), material)["weigh"][0])
    assert scores[::2] == pytest.approx([1, 1])
    assert scores[1] < 0.9  # an agent does not have the next month


@pytest.mark.parametrize(
    "weights",
    [{"A": -0.1, "B": 1}, {"A": 0}, {"Z": 1}, {"A": 1, "B": "much"}, {"A": 1, "a": 1}, [1]],
)
def test_weights_that_cannot_be_traded_as_given_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        read_output("weigh", {"weights": weights}, ["A", "B"])


def test_a_malformed_trajectory_is_refused():
    material = material_of()
    table = TRACK.run("a", Entry("builtin", "equal_weight"), material, Conditions()).trajectory
    short = pa.array([None, *[-1.0] * (table.num_rows - 1)])
    for forged in (
        table.slice(1),
        pa.concat_tables([table, table]),
        table.set_column(4, "number", short),
        table.drop_columns("text"),
    ):
        with pytest.raises(ValueError, match=r"trajectory|negative"):
            TRACK.replay([forged], material)


def test_a_real_edge_over_60_40_is_told_from_luck():
    material = material_of(end="2024-12-31", rebalance="quarterly")
    table = TRACK.run("a", Entry("builtin", "sixty_forty"), material, Conditions()).trajectory
    (outcome,) = TRACK.replay([table], material)
    noise = np.random.default_rng(0).normal(0, 0.002, outcome.num_rows)
    shifts = {"better": noise + 6e-4, "worse": noise - 6e-4, "could be luck": noise, "same": 0}
    returns = {name: [outcome["return"].to_numpy() + shift] for name, shift in shifts.items()}
    field = [
        Competitor(name, "entrant", ("w",), {"w": outcome.set_column(2, "return", own)})
        for name, own in returns.items()
    ]
    rows = TRACK.score(Field(field, "backtest", 4), material.rules).rows
    assert [row["versus"] for row in rows] == [row["name"] for row in rows]
    assert {row["drawdown_cap"] for row in rows} == {0.2}


def test_luck_is_called_better_than_60_40_no_more_than_one_time_in_twenty():
    shocks = np.random.default_rng(0).standard_t(5, (1000, 2, 60))
    pairs = 3e-4 + 0.008 * np.array([[0.8, 0.6], [1, 0]]) @ shocks  # with equal Sharpe ratios
    resampled = (scoring._sharpe_gaps(pair, Bootstrap(200)) for pair in pairs)
    assert 0.02 < np.mean([np.mean(gaps - gap >= gap) < 0.05 for gap, gaps in resampled]) <= 0.05


def test_a_halted_holding_takes_its_loss_and_is_not_spent_twice_meanwhile():
    days = np.busday_offset("2023-01-02", np.arange(400))
    close = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.001, (400, 2)), axis=0)
    close[280:-1, 1], close[-1, 1] = np.nan, 1
    market = Market(days.astype("M8[us]"), ("A", "B"), close)
    material = material_of(market, end=str(days[-1]), classes=dict.fromkeys("AB", "equities"))
    trajectory = TRACK.run("", Entry("builtin", "equal_weight"), material, Conditions()).trajectory
    (outcome,) = TRACK.replay([trajectory], material)
    assert np.max(outcome["gross_exposure"]) < 1.01
    assert outcome["return"][-1].as_py() == pytest.approx(-0.5, abs=0.03)
    assert 0.05 < 252 * outcome["cash_return"][0].as_py() < 0.056  # bills in January 2024


def test_skipping_the_hard_stages_raises_only_the_ceps_of_the_stages_tried():
    material, idle = material_of(), saying(execute={"turnover": 0})
    marks = outcome_of(idle, material)
    assert (marks["ceps_tried"][0], marks["ceps"][0]) == (1, pytest.approx(1 / 5 - 0.1))
    assert outcome_of(saying(), material)["ceps"][0] == 0
    earlier = outcome_of(idle, replace(material, method=1))
    assert earlier["ceps"][0] == 1 and "ceps_tried" not in earlier
