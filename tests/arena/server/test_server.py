import functools
import os
import re
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.server import SimpleHTTPRequestHandler
from urllib.parse import urljoin

import httpx
import pytest
from nacl.signing import SigningKey

from arena import League
from arena.core.home import home
from arena.entries import Entry
from arena.league.client import entrant
from arena.league.client.remote import HttpClient
from arena.league.host.advance import advance
from arena.league.host.invitations import invite
from arena.league.host.windows import open_window
from arena.league.protocol.rules import Rules
from arena.league.readers.address import NOTE, Address
from arena.ledger import Receipt, check_consistency, files, open_checkpoint
from arena.server.app import create_app
from arena.site import publish
from arena.verify import verify_league
from tests.arena.server.served import in_a_thread, served
from tests.attestors import listening
from tests.leagues import SMALL_BARS, code, enter, new_league
from tests.support import arena, arena_json, need, refusal


@pytest.fixture
def league(tmp_path, toy_track, clock):
    """Make a league with an open window, and a client that reaches its application."""

    stack = ExitStack()

    def make(data="dice", **intake):
        host = new_league(tmp_path / "league", track="toy", intake=intake, forward={"bars": 3})
        open_window(host, data, deadline=clock.after(hours=1))
        url = stack.enter_context(in_a_thread(create_app(host.folder)))
        http = stack.enter_context(httpx.Client(base_url=url, follow_redirects=True))
        return host, functools.partial(HttpClient, url), http

    with stack:
        yield make


def commit(client, name, entry="builtin:1", **options):
    return entrant.commit(client, entry, name, **options)


def test_joining_needs_an_invitation_which_admits_one_key(league):
    host, client, _ = league()
    (token,) = invite(host)
    with pytest.raises(ValueError, match="by invitation"):
        commit(client(), "ada")
    with pytest.raises(ValueError, match="whole number"):
        commit(client(token), "ada", "builtin:x", key=SigningKey.generate())  # does not use it up
    commit(client(token), "ada")
    commit(client(), "ada-2")
    for other in (token, "guess"):
        with pytest.raises(ValueError, match="unknown, or another key has used it"):
            commit(client(other), "bob", key=SigningKey.generate())
    assert host.refresh().trials == 2


def test_each_entrant_has_three_commitments_in_a_window(league):
    _, client, _ = league(open=True)
    for name in ("a", "a", "b"):
        commit(client(), name)
    with pytest.raises(ValueError, match="3 commitments in a window"):
        commit(client(), "c")
    commit(client(), "c", key=SigningKey.generate())


def test_carried_entries_do_not_pile_up(league):
    host, client, _ = league(open=True, commitments=2)
    for name in "ab":
        commit(client(), name, carry=True)
    open_window(host, "dice")
    with pytest.raises(ValueError, match="2 carried entries"):
        commit(client(), "c", window="w2", carry=True)
    commit(client(), "a", "builtin:2", window="w2", carry=True)


def test_the_limits_are_those_that_each_window_states(league):
    host, client, _ = league(commitments=1, entry_mb=1)
    wider = {"open": True, "commitments": 2, "entry_mb": 2}
    open_window(host, "dice", rules=Rules.from_flat({"track": "toy", "intake": wider}, "rules"))
    large = Entry("code", "a.py", {"a.py": os.urandom(3 << 19)})
    with pytest.raises(ValueError, match="by invitation"):
        commit(client(), "ada", window="w1")
    with pytest.raises(ValueError, match="allow 1 MiB"):
        commit(client(*invite(host)), "ada", large, window="w1")
    for entry in (large, "builtin:1"):
        commit(client(), "ada", entry, window="w2")
    with pytest.raises(ValueError, match="2 commitments in a window"):
        commit(client(), "ada", window="w2")


def test_links_and_the_guide_give_the_public_address(host):
    open_window(host, "dice")
    assert "ADDRESS" in (publish(host.folder) / "guide.html").read_text()
    assert "public address" in refusal("invite", host.folder, "--url", "league.example")
    assert "Only this machine" in arena("invite", host.folder).output
    public = Address(url="https://league.example/cup/", install="git+https://code.example/arena")
    (host.folder / NOTE).write_text(public.model_dump_json())
    made = arena_json("invite", host.folder)
    (code,) = made["invitations"]
    assert made["links"] == [f"https://league.example/cup/site/join.html#invitation={code}"]
    for page in ("guide.html", "join.html"):
        text = (publish(host.folder) / page).read_text()
        assert "by invitation. Its server takes 3 commitments" in text
        assert "pip install git+https://code.example/arena" in text and "<script" not in text
        assert "commit https://league.example/cup ENTRY --name NAME --window w1 --inv" in text


