"""The routes that answer only an entrant."""

import gzip
from contextlib import ExitStack
from threading import Event

import httpx
import pytest
from nacl.signing import SigningKey

from arena.league.client import entrant
from arena.league.client.remote import HttpClient
from arena.league.host.advance import advance
from arena.league.host.invitations import invite
from arena.league.host.windows import open_window
from arena.server import dry_runs
from arena.server.app import create_app
from tests.arena.server.served import in_a_thread
from tests.leagues import SMALL_BARS, code, new_league
from tests.support import need


class Served:
    def __init__(self, host, http):
        self.host, self.http = host, http

    def ask(self, route, key, invitation=None, body=None, signs=None, age=0, **query):
        seconds = int(self.host.now().timestamp()) - age
        message = f"arena-request-v1\n{self.host.state.id}\n{signs or route}\n{seconds}"
        signature = key.sign(message.encode()).signature.hex()
        headers = {"arena-entrant": f"{bytes(key.verify_key).hex()} {seconds} {signature}"}
        headers |= {"authorization": f"Bearer {invitation}"} if invitation else {}
        method, query = "GET" if body is None else "POST", {"window": "w1", **query}
        return self.http.request(method, route, params=query, content=body, headers=headers)

    def commit(self, name, entry):
        client = HttpClient(str(self.http.base_url).removesuffix("/api/"), *invite(self.host))
        entrant.commit(client, entry, name, key=(key := SigningKey.generate()))
        return client, key


@pytest.fixture
def league(tmp_path, toy_track, clock):
    def make(data):
        host = new_league(tmp_path / "league", track="toy", forward={"bars": 3})
        open_window(host, data, deadline=clock.after(hours=1))
        url = stack.enter_context(in_a_thread(create_app(host.folder)))
        return Served(host, stack.enter_context(httpx.Client(base_url=f"{url}/api/")))

    with ExitStack() as stack:
        yield make


def test_only_its_owner_sees_a_post_before_the_cutoff(league):
    served = league(None)
    client, ada = served.commit("ada", "live:")
    entrant.post(client, "ada", {"A": 0.25}, key=ada)
    (own,) = served.ask("entrant", ada).json()["windows"][0]["entries"]
    assert (own["posted"], own["posts_left"]) == ({"A": 0.25}, 4)
    (seen,) = served.ask("entrant", SigningKey.generate()).json()["windows"]
    assert not seen["entries"] and not seen["admitted"]
    for wrong in ({"age": 301}, {"age": -301}, {"signs": "drafts"}):
        assert served.ask("entrant", ada, **wrong).status_code == 401
    assert served.http.get("entrant").status_code == 401


def test_only_its_owner_reads_a_log(league, clock):
    served = league("dice")
    (_, ada), (_, bob) = served.commit("ada", code("oops")), served.commit("bob", "builtin:1")
    clock.wait(hours=2)
    advance(served.host)
    assert served.ask("entrant/log", ada, name="ada").json() == {"log": "'oops' is no number"}
    assert served.ask("entrant/log", bob, name="ada").status_code == 403


def test_a_table_reads_the_same_however_it_was_saved(league):
    served = league(None)
    _, ada = served.commit("ada", "live:")
    plain = "symbol,weight\nA,0.5\nB,0.25\n"
    saved = [plain.encode("utf-16"), plain.encode("utf-8-sig"), b"Ticker;Weight\r\nA;0,5\r\nB;0,25"]
    for body in saved:
        assert served.ask("drafts/table", ada, body=body).json()["weights"] == {"A": 0.5, "B": 0.25}
    refused = {
        gzip.compress(plain.encode()): "not text",
        b"": "the table",
        b"symbol,weight\nA,much\n": "the table",
        b"symbol,weight\nA,1\nA,2\n": "line 3",
        b"symbol,weight\nA,1\nB,\n": "B lacks a number",
        b"date,symbol,weight\n2020-03-02,A,1\n": "2020-03-02",
        b"x" * (1 << 20) + b"x": "1 MiB",
    }
    for body, words in refused.items():
        error = served.ask("drafts/table", ada, body=body).json()["error"]
        assert words in error and ".upload" not in error
    assert served.ask("drafts/table", SigningKey.generate(), body=saved[0]).status_code == 403


def test_dry_runs_have_a_quota_and_a_bounded_queue(league, monkeypatch):
    served, go_on = league("dice"), Event()
    monkeypatch.setattr(dry_runs, "_report", lambda entry, *_: {"ok": go_on.wait(60)})
    monkeypatch.setattr(dry_runs, "POLL_SECONDS", 0)

    def start(invitation):  # with a new key each time, which gains nothing
        body = code("1").to_zip()
        return served.ask("dry-runs/zip", SigningKey.generate(), invitation, body).json()

    def report(job):
        return served.http.post("dry-runs/report", json=job).json()["report"]

    first, *others, last = invite(served.host, dry_runs.MAX_WAITING + 1)
    assert "by invitation" in start(None)["error"]
    jobs = [start(invitation) for invitation in (first, *others)]
    assert "not over yet" in start(first)["error"]
    assert "8 dry runs are waiting" in start(last)["error"]
    assert report(jobs[0]) is None
    monkeypatch.setattr(dry_runs, "POLL_SECONDS", 60)
    monkeypatch.setattr(dry_runs, "EACH_AN_HOUR", 2)
    go_on.set()
    assert report(jobs[-1]) == report(start(first)) == {"ok": True}
    assert "2 dry runs of an hour: try again in 60 min" in start(first)["error"]
    assert not list(served.host.vault.folder.glob(".upload-*"))
    later = dry_runs.monotonic() + 3_601
    monkeypatch.setattr(dry_runs, "monotonic", lambda: later)
    assert report(start(first)) == {"ok": True}


def test_a_dry_run_is_cut_short_whatever_the_rules_allow(tmp_path, monkeypatch):
    need("bwrap")
    monkeypatch.setattr(dry_runs, "RUN_SECONDS", 0.5)
    open_window(host := new_league(tmp_path / "league", **SMALL_BARS), "synthetic")
    slow = code("import time\ndef decide(obs):\n    time.sleep(20)")
    report = dry_runs._report(slow, host.folder, "w1")
    assert report["failure"] == "timed_out" and "may take 0.5 s" in report["faults"][1]
