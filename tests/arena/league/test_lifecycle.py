import stat

import pytest
from nacl.signing import SigningKey

from arena.contest.workers import Workers
from arena.core.home import home
from arena.league.client.entrant import reveal
from arena.league.host.advance import Orders, advance, correct
from arena.league.host.host import Host
from arena.league.host.intake import FolderClient
from arena.league.host.windows import cancel_window, open_window, retire_window
from arena.league.protocol.rules import Rules
from arena.league.readers.boards import board, standings
from arena.league.readers.reader import LeagueReader
from arena.league.readers.status import status
from arena.ledger import VerificationError
from arena.verify import verify_league
from tests.leagues import Forgery, code, enter, files_of, new_league, rows_by_name, write_prices

pytestmark = pytest.mark.usefixtures("cache")


def kinds(host):
    return [event.type for event in host.log.events()]


def test_a_window_goes_through_the_protocol_in_order(host):
    open_window(host, "dice")
    enter(host, "ada")
    assert advance(host) == ["w1"]
    assert kinds(host) == [
        *("league_created", "window_opened", "entry_committed", "window_closed"),
        *("entry_revealed", "data_revealed", "trajectory_recorded", "trajectory_recorded"),
        *("score_recorded", "score_recorded", "board_published", "standings_published"),
    ]
    assert board(LeagueReader(host.folder)).evidence == "sealed"
    assert verify_league(host.folder).replayed == 2


def test_advancing_again_changes_nothing(host):
    open_window(host, "dice")
    advance(host)
    before = files_of(host.folder)
    assert advance(host) == []
    assert files_of(host.folder) == before


def test_a_window_stays_open_until_its_deadline_and_no_longer(host, clock):
    open_window(host, "dice", deadline=clock.after(hours=1))
    assert advance(host) == []
    enter(host, "early")
    clock.wait(hours=1)
    with pytest.raises(ValueError, match="too late: window w1 closed at 2030-01-04 13:00:00 UTC"):
        enter(host, "late")
    assert advance(host) == ["w1"]
    assert set(rows_by_name(board(host))) == {"early", "zero"}


def test_replaced_and_unrevealed_commitments_count_as_trials(host):
    open_window(host, "dice")
    for guess in (1, 2, 3):
        enter(host, "ada", f"builtin:{guess}")
    enter(host, "shy", digest_only=True)
    advance(host)
    rows = rows_by_name(board(host))
    assert rows["ada"]["trials"] == 4
    assert host.state.windows["w1"].reveals["ada"].event.spec == "3"
    assert (rows["shy"]["eligible"], rows["shy"]["guesses"]) == (False, 0)
    assert verify_league(host.folder).ok


def test_an_entry_kept_by_its_owner_can_be_revealed_after_the_close(host, clock):
    open_window(host, "dice", deadline=clock.after(hours=1))
    enter(host, "ada", code("120"), digest_only=True)
    assert b"agent.py" not in host.vault.path.read_bytes()
    clock.wait(hours=2)
    assert advance(host) == []
    assert "1 of its entries to be revealed" in status(host)["windows"][0]["waiting_for"]
    assert reveal(FolderClient(host), "ada").receipt.event.type == "entry_revealed"
    assert advance(host) == ["w1"]
    assert rows_by_name(board(host))["ada"]["guesses"] == 8


def test_a_reveal_before_the_close_is_kept_and_one_after_the_data_is_refused(host):
    open_window(host, "dice")
    enter(host, "early", digest_only=True)
    enter(host, "late", digest_only=True)
    assert reveal(FolderClient(host), "early").receipt is None
    advance(host)
    assert list(host.state.windows["w1"].reveals) == ["early"]
    with pytest.raises(ValueError, match="too late"):
        reveal(FolderClient(host), "late", window="w1")


def test_a_name_belongs_to_the_first_key_that_used_it(host):
    open_window(host, "dice")
    enter(host, "ada")
    for name in ("ada", "ADA"):
        with pytest.raises(ValueError, match="belongs to another entrant's key"):
            enter(host, name, key=SigningKey.generate())


def test_an_entrant_may_take_a_house_agents_name(host):
    open_window(host, "dice")
    advance(host)
    open_window(host, "dice")
    enter(host, "zero")
    advance(host)
    for shown in (board(host), standings(host)[0]):
        roles = {row["name"]: row["role"] for row in shown.rows}
        assert roles == {"zero": "entrant", "zero@house": "reference"}
    assert rows_by_name(standings(host)[0])["zero@house"]["guesses"] == 16