def test_a_server_takes_entries_while_its_site_is_still_being_drawn(tmp_path):
    host = new_league(tmp_path / "league", **SMALL_BARS)
    open_window(host, "synthetic")
    with ExitStack() as running:
        with files.lock(host.folder):  # which publishing waits for
            url, _ = running.enter_context(served(host.folder, "--no-advance"))
            (link,) = League(host.folder).invite()
            assert link.startswith(f"{url}/site/join.html#")
            commit(HttpClient(url, link), "ada", "builtin:momentum")
            assert not (host.folder / "site").exists()
        assert f"arena board {url}" in httpx.get(f"{url}/site/guide.html", timeout=60).text


def test_a_live_entry_has_a_few_posts_for_each_bar(league):
    _, client, _ = league(None, open=True, posts=2)
    commit(client(), "ada", "live:")
    for weight in (0.1, 0.2):
        entrant.post(client(), "ada", {"A": weight})
    with pytest.raises(ValueError, match="2 posts for one bar"):
        entrant.post(client(), "ada", {"A": 0.3})


def test_a_request_sent_again_counts_once_and_cannot_be_altered_or_moved(league, clock):
    host, client, http = league(open=True, commitments=2)
    sent, spied = [], client()
    spied.submit = lambda request: sent.append(request) or client().submit(request)
    first = commit(spied, "ada").receipt
    body = sent[0].model_dump(mode="json")
    commit(client(), "ada", "builtin:2")
    again = Receipt.from_json(http.post("/api/commitments", json=body).json())
    assert again.event == first.event and again.check(host.log.key)
    open_window(host, "dice")
    body["event"]["window"] = "w2"
    assert "signature is not valid" in http.post("/api/commitments", json=body).json()["error"]
    assert host.refresh().trials == 2
    assert host.state.windows["w1"].entries["ada"].seq == first.event.seq + 1


def test_requests_that_arrive_together_share_appends_and_a_bad_one_fails_alone(league):
    host, client, _ = league(open=True)
    clients = [client() for _ in range(24)]

    def one(number):
        entry = "builtin:x" if number % 6 == 0 else "builtin:1"
        try:
            return commit(clients[number], f"e{number}", entry, key=SigningKey.generate()).receipt
        except ValueError:
            return None

    with ThreadPoolExecutor(12) as pool:
        receipts = list(pool.map(one, range(24)))
    assert sorted(receipt.event.seq for receipt in receipts if receipt) == [*range(2, 22)]
    assert verify_league(host.folder).events == 22


def test_a_reveal_and_an_owners_log_cross_the_network(league, clock):
    host, client, _ = league(open=True)
    commit(client(), "ada", code("oops"), digest_only=True)
    clock.wait(hours=2)
    assert entrant.reveal(client(), "ada").receipt.event.type == "entry_revealed"
    advance(host)
    assert entrant.own_log(client(), "ada") == "'oops' is no number"
    assert b"oops" not in client().sealed_log("w1", "ada")
    with pytest.raises(ValueError, match="only the key that committed ada"):
        entrant.own_log(client(), "ada", key=SigningKey.generate())


def test_proofs_and_a_board_that_follows_the_log(league, clock):
    host, _, http = league()
    old = host.log.head()
    assert http.get("/api/board").status_code == 400
    clock.wait(hours=2)
    advance(host)
    assert http.get("/api/board").json()["windows"] == ["w1"]
    open_window(host, "dice")
    advance(host)
    assert http.get("/api/board").json()["windows"] == ["w2"]
    assert http.get("/api/standings").json()[0]["windows"] == ["w1", "w2"]
    Receipt.from_json(http.get("/api/receipt?seq=1").json()).check(host.log.key)
    reply = http.get(f"/api/consistency?old={old.size}").json()
    new = open_checkpoint(reply["checkpoint"], host.log.key)
    check_consistency(old.size, new.size, list(map(b64decode, reply["proof"])), old.root, new.root)
    assert http.get("/api/receipt?seq=999").status_code == 400
    assert "/api/commitments" in http.get("/api/openapi.json").json()["paths"]


def test_served_standings_lose_their_caveat_once_they_are_signed(league, clock, monkeypatch):
    host, _, http = league()
    clock.wait(hours=2)
    with monkeypatch.context() as patch:  # the moment between a board and its standings
        patch.setattr("arena.league.host.advance.sign_standings", lambda host: None)
        advance(host)
        open_window(host, "dice")
        advance(host)
    assert "yet to sign" in http.get("/api/standings").text
    advance(host)
    assert "yet to sign" not in http.get("/api/standings").text


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[" * 100_000, b'{"event": NaN}', b'{"\\ud800": 1}'], ids=range(5)
)
def test_a_malformed_request_gets_one_message(league, body):
    _, _, http = league(open=True)
    reply = http.post(
        "/api/commitments", content=body, headers={"content-type": "application/json"}
    )
    assert reply.status_code in (400, 422) and reply.json()["error"]


