"""What method 2 leaves out of a trajectory, it can give back."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from arena.agents.protocol import Decisions
from arena.contest.track import Conditions
from arena.contest.workers import Workers
from arena.core import tables
from arena.league.host.advance import Orders, advance
from arena.league.host.windows import open_window
from arena.league.readers.boards import board
from arena.sim.synthetic import synthetic_market
from arena.tracks.bars import TRACK, recording
from arena.tracks.bars.material import prepare
from arena.tracks.bars.recording import Recording
from arena.tracks.bars.rules import BarsRules
from arena.tracks.bars.trajectory import spelled_out
from tests.leagues import code, enter, new_league, rows_by_name

SEEDS, SYMBOLS = 3, 2
MATERIAL = prepare(synthetic_market(b"m", SYMBOLS, 60), BarsRules(seeds=SEEDS, warmup=1), b"seed")
BARS = len(MATERIAL.decision_bars)


def recorded(targets, held=None, confidence=None, material=MATERIAL):
    made = Recording(material)
    for row, bar in enumerate(material.decision_bars):
        notes = (None if each is None else each[:, row] for each in (held, confidence))
        made.write(bar, Decisions(targets[:, row], *notes))
    return tables.from_parquet(tables.to_parquet(made.to_table()))


@pytest.mark.parametrize("stretch", [1, 40, 1 << 20])
@pytest.mark.parametrize("seed", range(3))
def test_every_decision_comes_back_and_replays_as_if_spelled_out(seed, stretch, monkeypatch):
    monkeypatch.setattr(recording, "STRETCH_CELLS", stretch)
    random, shape = np.random.default_rng(seed), (SEEDS, BARS, SYMBOLS)
    targets = random.choice([0.5, 0.25, 0.0, -0.0, np.nan], shape, p=[0.7, 0.2, 0.04, 0.04, 0.02])
    held = random.random(shape) < 0.1
    confidence = random.choice([np.nan, 0.5], shape[:2], p=[0.9, 0.1])
    compact = recorded(targets, held, confidence)
    expected = [
        pa.array(targets[..., n].ravel(), mask=held[..., n].ravel()) for n in range(SYMBOLS)
    ]
    full = spelled_out(compact)
    assert tables.digest(full.select([5, 6])) == tables.digest(
        pa.table(expected, full.column_names[5:])
    )
    assert np.array_equal(full["confidence"], confidence.ravel(), equal_nan=True)
    assert len(compact) < len(full) and any(compact["unchanged"].to_pylist())
    old = replace(MATERIAL, method=1)
    assert tables.digest(recorded(targets, held, confidence, old)) == tables.digest(full)
    assert TRACK.replay([compact], MATERIAL) == TRACK.replay([full], old)


def test_seeds_that_decide_alike_are_stored_once_and_only_when_they_change():
    targets = np.full((SEEDS, BARS, SYMBOLS), 0.5)
    targets[:, 30:] = 0.25
    table = recorded(targets)
    assert len(table) == BARS + SEEDS - 1
    assert table["weight:SYN00"].drop_null().to_pylist() == [0.5, 0.25, 0.5, 0.5]


def test_a_rerun_may_differ_in_its_last_bits_whichever_rows_that_adds():
    targets = np.full((SEEDS, BARS, SYMBOLS), 0.5)
    claimed = recorded(targets)
    targets[1, 7, 1] += 1e-12
    assert len(recorded(targets)) > len(claimed)
    assert TRACK.first_difference(claimed, recorded(targets)) is None
    targets[1, 7, 1] += 1e-6
    found = TRACK.first_difference(claimed, recorded(targets))
    assert found == f"column 'weight:SYN01' differs first in row {BARS + 7}"


@pytest.mark.filterwarnings("error")
def test_numbers_near_the_largest_float_overflow_nothing():
    rules = BarsRules.parse({"seeds": 2, "costs": {"max_participation": 1.7e308}}, "rules")
    material = prepare(synthetic_market(b"m", SYMBOLS, 12), rules, b"seed")
    entry = code(
        "def decide(obs): return dict.fromkeys(obs.symbols, [1.7e308, 0.1][len(obs.closes) % 2])"
    )
    run = TRACK.run("mine", entry, material, Conditions(trusted=True))
    (outcome,) = TRACK.replay([run.trajectory], material)
    assert set(outcome["violation"].to_pylist()) == {"leverage", None}


def test_a_window_past_the_limits_is_refused_at_its_opening(tmp_path):
    symbols = [f"S{number}" for number in range(3_000)]
    plan = {"bars": 2_520, "symbols": symbols, "every": "1h"}
    open_window(new_league(tmp_path / "fits", seeds=26, forward=plan))
    with pytest.raises(ValueError, match=r"27 seeds × 2,520 bars × 3,000 .* `seeds = 26`"):
        open_window(new_league(tmp_path / "large", seeds=27, forward=plan))
    host = new_league(tmp_path / "long", seeds=256, synthetic={"symbols": 1, "bars": 20_252})
    with pytest.raises(ValueError, match=r"256 seeds × 20,000 bars .* `seeds = 250`"):
        open_window(host, "synthetic")
    assert not host.refresh().windows


def test_decisions_too_large_for_a_blob_fail_their_entry_and_hold_up_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.league.protocol.disclosure.MAX_FILE_BYTES", 20_000)
    host = new_league(tmp_path / "league", warmup=1, synthetic={"symbols": 10, "bars": 60})
    open_window(host, "synthetic")
    source = "import random\ndef decide(obs): return {s: %s / 10 for s in obs.symbols}"
    enter(host, "noisy", code(source % "random.random()"))
    enter(host, "coarse", code(source % "random.randrange(2)"))  # as large, until it is packed
    assert advance(host, Orders(trust=["noisy", "coarse"], workers=Workers(1))) == ["w1"]
    rows = rows_by_name(board(host, "w1"))
    assert [rows[name]["faults"] for name in ("noisy", "coarse")] == [["too_much_output"], []]
