"""False certification and power, by simulation through the real scorer and simulator."""

import numpy as np
import pytest
from pytest import approx

import arena
from arena import stats
from arena.audit import calibration, forecasts, markets, verdicts
from arena.audit.markets import DEVIATION
from arena.audit.nulls import NULLS
from tests import support

LUCK = {(each.name, each.bars): each for each in calibration.luck_experiments()}
SKILL = {(each.name, each.bars): each for each in calibration.skill_experiments()}
FORECAST = {(each.name, each.bars): each for each in calibration.forecast_experiments()}
SHAPES = {
    "AR(1) 0.9": ("autocorrelation", 0.9),
    "mean of 5 at lag 1": ("autocorrelation", 0.8),
    **{name: ("skew", int(name[5:7])) for name in NULLS if name.startswith("skew")},
}


def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("null", NULLS)
def test_a_null_has_no_edge_and_the_shape_that_it_is_named_for(null):
    shape = stats.moments(NULLS[null](random(), (500, 1000)).ravel())
    assert (shape.mean, shape.deviation) == (approx(0, abs=0.02), approx(1, abs=0.05))
    if null in SHAPES:
        figure, value = SHAPES[null]
        assert getattr(shape, figure) == approx(value, rel=0.12)


@pytest.mark.parametrize("key", [key for key in LUCK if key[1] == 252], ids=str)
def test_the_best_of_fifty_with_no_skill_is_seldom_certified(key):
    assert LUCK[key].measure(60, random()).certified <= 0.1  # 5%, and two standard errors


@pytest.mark.parametrize(("bars", "trials"), [(191, 1), (191, 3), (383, 1)])
def test_a_drifting_mean_seldom_passes_as_one_of_a_few_trials(bars, trials):
    edges = NULLS["drifting mean 0.95"](random(), (4000 * trials, bars))
    assert 0.02 < verdicts.deflation_passed(edges, trials).reshape(4000, -1).any(1).mean() <= 0.05


@pytest.mark.parametrize(("name", "share"), [("Sharpe 3", 0.86), ("simulated: Sharpe 2", 0.53)])
def test_power_on_three_years(name, share):
    assert SKILL[name, 756].measure(250, random()).certified == approx(share, abs=0.08)


@pytest.mark.parametrize("null", forecasts.UNSKILLED)
def test_the_best_of_fifty_rankings_with_no_skill_is_seldom_certified(null):
    assert FORECAST[f"forecast: {null}", 2520].measure(40, random()).certified <= 0.1


def test_ten_years_of_weekly_rankings_show_a_correlation_of_five_percent():
    assert FORECAST["forecast: 0.05 on 100 symbols", 2520].measure(20, random()).certified >= 0.9


def test_testing_standings_every_week_needs_its_allowance(monkeypatch):
    looks = LUCK["standings, at any weekly look", 2520]
    assert looks.measure(40, random()).certified <= 0.1
    monkeypatch.setattr("arena.scoring.gates.ENDLESS_LOOKS", 1)
    monkeypatch.setattr(calibration, "ENDLESS_LOOKS", 1)
    assert looks.measure(40, random()).certified > 0.1


@pytest.mark.parametrize(
    ("lucky", "fields", "code", "words"),
    [(True, 1000, 1, "Missed: rigged"), (False, 1000, 0, "is met"), (True, 9, 0, "No target")],
)
def test_a_missed_target_fails_the_audit(monkeypatch, lucky, fields, code, words):
    rigged = calibration.Experiment("rigged", 1, lambda _, n, bars: np.full((2, n), lucky))
    monkeypatch.setattr(calibration, "luck_experiments", lambda: [rigged])
    for others in "skill_experiments", "forecast_experiments", "few_trials_experiments":
        monkeypatch.setattr(calibration, others, list)
    command = "audit", "--calibrate", "--fields", fields
    assert words in support.arena(*command, exit_code=code).output
    support.arena(*command, "--json", exit_code=code)


def test_scoring_only_the_hopeful_gives_the_whole_boards_verdicts():
    records = (NULLS["skew +6, gamma"](random(), (50, 378)) + 0.15) * DEVIATION
    rows = arena.rank({f"{n:02}": record for n, record in enumerate(records)}).rows
    eligible = [row.eligible for row in sorted(rows, key=lambda row: row.name)]
    assert 5 < sum(eligible) < 45
    assert verdicts.of_handed_in(records)[0].tolist() == eligible


def test_the_simulator_gives_random_agents_the_returns_that_they_were_screened_on(monkeypatch):
    screened, simulated = [], []
    monkeypatch.setattr(
        verdicts, "could_pass", lambda edges: screened.append(edges) or np.arange(3)
    )
    monkeypatch.setattr(verdicts, "of_outcomes", lambda found: simulated.extend(found) or False)
    markets.RANDOM_AGENTS["`stocks`"](random(), 3, 252)
    for edge, outcome in zip(screened[0], simulated, strict=True):
        returns, market = (np.array(outcome[name]) for name in ("return", "market_return"))
        assert returns - np.polyfit(market, returns, 1)[0] * market == approx(edge, abs=2e-4)