def test_the_public_folder_holds_no_secret_and_the_home_is_private(host, tmp_path):
    prices = write_prices(tmp_path / "private.csv")
    window = open_window(host, prices, sealed=True).window
    enter(host, "ada", code("a secret recipe"))
    payloads = "".join(event.payload for event in host.log.events())
    assert host.salt(window) not in payloads
    assert host.log.blob_names() == []
    advance(host)
    payloads = "".join(event.payload for event in host.log.events())
    assert "recipe" not in payloads and str(tmp_path) not in payloads
    assert all(name.endswith(".parquet") for name in host.log.blob_names())
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in home().glob("*/*"))


def test_only_the_host_can_write(host, tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "stranger"))
    with pytest.raises(ValueError, match="only the host"):
        Host(host.folder)


def test_a_league_may_not_hold_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_HOME", str(tmp_path / "league" / "home"))
    with pytest.raises(ValueError, match="would be public"):
        new_league(tmp_path / "league")


def test_other_data_than_was_committed_to_is_refused(host, tmp_path):
    open_window(host, write_prices(tmp_path / "one.csv"))
    before = files_of(host.folder)
    with pytest.raises(ValueError, match="does not match the commitment of window w1"):
        advance(host, Orders(data=write_prices(tmp_path / "other.csv", seed=1)))
    assert files_of(host.folder) == before
    assert advance(host, Orders(data=str(tmp_path / "one.csv"))) == ["w1"]


def test_data_that_a_window_revealed_is_never_sealed_again(host, tmp_path, clock):
    prices = write_prices(tmp_path / "private.csv")
    open_window(host, prices, sealed=True)
    open_window(host, prices, sealed=True, deadline=clock.after(days=1))
    advance(host)
    clock.wait(days=1)
    advance(host)
    third = open_window(host, prices, sealed=True)
    assert [board(host, name).evidence for name in ("w1", "w2")] == ["sealed", "backtest"]
    assert third.window.terms.evidence == "backtest"
    assert third.notes[-1] == "Not sealed: these bars are also in window w1."
    assert verify_league(host.folder).ok


def test_a_fault_of_the_machine_is_retried_and_never_charged(host, monkeypatch):
    open_window(host, "dice")
    enter(host, "unlucky")
    enter(host, "other")
    track, _ = host.state.rules.for_track()
    run, faults = type(track).run, iter([True] * 4)

    def flaky(self, name, *rest):
        if name == "unlucky" and next(faults, False):
            raise OSError("out of file descriptors")
        return run(self, name, *rest)

    monkeypatch.setattr(type(track), "run", flaky)
    with pytest.raises(OSError, match="could not run unlucky, through no fault of the entry"):
        advance(host, Orders(workers=Workers(jobs=1)))
    assert set(host.state.windows["w1"].running.trajectories) == {"other", "zero"}
    assert advance(Host(host.folder)) == ["w1"]
    assert rows_by_name(board(LeagueReader(host.folder)))["unlucky"]["guesses"] == 8


def test_a_carried_entry_enters_each_window_until_it_is_replaced(host):
    open_window(host, "dice")
    enter(host, "ada", code("99"), carry=True)
    advance(host)
    open_window(host, "dice")
    advance(host)
    assert rows_by_name(board(host))["ada"]["trials"] == 1  # however often it is carried
    published = Rules.from_flat({"track": "toy", "open_code": True}, "")
    assert open_window(host, "dice", rules=published).window.entries == {}
    enter(host, "ada")
    assert open_window(host, "dice").window.entries == {}
    advance(host)
    assert verify_league(host.folder).ok


def test_standings_pool_from_the_first_commitment_within_one_kind_of_evidence(host, tmp_path):
    for names in (["ada"], ["ada", "bob"], ["bob"]):
        open_window(host, "dice")
        for name in names:
            enter(host, name)
        advance(host)
    open_window(host, write_prices(tmp_path / "past.csv"))
    advance(host)
    sealed, backtest = standings(LeagueReader(host.folder))
    assert (sealed.windows, backtest.windows) == (("w1", "w2", "w3"), ("w4",))
    pooled = {row["name"]: (row["since"], row["guesses"]) for row in sealed.rows}
    assert pooled == {"ada": ("w1", 16), "bob": ("w2", 16), "zero": ("w1", 24)}


def test_a_cancelled_window_stays_visible_and_its_trials_count(host):
    open_window(host, "dice")
    enter(host, "ada")
    advance(host)
    cancel_window(host, "w1", "The dice were loaded")
    open_window(host, "dice")
    advance(host)
    assert "This window was cancelled: The dice were loaded" in board(host, "w1").caveats
    assert standings(host)[0].windows == ("w2",)
    assert board(host).rows[0]["trials"] == 1


