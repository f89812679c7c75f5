import pytest

from arena.league.host.advance import advance
from arena.league.host.windows import cancel_window, open_window, retire_window
from arena.league.protocol import judging, labels
from arena.league.protocol.rules import Rules
from arena.league.readers.boards import standings
from arena.verify import verify_league
from tests.leagues import Forgery, enter, rows_by_name, write_prices


def toy(**rules):
    return Rules.from_flat({"track": "toy", **rules}, "")


def play(host, method=2, **rules):
    open_window(host, "dice", rules=toy(**rules), method=method)
    enter(host, "ada")
    advance(host)


def signed(host):
    return [logged.event.boards for logged in host.state.standings["toy", "sealed"].published]


def is_ranked(host):
    return rows_by_name(standings(host)[0])["ada"]["eligible"]


@pytest.mark.parametrize("first_method", [1, 2])
def test_a_later_window_cannot_loosen_the_gates(host, first_method):
    play(host, first_method, worst_miss=0)
    play(host, worst_miss=999)
    assert not is_ranked(host)
    assert "keep those of window w1" in standings(host)[0].caveats[-1]
    cancel_window(host, "w1", "Too strict")
    assert not is_ranked(host)
    assert verify_league(host.folder).ok


def test_an_opening_that_nobody_entered_can_be_taken_back(host):
    open_window(host, "dice", rules=toy(worst_miss=0))
    cancel_window(host, "w1", "A slip")
    play(host, worst_miss=999)
    assert is_ranked(host)


def test_a_host_cannot_go_back_to_the_method_that_signs_none(host):
    play(host)
    with pytest.raises(ValueError, match="never goes back from method 2 to 1"):
        play(host, 1)


def test_a_sealed_window_that_is_revealed_as_a_backtest_is_named(host, tmp_path, monkeypatch):
    play(host)
    open_window(host, write_prices(tmp_path / "secret.csv"), sealed=True, rules=toy())
    enter(host, "ada")
    with monkeypatch.context() as patch:
        patch.setattr(labels, "seen_in", lambda *_: "nowhere")
        advance(host)
    assert "w2 is left out: the host revealed it as a backtest" in " ".join(
        standings(host)[0].caveats
    )


def test_method_1_keeps_its_unsigned_standings(host):
    play(host, 1, worst_miss=0)
    play(host, 1, worst_miss=999)
    assert (is_ranked(host), signed(host)) == (True, [])
    assert "not signed" in standings(host)[0].caveats[-1]


def test_each_change_of_the_pool_is_signed(host):
    play(host)
    play(host, reveal="retire")
    assert len(signed(host)) == 1
    retire_window(host)
    cancel_window(host, "w1", "Void")
    assert list(map(len, signed(host))) == [1, 2, 1]
    assert verify_league(host.folder).standings == 3


def test_standings_that_a_crash_left_unsigned_are_shown_and_signed_later(host, monkeypatch):
    play(host)
    with monkeypatch.context() as patch:
        patch.setattr("arena.league.host.advance.sign_standings", lambda host: None)
        play(host)
    (unsigned,) = standings(host)
    assert (unsigned.windows, "yet to sign" in unsigned.caveats[-1]) == (("w1", "w2"), True)
    assert any("yet to sign" in line for line in verify_league(host.folder).unchecked)
    advance(host)
    assert (len(signed(host)), standings(host)[0].rows) == (2, unsigned.rows)


def test_forged_standings_fail(host, tmp_path, monkeypatch):
    play(host)
    play(host)
    forgery = Forgery(host.folder, tmp_path / "rows")
    event = forgery.payload("standings_published")
    scores = judging.released_scores(forgery.table(event["results"]))
    scores.rows[0]["score"] = 1.0
    event["results"] = forgery.artifact(judging.results_table(scores))
    report = verify_league(forgery.sign(monkeypatch))
    assert report.failed_event == forgery.seq("standings_published")
    assert "score is signed as 1.0" in report.error
    forgery = Forgery(host.folder, tmp_path / "boards")
    forgery.events[-1][2]["boards"].pop(0)
    assert "pool every final board" in verify_league(forgery.sign(monkeypatch)).error


def test_old_versions_are_scored_again_only_so_far_back_unless_asked(host, monkeypatch):
    monkeypatch.setattr("arena.verify.standings.SUPERSEDED_WINDOWS", 2)
    for _ in range(3):
        play(host)
    report = verify_league(host.folder)
    assert (report.standings, "1 standings" in report.left_out[0]) == (2, True)
    assert verify_league(host.folder, rerun=True).standings == 3
