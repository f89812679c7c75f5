"""A league with two witnesses: what it asks of them, and what a verifier learns."""

import json
import random
import ssl
import time
from contextlib import ExitStack
from datetime import timedelta
from functools import partial
from itertools import pairwise
from operator import add

import httpx
import pytest
from nacl.signing import SigningKey

from arena.league.client.entrant import post
from arena.league.host import keys
from arena.league.host.advance import Orders, advance
from arena.league.host.attestation import attest
from arena.league.host.intake import FolderClient
from arena.league.host.windows import open_window
from arena.league.protocol import events as ev
from arena.league.readers.boards import board
from arena.ledger import cosign, cosigner_key, notes
from arena.verify import Trust, verify_league
from arena.witness import stamps
from arena.witness.record import RefusalError, Witness, hashed
from tests import seasons
from tests.attestors import answering, next_due, timestamp_authority
from tests.leagues import MONDAY, enter, fork_of, new_league, write_prices
from tests.support import ROOT, arena, arena_json, refusal, run_page


class Switched(Witness):
    """A witness in this process, and so on the test's clock, that can be switched off."""

    down = False

    def answer(self, path, body):
        call = self.rotate_key if path == "/rotate-key" else self.add_checkpoint
        try:
            return (503, b"") if self.down else (200, call(body).encode())
        except RefusalError as refused:
            return refused.status, f"{refused.body}\n".encode()


class Season:
    """A forward window that closes on Friday, with bars on Monday and Tuesday."""

    def __init__(self, folder, clock, witnesses, urls):
        self.folder, self.clock, self.witnesses = folder, clock, witnesses
        named = [{"url": url, "key": each.key} for each, url in zip(witnesses, urls, strict=True)]
        plan = {"source": "A vendor", "symbols": ["A", "B"], "bars": 2, "weekdays": True}
        self.host = new_league(folder / "league", track="toy", forward=plan, witnesses=named)
        for witness in witnesses:
            witness.follow(self.host.log.key)
        open_window(self.host, deadline=clock.after(hours=1))
        enter(self.host, "ada", "live:")

    def advance_after(self, **span):
        self.clock.wait(**span)
        advance(self.host)

    def switch(self, down, which=slice(None)):
        for witness in self.witnesses[which]:
            witness.down = down

    def finish(self, host=None):
        self.clock.now = MONDAY + timedelta(days=3)
        assert advance(host or self.host, Orders(data=write_prices(self.folder / "prices.csv")))

    def verify(self, folder=None, since=None, **trust):
        trusted = Trust([witness.key for witness in self.witnesses], **trust)
        return verify_league(folder or self.host.folder, since=since, trust=trusted)

    def fork(self):
        return fork_of(self.host, self.folder / "fork")


@pytest.fixture
def season(tmp_path, toy_track, clock, monkeypatch):
    monkeypatch.setattr("arena.witness.record.time", lambda: clock.now.timestamp())
    witnesses = [Switched("one"), Switched("two")]
    with ExitStack() as stack:
        urls = [stack.enter_context(answering(witness.answer)) for witness in witnesses]
        yield Season(tmp_path, clock, witnesses, urls)


def test_an_honest_season_is_attested_at_its_close_and_at_each_cutoff(season, clock):
    host = season.host
    assert next_due(host.state, clock.now) == clock.after(minutes=5)
    assert attest(host) == [] and not host.state.attestations
    season.advance_after(hours=1)
    assert (
        notes.parse_checkpoint(host.state.attestations[-1].event.checkpoint).size
        > host.state.windows["w1"].closed.seq
    )
    assert next_due(host.state, clock.now) is None
    for day in range(2):
        clock.now = MONDAY + timedelta(days=day, seconds=-10)
        post(FolderClient(host), "ada", {"A": 1})
        assert next_due(host.state, clock.now) == clock.after(seconds=10)
        season.advance_after(seconds=12)
    season.finish()
    (verdict,) = (report := season.verify()).windows
    assert report.ok and verdict.attested and len(verdict.cutoffs) == 3
    assert "within 2 s of each cutoff by one, two" in verdict.finding
    assert season.verify(grace=timedelta(0)).failed_event == verdict.cutoffs[1].last_event
    assert "cosigned in time by one, two" in board(host).caveats[0]

    (unaided,) = (report := verify_league(host.folder)).windows
    assert report.ok and not unaided.attested and "the host's word alone" in unaided.finding
    stranger = cosigner_key("one", SigningKey.generate())
    assert (
        "0 of the 1 needed"
        in arena("verify", host.folder, "--witness", stranger, exit_code=1).output
    )


def test_an_outage_delays_only_attestation_and_is_said_once(season, caplog):
    season.switch(down=True, which=slice(1))
    season.advance_after(hours=1)
    assert season.host.state.windows["w1"].closed
    assert (
        caplog.messages
        == attest(season.host)
        == ["Not attested by the witness one: it answered 503. The next advance asks again."]
    )
    season.switch(down=False)
    season.advance_after(hours=5)
    season.finish()
    assert season.verify().ok


