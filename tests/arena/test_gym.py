import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from arena.api.backtest import Backtest, Entrants, read_rules
from arena.entries import Entry
from arena.gym import TradingEnv, TradingVectorEnv
from tests.support import ROOT, run_page

RULES = {"synthetic": {"symbols": 3, "bars": 60}, "costs": "realistic"}
SMALL = {"data": "synthetic", "rules": RULES, "seed": 7}

SOURCE = b"""
def decide(obs):
    return dict(zip(obs.symbols, 0.3 * (obs.closes[-1] > obs.closes[-3]) + 0.2 * obs.weights))
"""


def policy(observation):
    closes = observation["closes"]
    return 0.3 * (closes[..., -1, :] > closes[..., -3, :]) + 0.2 * observation["weights"]


def rewards_of(env, **seed):
    observation, rewards, truncated = env.reset(**seed)[0], [], False
    while not np.all(truncated):
        observation, reward, _, truncated, _ = env.step(policy(observation))
        assert observation in env.observation_space
        rewards.append(reward)
    return np.transpose(rewards)


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker():
    check_env(gymnasium.make("arena/Trading-v0", **SMALL).unwrapped)


def test_both_give_the_returns_of_a_backtest():
    entrants = Entrants({"mine": Entry("code", "mine.py", {"mine.py": SOURCE})})
    board = Backtest.on("synthetic", read_rules(**RULES, seeds=3), 7).run(entrants)
    (mine,) = (each for each in board.field.competitors if each.name == "mine")
    (outcome,) = mine.outcomes.values()
    expected = outcome["return"].to_numpy().reshape(3, -1)
    assert expected.any()
    assert np.array_equal(rewards_of(gymnasium.make_vec("arena/Trading-v0", 3, **SMALL)), expected)
    env = TradingEnv(**SMALL)
    assert np.array_equal(rewards_of(env), expected[0])
    assert not np.array_equal(rewards_of(env), expected[0])
    assert np.array_equal(rewards_of(env, seed=7), expected[0])


def test_the_vector_environment_restarts_on_the_step_after_the_end():
    env = RecordEpisodeStatistics(TradingVectorEnv(2, **SMALL))
    rewards_of(env)
    assert list(env.length_queue) == [45, 45]
    observation, rewards, terminated, truncated, _ = env.step(env.action_space.sample())
    assert not np.any([*observation["weights"].flat, *rewards, *terminated, *truncated])


def test_violations_are_reported_and_nan_is_one():
    env = TradingVectorEnv(3, **SMALL)
    env.reset()
    *_, info = env.step([[1, 1, 1], [0, 0, 1], [np.nan, 0, 0]])
    assert info["violation"].tolist() == ["leverage", "", "non_finite_weight"]
    assert info["_violation"].tolist() == [True, False, True]


@pytest.mark.filterwarnings("error")
def test_weights_whose_sum_overflows_are_blocked_with_no_warning():
    env = TradingVectorEnv(3, **SMALL)
    env.reset()
    assert env.step(np.full((3, 3), 1.7e308))[-1]["violation"].tolist() == ["leverage"] * 3


def test_ruin_terminates_an_episode(tmp_path):
    prices = tmp_path / "prices.csv"
    rows = [f"2024-01-0{day},A,{close}" for day, close in enumerate([10, 10, 25, 25], 1)]
    prices.write_text("\n".join(["date,symbol,close", *rows]))
    env = TradingEnv(prices)
    env.reset()
    env.step([-1])
    assert env.step([-1])[1:] == (-1, True, False, {"violation": "ruin"})


def test_misuse_is_refused():
    env = TradingEnv(**SMALL)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(3))
    env.reset()
    with pytest.raises(ValueError, match=r"shape \(3,\), got \(2,\)"):
        env.step(np.zeros(2))
    rewards_of(env)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.zeros(3))


def test_the_page_runs(tmp_path, monkeypatch, capsys):
    run_page(ROOT / "docs/python.md", tmp_path, monkeypatch, "Gymnasium")
    assert "growth" in capsys.readouterr().out
