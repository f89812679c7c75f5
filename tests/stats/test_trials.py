import math

import numpy as np
import pytest
from scipy.stats import norm

from arena.stats.trials import effective_trials

NOISE = np.random.default_rng(0).normal(size=(201, 1000))
DAYS = np.arange(1000)


def test_copies_count_as_one_whatever_their_size_or_mean():
    assert effective_trials([NOISE[0] * size + size for size in range(1, 50)]) == 1


def test_a_flat_series_is_no_trial():
    assert effective_trials([np.zeros(50), np.full(50, 0.1)]) == 0
    assert effective_trials([np.zeros(1000), NOISE[0]]) == 1


def test_a_strategy_and_its_opposite_are_two():
    assert effective_trials([NOISE[0], -NOISE[0]]) == 2


@pytest.mark.parametrize("bars", [60, 1000])
@pytest.mark.parametrize("count", [3, 20, 200])
def test_independent_series_count_as_about_themselves(count, bars):
    assert 0.8 * count <= effective_trials(list(NOISE[:count, :bars])) <= count


@pytest.mark.parametrize("correlation", [0.5, 0.9])
def test_it_agrees_with_the_best_of_fresh_correlated_draws(correlation):
    def mixed(draws):
        return math.sqrt(correlation) * draws[0] + math.sqrt(1 - correlation) * draws[1:]

    best = mixed(np.random.default_rng(1).normal(size=(201, 20_000))).max(0)
    true = math.log(0.95) / norm.logcdf(np.quantile(best, 0.95))
    assert 0.8 * true <= effective_trials(list(mixed(NOISE))) <= 1.4 * true


def test_many_copies_hide_no_other_variant():
    assert 17 <= effective_trials([*[NOISE[0]] * 3000, *NOISE[1:20]]) <= 25


def test_series_are_matched_by_time():
    late = [NOISE[0, start:] for start in range(20)]
    assert effective_trials(late, [DAYS[start:] for start in range(20)]) == 2
    assert effective_trials(late) == 2
    # The same numbers in other years are other trials, however many years there are.
    assert effective_trials([NOISE[0]] * 3, [DAYS + 1000 * n for n in range(3)]) == 3
    assert effective_trials([NOISE[0]] * 40, [DAYS + 1000 * n for n in range(40)]) >= 34


def test_a_busy_calendar_takes_nothing_from_a_slow_one():
    minutes = np.random.default_rng(2).normal(size=100_000)
    clocks = [np.arange(100_000), *[DAYS * 1440] * 50, *[DAYS[:40] * 43_200] * 50]
    assert 85 <= effective_trials([minutes, *NOISE[:50], *NOISE[50:100, :40]], clocks) <= 101