def test_size_and_rate_are_limited(league, monkeypatch):
    _, client, http = league(open=True, entry_mb=1, requests_per_minute=5)
    monkeypatch.setattr("arena.server.guard.monotonic", lambda: 50.0)
    with pytest.raises(ValueError, match="allow 1 MiB"):
        commit(client(), "ada", Entry("code", "a.py", {"a.py": os.urandom(1 << 21)}))
    assert http.post("/api/reveals", content=iter([b"{}"])).status_code == 411
    assert [http.get("/api/status").status_code for _ in range(3)] == [200, 200, 429]
    assert http.get("/api/status").headers["retry-after"] == "10"
    monkeypatch.setattr("arena.server.guard.monotonic", lambda: 60.0)
    assert http.get("/api/status").status_code == 200


def test_nothing_but_the_public_files_is_served(league):
    host, _, http = league()
    key = next(home().glob("keys/host-*"))
    (publish(host.folder) / "link.html").symlink_to(key)
    (host.folder / "notes.txt").write_text("private")
    (host.folder / "blobs").symlink_to(key.parent)
    (key.parent / ("0" * 64 + ".key")).write_text("private")
    climb = os.path.relpath(key, host.folder / "site")
    paths = [
        f"/site/{climb}",
        f"/site/{climb.replace('/', '%2F')}",
        "/site/link.html",
        "/notes.txt",
    ]
    paths += ["/site/..%2Fnotes.txt", "/%2e/notes.txt", f"/blobs/{'0' * 64}.key", "/site/%00"]
    assert {http.get(path).status_code for path in paths} == {404}
    assert http.get("/ledger/000000000000.parquet").content.startswith(b"PAR1")
    assert http.get("/").headers["content-type"].startswith("text/html")


def test_redirects_and_the_page_for_a_wrong_address_hold_behind_a_prefix(league):
    host, _, http = league()
    publish(host.folder)
    proxy, front = "https://example.org/cup", "https://example.org/cup/site/index.html"
    for path in ("/", "/site", "/site/"):
        location = http.get(path, follow_redirects=False).headers["location"]
        assert urljoin(proxy + path, location) == front
    for path in ("/nothing", "/site/entry-nobody.html", "/a/b%2Fc/d/", "/join/x"):
        reply = http.get(path)
        assert reply.status_code == 404
        assert urljoin(proxy + path, re.search('"button" href="(.*?)"', reply.text)[1]) == front
    assert http.get("/api/nothing").json() == {"error": "Not Found"}
    assert arena_json("verify", str(http.get("/").url) + "#board")["ok"]


def test_the_commands_take_a_servers_url(tmp_path):
    need("bwrap")
    host = new_league(tmp_path / "league", **SMALL_BARS)
    open_window(host, "synthetic")
    (token,) = arena_json("invite", host.folder)["invitations"]
    (entry := tmp_path / "agent.py").write_text("def decide(obs):\n    print('hello')\n")
    with served(host.folder) as (url, _):
        assert "by invitation" in refusal("commit", url, entry, "--name", "ada")
        arena("commit", url, entry, "--name", "ada", "--invitation", token, "--digest-only")
        arena("reveal", url, "--name", "ada")
        assert arena_json("status", url)["windows"][0]["stage"] == "open"  # it has no deadline
        advance(host)
        assert arena_json("board", url) == arena_json("board", host.folder)
        assert "ada" in arena("board", f"{url}/site/index.html", "--standings").output
        assert "hello" in arena("log", url, "--entry", "ada").output
        assert arena_json("verify", url)["replayed"] == 14


def test_a_static_copy_can_be_read_and_takes_no_entries(host):
    open_window(host, "dice")
    enter(host, "ada")
    advance(host)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=host.folder.parent)
    with listening(handler) as root:
        url = f"{root}/league"
        for command in ("status", "board"):
            assert arena_json(command, url) == arena_json(command, host.folder)
        assert f"Next: arena verify {url}" in arena("status", url).output
        assert "is not a league's server" in refusal("commit", url, "builtin:1", "--name", "bob")


def test_a_running_server_follows_a_change_of_key(league):
    host, client, _ = league(open=True)
    commit(client(), "ada")
    arena("key", "rotate", host.folder)
    assert commit(client(), "bob").receipt.check(host.log.key)
