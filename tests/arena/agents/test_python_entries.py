"""`decide(obs)`: what it is shown, and what it may answer."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.bars_guest import MAX_RATIONALE
from arena.agents.launch import open_agent
from arena.agents.limits import Limits
from arena.agents.observation import History
from arena.entries.failures import EntryFailedError
from tests.arena.agents.support import RISK, failure, flat, folder, make_stage, play, script

pytestmark = pytest.mark.usefixtures("bubblewrap")

NAN = float("nan")


@pytest.mark.parametrize("trusted", [False, True])
def test_the_observation(trusted):
    entry = script("""
        import json
        def decide(obs):
            arrays = obs.closes, obs.volumes, obs.weights
            assert type(obs.symbols) is tuple and not any(a.flags.writeable for a in arrays)
            facts = obs.symbols, obs.equity, obs.time.isoformat(), obs.seed, obs.risk, obs.briefing
            print(json.dumps([*facts, *(a.tolist() for a in arrays)]))
    """)
    stage = make_stage(briefing="Rates rose.")
    close, volume = stage.market.close, stage.market.volume
    close[:3, 0] = volume[:3, 0] = close[2, 2] = NAN
    holdings = replace(flat(stage), weights=np.arange(6.0).reshape(2, 3), equity=np.array([1, 0.9]))
    with open_agent(entry, stage, Limits(), trusted) as agent:
        agent.decide(2, holdings)
        agent.decide(4, holdings)
    early, _, _, late = map(json.loads, agent.log.splitlines())
    assert early[:6] == [["S01", "S02"], 1, "2020-01-03T00:00:00+00:00", 11, RISK, "Rates rose."]
    np.testing.assert_array_equal(early[6], close[:3, 1:])
    assert late[:4] == [["S01", "S02", "S00"], 0.9, "2020-01-05T00:00:00+00:00", 12]
    np.testing.assert_array_equal(late[6], close[:5, [1, 2, 0]])
    np.testing.assert_array_equal(late[7], volume[:5, [1, 2, 0]])
    assert late[8] == [4, 5, 3]


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 3)), min_size=1, max_size=30))
def test_history_is_every_bar_padded_with_nan(steps):
    history, expected = History(2), np.empty((2, 0, 0))
    for bars, listed in steps:
        new = np.random.default_rng(bars).random((2, bars, expected.shape[2] + listed))
        padded = np.pad(expected, [(0, 0), (0, 0), (0, listed)], constant_values=NAN)
        expected = np.concatenate([padded, new], axis=1)
        np.testing.assert_array_equal(history.extend(new), expected)


def test_every_form_of_answer_from_an_ordinary_scientific_entry():
    entry = script(r"""
        import os, sys
        import numpy as np, pandas as pd, scipy.linalg
        ANSWERS = [
            {"S01": np.float32(0.5), "S02": np.int64(-1)},
            None,
            {},
            pd.Series(scipy.linalg.solve(np.eye(2), [0.25, 0.75]), ["S02", "S00"]),
            {"S00": float("nan"), "S01": float("inf")},
            {"weights": {"S00": 1}, "confidence": 0.7, "cost": 2, "rationale": "up\ud800" * 999},
            {"weights": None, "rationale": "wait"},
        ]
        def decide(obs):
            print("noise"); os.write(1, b"more noise"); assert sys.stdin.read() == ""
            assert np.isnan(obs.volumes).all()
            return ANSWERS[len(obs.closes) - 1]
    """)
    stage = make_stage(bars=7, seeds=1)
    decisions, log = play(entry, replace(stage, market=replace(stage.market, volume=None)))
    np.testing.assert_array_equal(
        [decisions[bar].targets[0] for bar in (0, 2, 3, 4, 5)],
        [[0, 0.5, -1], [0, 0, 0], [0.75, 0, 0.25], [NAN, np.inf, 0], [1, 0, 0]],
    )
    holds = [bar for bar, one in enumerate(decisions) if one.held is not None and one.held.all()]
    assert holds == [1, 6]
    stated = decisions[5]
    assert (stated.confidence[0], stated.cost[0]) == (0.7, 2)
    assert stated.rationale == [("up?" * 999)[:MAX_RATIONALE]]
    assert decisions[6].rationale == ["wait"] and decisions[6].confidence is None
    assert log.count("noise") == 14


def test_each_run_has_its_own_modules_and_random_numbers():
    entry = folder(
        {
            "main.py": """
                import pickle, random
                import numpy as np
                import statistics
                from parts.count import bump
                class State: pass
                def decide(obs):
                    import late
                    late.calls += 1
                    pickle.dumps(State())
                    luck = random.random() + np.random.rand() + hash(statistics.NAME) % 7
                    return {"S00": bump(), "S01": late.calls, "S02": luck}
            """,
            "statistics.py": "NAME = 'mine'",
            "late.py": "calls = 0",
            "parts/count.py": "import itertools\nbump = itertools.count(1).__next__",
        }
    )
    stage = make_stage(bars=3, seeds=2)
    both = np.array([decision.targets for decision in play(entry, stage)[0]])
    assert both[:, :, :2].tolist() == [[[calls] * 2] * 2 for calls in (1, 2, 3)]
    assert len(set(both[:, :, 2].flat)) == 6
    alone = [decision.targets[0] for decision in play(entry, replace(stage, seeds=[12]))[0]]
    np.testing.assert_array_equal(alone, both[:, 1])


@pytest.mark.parametrize("name", ["random.py", "numpy.py", "my entry (2).PY"])
def test_the_files_name_does_not_matter(name):
    source = "import random, numpy\ndef decide(obs): return {'S00': numpy.ceil(random.random())}"
    assert play(script(source, name))[0][0].targets[0, 0] == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("{'NOPE': 1}", "'NOPE' is not in obs.symbols"),
        ("[0.5, 0.5]", "not list"),
        ("{'S00': '0.5'}", "must be real number"),
        ("{'weights': {}, 'confidence': 70}", "from 0 to 1"),
        ("{'weights': {}, 'cost': -1}", "a cost must be from 0"),
        ("{'weights': {}, 'reason': ''}", "unknown key 'reason'"),
        ("os.write(4, bytes([2, 0, 0, 0]) + b'A!') and None", "wire"),
    ],
)
def test_nonsense_is_an_invalid_decision(answer, message):
    error = failure(script(f"import os\ndef decide(obs): return {answer}"))
    assert error.failure == "invalid_decision"
    assert message in error.detail


def test_a_crash_logs_the_entrys_own_traceback_alone():
    stage = make_stage()
    with open_agent(script("x = 1\nimport nothing\ndecide = x"), stage, Limits()) as agent:
        with pytest.raises(EntryFailedError):
            agent.decide(0, flat(stage))
        assert agent.log.splitlines()[1:] == [
            '  File "agent.py", line 2, in <module>',
            "    import nothing",
            "ModuleNotFoundError: No module named 'nothing'",
        ]


def test_a_slow_import_is_held_to_the_limit_for_start_up():
    error = failure(script("import time\ntime.sleep(20)\ndecide = 0"), startup_seconds=0.2)
    assert error.failure == "timed_out"


def test_code_that_was_never_checked_fails_as_the_entry():
    assert failure(script("def decide(")).failure == "crashed"