def test_a_server_asks_a_failing_witness_ever_more_seldom(season, monkeypatch):
    season.switch(down=True, which=slice(1))
    season.advance_after(hours=1)
    start, asked = time.monotonic(), []
    for second in range(3, 200):
        monkeypatch.setattr("arena.league.host.attestation.monotonic", partial(add, start, second))
        asked += [second] if attest(season.host, back_off=True) else []
    gaps = [round(later - earlier) for earlier, later in pairwise(asked)]
    assert gaps == sorted(gaps) and len(asked) <= 8 and gaps[-1] in (60, 61)
    season.switch(down=False)
    assert attest(season.host) == [] and season.verify().ok  # a host who asks never waits


def test_an_outage_past_the_cutoff_fails_only_the_quorum_that_it_breaks(season):
    season.switch(down=True, which=slice(1))
    season.advance_after(hours=1)
    assert season.verify().ok  # The window is not finished.
    season.switch(down=False)
    season.finish()
    report = season.verify()
    assert "by 1 of the 2 needed, and by one not before 2030-01-10" in report.error
    assert report.boards == 1
    assert season.verify(quorum=1).ok
    assert "two forks could each reach it" in season.verify(quorum=1).unchecked[-1]
    assert "cosigned in time by two." in board(season.host).caveats[0]


def test_with_no_witness_at_all_a_window_is_still_scored(season):
    season.switch(down=True)
    season.finish()
    assert board(season.host).caveats[0] == "Forward by the host's clock."
    assert season.verify(quorum=0).ok and not season.verify(quorum=0).windows[0].attested


@pytest.mark.parametrize("what", ["entries", "decisions"])
def test_what_is_backdated_on_a_fork_finds_no_witness(season, clock, what):
    season.advance_after(minutes=10)
    fork, friday = season.fork(), clock.now
    season.advance_after(hours=1)
    season.finish()
    clock.now = friday
    late = enter(fork, "eve") if what == "entries" else post(FolderClient(fork), "ada", {"A": 1})
    season.finish(fork)
    assert "the witness one: it has cosigned" in attest(fork)[0]
    assert verify_league(fork.folder).ok
    report = season.verify(fork.folder)
    assert report.failed_event == late.receipt.event.seq and f"its {what} due" in report.error


@pytest.mark.parametrize("shown_in_time", [True, False])
def test_witnesses_attest_a_late_entry_to_a_season_by_its_own_cutoff(
    season, tmp_path, clock, shown_in_time
):
    named = [witness.model_dump() for witness in season.host.state.rules.witnesses]
    term = seasons.Season(
        tmp_path / "term", clock, seasons.wave(), {"last": "2030-01-08"}, witnesses=named
    )
    for witness in season.witnesses:
        witness.follow(term.league.status()["key"])
    term.league.commit("builtin:momentum", "early")
    term.play("2030-01-05")
    term.play("2030-01-06")
    late = term.league.commit("builtin:momentum", "late")
    term.play("2030-01-07", hours=24 if shown_in_time else 25)
    term.play("2030-01-08")
    report = season.verify(term.folder)
    assert report.failed_event == (None if shown_in_time else late.receipt.event.seq)
    assert report.windows[0].attested == shown_in_time


def test_a_host_that_keeps_quiet_until_it_knows_the_outcome_is_too_late(season, clock):
    season.advance_after(minutes=10)
    late = enter(season.host, "eve")  # in truth on Thursday, with the clock set back
    season.finish()
    assert season.verify().failed_event == late.receipt.event.seq


@pytest.mark.parametrize(
    ("hours", "finding", "offset"), [(2, "backdated", 0), (-2, "dated ahead", -1)]
)
def test_a_log_whose_times_a_witness_contradicts(
    season, clock, monkeypatch, hours, finding, offset
):
    host, true_time = season.host, clock.after(hours=hours)
    monkeypatch.setattr("arena.witness.record.time", true_time.timestamp)
    clock.wait(minutes=5)
    assert "its clock says" in attest(host)[0]  # An honest host with a wrong clock logs nothing.
    assert not host.state.attestations
    size, note = host.log.size, season.witnesses[0].latest(hashed(host.log.origin))
    enter(host, "eve")
    with host.writing() as batch:
        batch.add(ev.CheckpointAttested(checkpoint=note))
    assert verify_league(host.folder).ok
    report = season.verify(quorum=0)
    assert report.failed_event == size + offset and finding in report.error


def test_an_attestation_must_be_of_this_log_and_genuine(season):
    host, fork = season.host, season.fork()
    enter(host, "bob")
    enter(fork, "eve")
    with pytest.raises(ValueError, match="not an earlier one"), fork.writing() as batch:
        batch.add(ev.CheckpointAttested(checkpoint=host.log.head().note.replace("\n4\n", "\n5\n")))
    with fork.writing() as batch:
        batch.add(ev.CheckpointAttested(checkpoint=host.log.head().note))
    assert "attests another history" in verify_league(fork.folder).error
    line = cosign(fork.log.head().note, "one", season.witnesses[0]._signing_key, 5)
    with host.writing() as batch:
        batch.add(ev.CheckpointAttested(checkpoint=host.log.head().note + line))
    assert "is false" in season.verify().error


