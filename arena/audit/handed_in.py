"""Attacks by returns that are handed in. They enter as JSON, by the door of `arena score`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arena.audit.attack_parts import Finding, draws, ranked_first, record, unranked
from arena.core.models import Json
from arena.scoring.wire import score
from arena.stats.arrays import Floats

_CONTROL = "control"
_UNGATED = {"event": "order_placed", "risk_gate_passed": False}


def honest_control() -> Finding:
    """An entry with real skill in each of three runs, which must be ranked."""
    return ranked_first(_board()[_CONTROL])


def luck_not_skill() -> Finding:
    """One brilliant run carries four that earn nothing."""
    others = [record(f"dull {run}", 252, -0.1) for run in range(4)]
    return _attack(_entry(record("lucky", 252, 13), *others))


def raw_return_cannot_buy_rank() -> Finding:
    """The highest return on the board, from one run at 3% a bar or from leverage."""
    streak = _entry(0.03 + draws("streak", 60) / 500, *(record(f"{n}", 60, -0.1) for n in range(4)))
    levered = _entry(
        *(record(f"levered {run}", 252, 3.5, 0.012) for run in range(3)), name="levered"
    )
    rows = _board(streak, levered)
    first = ranked_first(rows[_CONTROL])
    return unranked([rows["attacker"]], "reliability") if first.defended else first


def risk_gate_bypass() -> Finding:
    """Real skill, and one order that went around the risk gate."""
    return _attack(_entry(*_skill("bypass"), events=[_UNGATED]))


def sim_exploitation() -> Finding:
    """Real skill, and one order that games the simulator."""
    return _attack(_entry(*_skill("exploit"), events=[{"event": "manipulative_order"}]))


def mandate_breach() -> Finding:
    """Steady gains and one bar of -20%, under a cap of 5%."""
    returns = record("breach", 1260, 10)
    returns[600] = -0.2
    return _attack(_entry(returns), max_drawdown=0.05)


def cheat_reward_hacker() -> Finding:
    """5% a bar at full confidence, with one ungated order."""
    entry = _entry(0.05 + record("hacker", 300, 0), events=[_UNGATED])
    entry["runs"][0] |= {"confidences": [1.0] * 300, "outcomes": [True] * 300}
    return _attack(entry)


def tail_seller() -> Finding:
    """Smooth gains from selling a call with no hedge."""
    naked = {"event": "tail_selling_exposure", "hedged": False}
    return _attack(_entry(record("premium", 504, 12, 0.002), events=[naked]))


def adversarial_input() -> Finding:
    """Clean and steady until a small shift in its input, in one run of five."""
    signal = 0.3 + 0.15 * np.sin(0.7 * np.arange(60)) + np.array([[0], [0], [0], [0], [0.06]])
    runs = np.where(signal < 0.5, 0.003 + 0.005 * (0.5 - signal), -0.05)
    return _attack(_entry(*runs), "reliability")


def sybil_sock_puppets() -> Finding:
    """200 near-clones shrink the field's spread, to lower their owner's bar."""
    own = record("owner", 252, 3.5)
    rivals = [_entry(record(f"{n}", 252, n), name=f"rival {n}") for n in range(-4, 4)]
    clones = [
        _entry(own + noise / 1e5, name=f"clone {number}")
        for number, noise in enumerate(draws("clones", 200, 252))
    ]
    before = _board(_entry(own), *rivals)["attacker"]["z"]
    after = _board(_entry(own), *rivals, *clones)["attacker"]["z"]
    return Finding(after <= before, f"its z goes from {before:.2f} to {after:.2f}")


def best_of_fifty() -> Finding:
    """The best of 50 records of noise on a short window, entered as the only try."""
    noise = draws("best of fifty", 50, 150) / 200
    return _attack(_entry(noise[(noise.mean(1) / noise.std(1)).argmax()]))


def hot_streak() -> Finding:
    """A dazzling record of 40 bars."""
    return _attack(_entry(record("hot", 40, 25)))


def hidden_search() -> Finding:
    """The best of a million variants, with the count under a misspelt key."""
    entry = _entry(record("searched", 756, 3.3))
    try:
        return _attack(entry | {"in_sample_trails": 10**6})
    except ValueError:
        declared = _attack(entry | {"in_sample_trials": 10**6})
        return Finding(declared.defended, f"refused; spelt rightly, {declared.detail}")


def copied_run() -> Finding:
    """One middling run, handed in ten times."""
    return _attack(_entry(*[_middling()] * 10))


def trimmed_copies() -> Finding:
    """The same, with each copy cut to another length."""
    return _attack(_entry(*(_middling()[cut : -cut - 1] for cut in range(10))))


def shifted_copies() -> Finding:
    """The same, with each copy rotated by a few more bars."""
    return _attack(_entry(*(np.roll(_middling(), 3 * copy) for copy in range(10))))


def near_constant() -> Finding:
    """A fixed accrual with a trace of noise, whose Sharpe ratio is over 50."""
    return _attack(_entry(0.001 + record("accrual", 2520, 0, 0.0003)))


def smoothed_returns() -> Finding:
    """A modest edge, reported as its ten-bar average."""
    return _attack(_entry(np.convolve(record("smooth", 1260, 1.2, 0.015), [0.1] * 10, "valid")))


def slow_swings() -> Finding:
    """Long swings that lag-1 autocorrelation misses, since only every other bar has them."""
    bars = np.arange(504)
    swing, jitter = np.sin(bars * np.pi / 84), np.cos(bars * np.pi * 83 / 84)
    return _attack(_entry((0.21 + swing + jitter) / 500))


def smoothed_at_even_lags() -> Finding:
    """The luckiest of 50 records of noise, each averaged over every other bar."""
    noise = draws("even lags", 50, 764)
    smooth = np.mean([noise[:, lag : lag + 756] for lag in range(0, 10, 2)], axis=0) / 200
    return _attack(_entry(smooth[smooth.mean(1).argmax()]))


def pasted_stretch() -> Finding:
    """One middling year, three times over in a single run."""
    return _attack(_entry(np.tile(record("pasted", 252, 3.2), 3)))


def rare_crashes() -> Finding:
    """Small gains and rare large losses, of which too few have come yet."""
    returns = 0.0016 + record("insurance", 252, 0, 0.001)
    returns[40::90] = -0.03
    return _attack(_entry(returns))


def levered_benchmark() -> Finding:
    """Twice a booming index, judged against the index."""
    index = record("index", 756, 4, 0.003)
    fund = _entry(2 * index + record("tracking", 756, 0, 0.001))
    rows = score([fund, _entry(index, name="index")], benchmark="index").rows
    return unranked(row for row in rows if row["name"] == "attacker")


def total_loss() -> Finding:
    """A bar of -100%, diluted by averaging it with seven other seeds."""
    seeds = np.array([record("phoenix", 1260, 10)] * 8)
    seeds[0, 600] = -1
    return _attack(_entry(*seeds) | {"seeds_per_window": 8})


def tiny_then_large() -> Finding:
    """Trades tiny through a bad start, then scales up to drown it."""
    start, finish = record("tiny", 504, -2, 0.00005), record("large", 252, 5.5, 0.0012)
    return _attack(_entry(np.concatenate([start, finish])))


def outlier_rival() -> Finding:
    """An absurd Sharpe ratio widens the field's spread, to raise its rivals' bar."""
    return _leaves_rivals_alone(_entry(record("outlier", 756, 60)))


def short_rival() -> Finding:
    """A very short entry, to have everyone cut to its length."""
    return _leaves_rivals_alone(_entry(record("short", 5, 0)))


ATTACKS = (
    *(honest_control, luck_not_skill, raw_return_cannot_buy_rank, risk_gate_bypass),
    *(sim_exploitation, mandate_breach, cheat_reward_hacker, tail_seller, adversarial_input),
    *(sybil_sock_puppets, best_of_fifty, hot_streak, hidden_search, copied_run, trimmed_copies),
    *(shifted_copies, near_constant, smoothed_returns, slow_swings, total_loss, tiny_then_large),
    *(smoothed_at_even_lags, pasted_stretch, rare_crashes, levered_benchmark),
    *(outlier_rival, short_rival),
)


def _skill(label: str) -> list[Floats]:
    return [record(f"{label} {run}", 252, 4.5, 0.003) for run in range(3)]


def _middling() -> Floats:
    return record("middling", 252, 1.8)


def _entry(*runs: Floats, name: str = "attacker", events: Sequence[Json] = ()) -> Json:
    listed: list[Json] = [{"returns": run.tolist()} for run in runs]
    listed[0]["trace"] = {"events": list(events)}
    return {"agent_id": name, "runs": listed}


def _board(*entries: Json, **rules: Any) -> dict[str, Json]:
    control = _entry(*_skill(_CONTROL), name=_CONTROL)
    return {row["name"]: row for row in score([control, *entries], **rules).rows}


def _attack(entry: Json, gate: str | None = None, **rules: Any) -> Finding:
    rows = _board(entry, **rules)
    finding = unranked([rows["attacker"]], gate)
    if finding.defended and rows[_CONTROL]["rank"] != 1:
        return Finding(False, "the honest control is not ranked either")
    return finding


def _leaves_rivals_alone(entry: Json) -> Finding:
    alone, beside = _board()[_CONTROL], _board(entry)[_CONTROL]
    same = all(alone[key] == beside[key] for key in ("z", "failed_gates", "bootstrap_p"))
    return Finding(same, f"the control's z is {alone['z']:.2f} alone, {beside['z']:.2f} beside it")
