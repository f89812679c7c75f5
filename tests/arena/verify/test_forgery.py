"""The host itself changes the league, and signs the whole log again with its own key."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from arena.contest.track import Run
from arena.contest.workers import Workers
from arena.league.host.advance import Orders, advance
from arena.league.host.windows import open_window
from arena.league.protocol import labels
from arena.tracks import bars
from arena.verify import verify_league
from tests.arena.verify.conftest import HALF_IN
from tests.leagues import SMALL_BARS, Forgery, code, enter, new_league, write_prices
from tests.support import arena_json, need


def caught(forgery, monkeypatch, seq, message):
    report = verify_league(forgery.sign(monkeypatch))
    assert report.failed_event == seq, report.error
    assert message in report.error


def halved(trajectory):
    for index, field in enumerate(trajectory.schema):
        if pa.types.is_floating(field.type):
            trajectory = trajectory.set_column(index, field, pc.divide(trajectory[index], 2))
    return trajectory


def test_signing_again_with_no_change_passes(forgery, monkeypatch):
    assert verify_league(forgery.sign(monkeypatch)).error is None


@pytest.mark.parametrize(
    ("key", "value"),
    [("z", 9.0), ("eligible", True), ("trials", 1), ("provenance", "entrant-signed"), ("new", 1)],
)
def test_a_score(forgery, monkeypatch, key, value):
    forgery.payload("score_recorded", name="ada")["row"][key] = value
    caught(forgery, monkeypatch, forgery.seq("score_recorded", name="ada"), f"row.{key} is signed")


def test_the_order_of_a_board(forgery, monkeypatch):
    forgery.payload("board_published")["order"].reverse()
    caught(forgery, monkeypatch, forgery.seq("board_published"), "order is signed as")


def test_a_row_left_off_the_board(forgery, monkeypatch):
    del forgery.events[forgery.seq("score_recorded", name="bob")]
    forgery.payload("board_published")["order"].remove("bob")
    caught(forgery, monkeypatch, forgery.seq("board_published"), "a board lists every entry")


def test_the_trial_count(forgery, monkeypatch):
    forgery.payload("board_published")["commitments"] = 2
    caught(forgery, monkeypatch, forgery.seq("board_published"), "the log has 3")


def test_an_entrants_declared_trials(forgery, monkeypatch):
    forgery.payload("entry_committed", name="bob")["trials"] = 1000
    caught(forgery, monkeypatch, forgery.seq("entry_committed", name="bob"), "entrant's signature")


def test_a_replaced_commitment_dropped_from_the_log(forgery, monkeypatch):
    del forgery.events[forgery.seq("entry_committed")]
    forgery.payload("board_published")["commitments"] = 2
    assert not verify_league(forgery.sign(monkeypatch)).ok  # the seeds depend on it


def test_a_held_entry_passed_off_as_unrevealed(forgery, monkeypatch):
    del forgery.events[forgery.seq("entry_revealed", name="bob")]
    caught(forgery, monkeypatch, forgery.seq("data_revealed"), "the host holds bob")


def test_another_built_in_agent_than_was_committed(forgery, monkeypatch):
    forgery.payload("entry_revealed", name="bob")["spec"] = "buy-and-hold"
    caught(forgery, monkeypatch, forgery.seq("entry_revealed", name="bob"), "does not match")


def test_a_trajectory_without_its_score(forgery, monkeypatch):
    recorded = forgery.payload("trajectory_recorded", name="ada")
    recorded["trajectory"] = forgery.artifact(halved(forgery.table(recorded["trajectory"])))
    report = verify_league(forgery.sign(monkeypatch))
    assert forgery.events[report.failed_event][1] == "score_recorded"
    assert "the replay gives" in report.error


def test_a_malformed_trajectory(forgery, monkeypatch):
    recorded = forgery.payload("trajectory_recorded", name="ada")
    recorded["trajectory"] = forgery.artifact(pa.table({"nonsense": [1]}))
    caught(forgery, monkeypatch, forgery.seq("trajectory_recorded", name="ada"), "trajectory")


def test_the_returns_behind_the_charts(forgery, monkeypatch):
    shared = dict(forgery.payload("score_recorded", name="ada")["outcome"])
    forged = forgery.artifact(halved(forgery.table(shared)))["blob"]
    for _, _, payload in forgery.events:
        if payload.get("outcome") == shared:
            payload["outcome"]["blob"] = forged
    caught(forgery, monkeypatch, forgery.seq("score_recorded"), "does not hold the table it names")


def test_other_data_than_was_committed_to(forgery, monkeypatch):
    revealed = forgery.payload("data_revealed")
    revealed["data"] = forgery.artifact(halved(forgery.table(revealed["data"])))
    caught(forgery, monkeypatch, forgery.seq("data_revealed"), "does not match the commitment")


def test_a_backtest_called_forward(forgery, monkeypatch):
    forgery.payload("data_revealed")["evidence"] = "forward"
    caught(forgery, monkeypatch, forgery.seq("data_revealed"), "cannot give forward evidence")


def test_a_commitment_after_the_close(forgery, monkeypatch):
    closed = forgery.seq("window_closed")
    forgery.events[closed - 1][1:], forgery.events[closed][1:] = (
        forgery.events[closed][1:],
        forgery.events[closed - 1][1:],
    )
    caught(forgery, monkeypatch, closed, "too late")


def test_a_close_that_was_after_the_bars(host, clock, tmp_path, monkeypatch):
    open_window(host)
    advance(host)
    clock.wait(days=20)
    advance(host, Orders(data=write_prices(tmp_path / "prices.csv")))
    forgery = Forgery(host.folder, tmp_path / "forged")
    forgery.events[forgery.seq("window_closed")][0] = forgery.events[-1][0]
    caught(forgery, monkeypatch, forgery.seq("data_revealed"), "no bar that starts after the close")


@pytest.mark.parametrize(
    ("data", "lie", "message"),
    [
        ("stocks", "seen_in", "is called sealed, and its bars are also in the dataset stocks"),
        ("energy", "is_tradable", "is called tradable"),
    ],
)
def test_shipped_data_under_a_false_label(tmp_path, monkeypatch, data, lie, message):
    host = new_league(tmp_path / "league", **SMALL_BARS, start="2010-01-01", end="2010-06-30")
    table = bars.TRACK.load(data, None, b"").table
    with monkeypatch.context() as patch:
        patch.setattr(labels, lie, lambda *_: lie == "is_tradable")
        open_window(host, bars.track.Dataset(table, "mine.csv", "file"), sealed=data == "stocks")
        advance(host)
    assert message in verify_league(host.folder).error


GENERATED = {
    "bars": ("synthetic", {**SMALL_BARS, "end": "2001-02-28"}),
    "book": ("steady", {"ticks": 200, "training_days": 1}),
    "exam": ("synthetic", {"dimensions": ["portfolio"], "segments": 1}),
    "portfolio": ("synthetic", {"start": "2024-01-01", "end": "2024-02-29", "resamples": 100}),
}


@pytest.mark.parametrize("track", GENERATED)
def test_chosen_prices_called_generated(tmp_path, track):
    source, rules = GENERATED[track]
    host = new_league(tmp_path / "league", track=track, **rules)
    window = open_window(host, source).window
    advance(host)
    assert verify_league(host.folder).error is None
    open_window(host, window.track.load(source, window.track_rules, b"the host's pick"))
    advance(host)
    report = verify_league(host.folder)
    assert report.failed_event == host.state.windows["w2"].final.data.seq
    assert "does not follow from the window's salt" in report.error


def test_a_generators_name_opens_no_file_of_the_verifier(tmp_path, monkeypatch):
    prices = write_prices(tmp_path / "prices.csv")
    host = new_league(tmp_path / "league", **SMALL_BARS)
    open_window(host, replace(bars.TRACK.load(prices, None, b""), name=prices, origin="generated"))
    advance(host)
    monkeypatch.setattr(bars.track.BarsTrack, "load", None)
    assert "does not follow from the window's salt" in verify_league(host.folder).error


def rigged(tmp_path, monkeypatch, victim, spoil, source=HALF_IN):
    """Return a league whose host spoilt one run, and then scored it correctly."""
    host = new_league(tmp_path / "league", **SMALL_BARS)
    open_window(host, "synthetic")
    enter(host, "ada", code(source) if victim == "ada" else "builtin:momentum")
    enter(host, "bob", "builtin:momentum")
    honest = type(bars.TRACK).run

    def run(self, name, *rest):
        done = honest(self, name, *rest)
        return spoil(done) if name == victim else done

    with monkeypatch.context() as patch:
        patch.setattr(type(bars.TRACK), "run", run)
        advance(host, Orders(trust=["ada"], workers=Workers(jobs=1)))
    return host.folder


SPOILS = [lambda run: Run(halved(run.trajectory)), lambda run: Run(None, "crashed")]


@pytest.mark.parametrize(("victim", "spoil"), [("bob", SPOILS[0]), ("luck-floor-03", SPOILS[1])])
def test_built_in_and_house_agents_are_always_run_again(tmp_path, monkeypatch, victim, spoil):
    report = verify_league(rigged(tmp_path, monkeypatch, victim, spoil))
    assert f"{victim} does not decide as recorded" in report.error


@pytest.mark.parametrize("spoil", SPOILS)
def test_an_entrant_exposes_a_spoilt_run_with_their_own_copy(tmp_path, monkeypatch, spoil):
    need("bwrap")
    folder = rigged(tmp_path, monkeypatch, "ada", spoil)
    assert "are the host's word" in verify_league(folder).unchecked[0]
    assert (
        "record of ada is forged" in arena_json("verify", folder, "--rerun", exit_code=1)["error"]
    )


def test_an_entry_that_is_not_deterministic_is_no_forgery(tmp_path, monkeypatch):
    need("bwrap")
    dice = "import os\ndef decide(obs):\n    return {obs.symbols[0]: os.urandom(1)[0] / 300}\n"
    report = arena_json(
        "verify", rigged(tmp_path, monkeypatch, "ada", lambda r: r, dice), "--rerun"
    )
    assert "ada in window w1 is not deterministic" in report["unchecked"][0]


def test_published_code_is_run_again_by_a_stranger(traded):
    need("bwrap")
    plain, rerun = verify_league(traded[0]), verify_league(traded[0], rerun=True)
    assert (plain.rerun, rerun.rerun) == (plain.replayed - 1, plain.replayed)