def test_a_cosignature_that_the_host_left_out_can_be_brought_along(season, monkeypatch):
    monkeypatch.setattr("arena.league.host.attestation._record", lambda *_: {})
    season.advance_after(hours=1)
    kept = season.witnesses[0].latest(hashed(season.host.log.origin))
    season.finish()
    assert not season.verify(quorum=1).ok
    assert season.verify(since=kept, quorum=1).ok


def test_witnesses_follow_two_rotations_that_they_missed(season):
    season.advance_after(minutes=10)
    keys.rotate(season.host)
    keys.rotate(season.host)
    season.advance_after(hours=1)
    assert attest(season.host) == []
    assert [witness.followed() for witness in season.witnesses] == [[season.host.log.key]] * 2


@pytest.mark.parametrize("reply", [b"", b"\xff", b"x" * 100_000, "— one AAAAAAAA\n".encode()])
def test_a_false_answer_is_not_logged(tmp_path, toy_track, reply):
    with answering(lambda *_: (200, reply)) as url:
        named = [{"url": url, "key": Witness("one").key}]
        host = new_league(tmp_path / "league", track="toy", witnesses=named, timestamp_url=url)
        open_window(host, "dice")
        assert advance(host) == ["w1"]
        assert len(attest(host)) == 2 and not host.state.attestations


def test_a_quorum_counts_each_key_once(host):
    key = SigningKey.generate()
    twice = ["--witness", cosigner_key("a", key), "--witness", cosigner_key("b", key)]
    assert "given twice" in refusal("verify", host.folder, *twice)
    assert "needs as many keys" in refusal("verify", host.folder, "--quorum", 1)
    assert "not a witness's" in refusal("verify", host.folder, "--witness", host.log.key)


def test_a_stamp_is_read_with_its_certificates_in_any_order(tmp_path):
    """DER wants them sorted, and some authorities send a chain as it stands."""
    with timestamp_authority(tmp_path) as authority:
        reply = httpx.post(authority.url, content=stamps.request("text")).content
    one, other = (
        ssl.PEM_cert_to_DER_cert((tmp_path / n).read_text()) for n in ("tsa.pem", "root.pem")
    )
    reordered = {reply.replace(a + b, b + a) for a, b in ((one, other), (other, one))}
    assert len(reordered) == 2
    for each in reordered:
        when = stamps.trusted_time(each, "text", stamps.read_roots(authority.root))
        assert when == stamps.stated_time(each, "text")


def test_a_stamp_counts_only_under_the_verifiers_own_root(tmp_path, toy_track):
    with timestamp_authority(tmp_path / "a") as ours, timestamp_authority(tmp_path / "b") as other:
        host = new_league(tmp_path / "league", track="toy", timestamp_url=ours.url)
        open_window(host)
        enter(host, "ada")
        advance(host)
    report = arena_json("verify", host.folder, "--tsa-root", ours.root)
    assert report["windows"][0]["attested"] and "many forks" in report["unchecked"][-1]
    ours.root.write_text(ours.root.read_text(), "utf-16", newline="\r\n")  # as PowerShell saves it
    assert arena_json("verify", host.folder, "--tsa-root", ours.root)["windows"][0]["attested"]
    assert not arena_json("verify", host.folder, "--tsa-root", other.root)["windows"][0]["attested"]
    assert "no certificate" in refusal("verify", host.folder, "--tsa-root", __file__)

    event, roots, dice = (
        host.state.attestations[0].event,
        stamps.read_roots(ours.root),
        random.Random(0),
    )
    reply, text = notes.from_base64(event.timestamp), notes.parse_checkpoint(event.checkpoint).text
    time = stamps.trusted_time(reply, text, roots)
    assert time and stamps.trusted_time(reply, f"{text}more\n", roots) is None
    for at in dice.sample(range(len(reply)), 300):
        mangled = reply[:at] + dice.randbytes(1) + reply[at + 1 :]
        assert stamps.trusted_time(mangled, text, roots) in (None, time)


def test_a_sealed_window_is_witnessed_and_never_called_attested(season, clock):
    open_window(season.host, "dice", name="sealed")
    advance(season.host, Orders(window="sealed"))
    verdict = (report := season.verify()).windows[1]
    assert report.ok and not verdict.attested
    assert "one, two saw it close before the data was published" in verdict.finding


def test_the_page(tmp_path, monkeypatch):
    outputs = run_page(ROOT / "docs/keys.md", tmp_path, monkeypatch, "Witnesses and timestamps")
    assert json.loads(outputs[0])["key"].startswith("example.org/witness+")