def test_standings_name_the_windows_that_a_host_kept_out(host, clock):
    for name in ("bad", "stalled", "good", "running"):
        deadline = clock.after(days=1) if name in ("stalled", "running") else None
        open_window(host, "dice", name=name, deadline=deadline)
        enter(host, "ada", window=name)
        advance(host)
    cancel_window(host, "bad", "Ada lost")
    assert [text for text in standings(host)[0].caveats if "left out" in text] == [
        "Window bad is left out: it was cancelled (Ada lost).",
        "Window stalled is left out: it has no final board, though a later window has.",
    ]


def test_a_backtest_called_generated_to_be_pooled_twice_is_caught(host, tmp_path, monkeypatch):
    open_window(host, write_prices(tmp_path / "past.csv"))
    advance(host)
    forgery = Forgery(host.folder, tmp_path / "forged")
    for kind in ("window_opened", "data_revealed"):
        forgery.payload(kind)["source"]["origin"] = "generated"
    with pytest.raises(VerificationError, match="generated data gives sealed evidence"):
        LeagueReader(forgery.sign(monkeypatch)).refresh()


def test_a_correction_is_a_second_version_beside_the_first(host, tmp_path):
    open_window(host, write_prices(tmp_path / "wrong.csv"))
    enter(host, "ada")
    advance(host)
    with pytest.raises(ValueError, match="changes values only"):
        correct(host, Orders("w1", write_prices(tmp_path / "short.csv", days=30)), "Why")
    with pytest.raises(ValueError, match="nothing to correct"):
        correct(host, Orders("w1", str(tmp_path / "wrong.csv")), "Why")
    correct(host, Orders("w1", write_prices(tmp_path / "right.csv", seed=1)), "A missed split")
    first, second = board(host, version=1), board(host)
    assert first.rows[0]["score"] != second.rows[0]["score"]
    assert "A later version of this board replaces it." in first.caveats
    assert "The data of window w1 was corrected: A missed split" in second.caveats
    assert verify_league(host.folder).boards == 2


def test_results_are_withheld_until_the_window_is_retired(tmp_path, toy_track):
    host = new_league(tmp_path / "league", track="toy", reveal="retire")
    window = open_window(host, "dice").window
    enter(host, "ada")
    advance(host)
    assert host.log.blob_names() == []
    assert host.salt(window) not in "".join(event.payload for event in host.log.events())
    assert "guesses" not in board(host).rows[0]
    assert standings(host) == []
    report = verify_league(host.folder)
    assert (report.ok, report.replayed) == (True, 0)
    assert "still withheld" in report.unchecked[0]
    retire_window(host)
    assert board(LeagueReader(host.folder)).rows[0]["guesses"] == 8
    assert verify_league(host.folder).replayed == 2


def test_a_schedule_opens_windows_and_skips_those_missed_in_downtime(tmp_path, toy_track, clock):
    schedule = {"first": clock.now, "every": "1d", "open_for": "6h", "data": "dice"}
    host = new_league(tmp_path / "league", track="toy", schedule=schedule)
    advance(host)
    enter(host, "ada", carry=True)
    clock.wait(days=3, hours=1)
    assert advance(host) == ["2030-01-04T120000"]
    stages = {window["name"]: window["stage"] for window in status(host)["windows"]}
    assert stages == {"2030-01-04T120000": "scored", "2030-01-07T120000": "open"}
    assert list(host.state.windows["2030-01-07T120000"].entries) == ["ada"]


def test_a_host_can_give_up_on_an_entry_that_never_runs(host, monkeypatch):
    open_window(host, "dice")
    enter(host, "ada", code("100"), carry=True)
    advance(host)
    open_window(host, "dice")
    with pytest.raises(ValueError, match="not an entry that advance has failed to run"):
        advance(host, Orders(give_up=["ada"]))
    track = type(host.state.rules.for_track()[0])
    run = track.run

    def outage(self, name, *rest):
        if name == "ada":
            raise OSError("the provider is gone")
        return run(self, name, *rest)

    monkeypatch.setattr(track, "run", outage)
    with pytest.raises(OSError, match="the provider is gone"):
        advance(host)
    assert advance(host, Orders(give_up=["ada"])) == ["w2"]
    (pooled,) = standings(host)
    assert "In window w2 the host gave up running ada." in pooled.caveats
    assert not rows_by_name(board(host))["ada"]["eligible"]
    assert next(who for who in pooled.field.competitors if who.name == "ada").failures == ()
    assert verify_league(host.folder).ok
