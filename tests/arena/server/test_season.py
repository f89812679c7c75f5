"""A season in real time, on real processes, with bars a second long."""

import shutil
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import numpy as np
from nacl.signing import SigningKey

from arena.league.client.entrant import commit, post
from arena.league.client.remote import HttpClient
from arena.league.host.advance import Orders, advance
from arena.league.host.host import Host
from tests.arena.server.served import served
from tests.attestors import next_due, timestamp_authority, witness_process
from tests.browser import browse
from tests.leagues import Clock, Forgery, enter, new_league
from tests.support import arena, arena_json, need

BARS = 12
LEAD = timedelta(seconds=3)  # the live entrant posts this long before each cutoff


def now():
    return datetime.now(UTC)


def until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.1)
    return found


def write_feed(path, start):
    closes = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 1e-4, (200, 2)), axis=0)
    times = (start + timedelta(seconds=second - 60) for second in range(200))
    rows = (f"{t:%Y-%m-%dT%H:%M:%SZ},{a},{b}" for t, (a, b) in zip(times, closes, strict=True))
    path.parent.mkdir()
    path.write_text("\n".join(["time,A,B", *rows]))


def trade_live(url, bars, key):
    for bar in bars:
        until(lambda bar=bar: now() >= bar - LEAD)
        if now() < bar - LEAD / 2:  # A bar that is missed holds the position.
            post(HttpClient(url), "live", {"A": 0.5, "B": bar.second % 2 / 4}, bar=bar, key=key)


def test_a_season(tmp_path, monkeypatch):
    need("bwrap")
    folder, feed, live_key = (
        tmp_path / "league",
        tmp_path / "feed/prices.csv",
        SigningKey.generate(),
    )
    (agent := tmp_path / "agent.py").write_text("def decide(obs):\n    return {'A': 0.5}\n")
    with ExitStack() as running:
        witnesses = [running.enter_context(witness_process(tmp_path / n, n)) for n in ("w1", "w2")]
        authority = running.enter_context(timestamp_authority(tmp_path / "authority"))
        start = now().replace(microsecond=0)
        write_feed(feed, start)
        host = new_league(
            folder,
            seeds=2,
            schedule={"first": start, "every": "1d", "open_for": "10s", "windows": 1},
            forward={
                "source": "folder:../feed",
                "symbols": ["A", "B"],
                "bars": BARS,
                "every": "1s",
            },
            intake={"open": True, "requests_per_minute": 10_000},
            witnesses=[witness.rule for witness in witnesses],
            timestamp_url=authority.url,
        )
        for witness in witnesses:
            witness.follow(host.log.key)

        url, server = running.enter_context(served(folder))
        (window,) = until(lambda: host.refresh().windows.values())
        receipt = arena_json("commit", url, agent, "--name", "coded")["receipt"]
        commit(HttpClient(url), "live:", "live", key=live_key)
        trade_live(url, window.bars[:4], live_key)
        until(lambda: next_due(host.refresh(), now()) is None)
        server.kill()
        url, _ = running.enter_context(served(folder))
        trade_live(url, window.bars[4:], live_key)
        until(lambda: host.refresh().windows[window.name].final)

        shown = arena_json("board", url)
        rows = {row["name"]: row for row in shown["rows"]}
        assert shown["evidence"] == "forward" and "host's clock" not in str(shown["caveats"])
        assert rows["live"]["provenance"] == "entrant-signed"
        assert rows["live"]["raw_return"] and rows["coded"]["raw_return"]

        trust = ["--key", host.log.key, "--tsa-root", authority.root, "--quorum", 2]
        trust += [word for witness in witnesses for word in ("--witness", witness.key)]
        with monkeypatch.context() as stranger:
            stranger.setenv("ARENA_HOME", str(tmp_path / "stranger"))
            assert arena_json("verify", url, *trust, "--since", receipt)["replayed"] == 15

        with browse(origin=url) as page:
            until(lambda: "coded" in (page.goto(url) and page.inner_text("body")))
            page.get_by_role("link", name="live", exact=True).first.click()
            assert "Entrant-signed" in page.inner_text("body")
            for name in ("Standings", "Windows", "Verify"):
                page.get_by_role("link", name=name, exact=True).first.click()
            assert host.log.key in page.inner_text("body")

        forked = backdated(folder, tmp_path / "forked", window, feed, monkeypatch)
        assert "cheat" in arena("board", forked).output
        assert arena_json("verify", forked)["ok"]  # By the host's own word, all is well.
        fork = arena_json("verify", forked, "--since", receipt, exit_code=1)
        assert fork["evidence"]["kind"] == "fork"
        assert window.name in arena_json("verify", forked, *trust, exit_code=1)["error"]


def backdated(folder, copy, window, feed, monkeypatch):
    """Play the window again, with a commitment made after the bars and dated before the close."""
    forgery = Forgery(folder, copy)
    del forgery.events[window.opened.seq + 1 :]
    shutil.rmtree(forgery.sign(monkeypatch) / "blobs")
    (Host(copy).vault.folder / "latest.json").unlink()  # which would refuse the fork
    with monkeypatch.context() as patch:
        Clock(patch).now = window.close - timedelta(seconds=1)
        enter(Host(copy), "cheat", "builtin:momentum")
    advance(Host(copy), Orders(data=str(feed)))
    return copy
