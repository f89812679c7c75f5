"""A verifier who comes by URL, or comes back with a receipt or an earlier result."""

import functools
import json
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nacl.signing import SigningKey

from arena.core.dataset import Dataset
from arena.league.host import keys
from arena.league.host.advance import Orders, advance, correct
from arena.league.host.windows import open_window, retire_window
from arena.league.protocol.rules import Rules
from arena.league.readers.mirror import mirrored
from arena.ledger import notes, verifier_key
from arena.verify import verify_league
from arena.verify.report import Earlier
from tests.arena.verify.test_tampering import change_cell
from tests.attestors import listening
from tests.leagues import enter, files_of, fork_of, write_prices
from tests.support import ROOT, arena, arena_json, refusal, run_page


def play(host, name="ada", **options):
    open_window(host, "dice", **options)
    accepted = enter(host, name)
    advance(host)
    return accepted


def saved(path, document):
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def served(host):
    """Yield the URL of a static copy that lists no folder, and the paths that were asked for."""
    asked = []

    class Static(SimpleHTTPRequestHandler):
        def list_directory(self, _):
            self.send_error(404)

        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    with listening(functools.partial(Static, directory=host.folder.parent)) as url:
        yield f"{url}/league", asked


def test_a_static_copy_of_many_segments_is_verified_and_mirrored(host, served, monkeypatch):
    monkeypatch.setattr("arena.ledger.segments.FULL_BYTES", 6_000)
    play(host)
    assert len(list(host.folder.glob("ledger/*"))) > 1
    assert arena_json("verify", served[0] + "/") == arena_json("verify", host.folder)
    with mirrored(served[0]) as copy:
        assert sorted(files_of(copy).values()) == sorted(files_of(host.folder).values())
    assert not copy.exists()
    with mirrored(served[0], blobs=False) as copy:
        assert not (copy / "blobs").exists()


def test_named_tables_are_mirrored(host, served):
    named = {"bonus": pa.table({"amount": [1.0]})}
    open_window(host, Dataset(pa.table({"close": [1.0, 2.0]}), "flat", "file", tables=named))
    advance(host)
    with mirrored(served[0]) as copy:
        assert sorted(files_of(copy).values()) == sorted(files_of(host.folder).values())


def test_what_goes_wrong_with_a_url(host, served, monkeypatch):
    play(host)
    url = served[0]
    assert "is not a league" in refusal("verify", f"{url}/elsewhere")
    with monkeypatch.context() as patch:
        patch.setattr("arena.league.readers.mirror.MAX_BYTES", 1_000)
        assert "over the limits" in refusal("verify", url)
    (blob := next(host.folder.glob("blobs/*"))).unlink()
    assert f"{blob.name} is missing" in arena_json("verify", url, exit_code=1)["error"]
    blob.mkdir()
    assert "has moved" in refusal("verify", url)
    next(host.folder.glob("ledger/*")).write_bytes(b"PAR1")
    assert "damaged" in arena_json("verify", url, exit_code=1)["error"]


def test_a_fork_gives_evidence_that_a_third_party_checks(host, tmp_path):
    open_window(host, "dice")
    old_key, fork = host.log.key, fork_of(host, tmp_path / "fork")
    receipt = saved(tmp_path / "receipt", enter(host, "ada").receipt.to_json())
    text = Path(receipt).read_text()
    for encoding in ("utf-8", "utf-16"):  # the second is how PowerShell's `>` writes it
        Path(receipt).write_text(text, encoding, newline="\r\n")
        assert arena_json("verify", host.folder, "--since", receipt)["receipt_event"] == 2
    cut = saved(
        tmp_path / "cut", arena_json("verify", fork.folder, "--since", receipt, exit_code=1)
    )
    assert "cut or stale" in arena("verify", cut, "--evidence", "--key", old_key).output
    arena("verify", host.folder, "--since", cut)
    enter(fork, "eve")
    new_key = keys.rotate(fork)
    evidence = arena_json("verify", fork.folder, "--since", receipt, exit_code=1)["evidence"]

    def check(changes, *pinned, exit_code=1):
        file = saved(tmp_path / "evidence", evidence | changes)
        options = [part for key in pinned or (old_key, new_key) for part in ("--key", key)]
        return arena("verify", file, "--evidence", *options, exit_code=exit_code).output

    assert "two histories of its first 3 events" in check({}, exit_code=0)
    assert "no key that was given" in check({}, new_key)
    assert "does not join" in check({"root": notes.to_base64(bytes(32))})
    assert "do not contradict" in check({"kind": "cut"})
    assert "needs a root" in check({"proof": 7}, exit_code=2)
    own = next(fork.log.events(2, 3)).checkpoint
    assert "agree" in check({"earlier": own})
    framer = SigningKey.generate()
    framed = notes.sign_checkpoint(host.log.origin, 3, bytes(32), framer).note
    listed = [verifier_key(host.log.origin, framer)]
    assert "no key that was given" in check({"earlier": framed, "keys": listed})
    assert "give the host's --key" in refusal("verify", cut, "--evidence")


@pytest.mark.parametrize("part", ["event", "proof"])
def test_a_receipt_for_what_was_never_logged(host, tmp_path, part):
    receipt = play(host).receipt.to_json()
    receipt[part] = {**receipt["event"], "payload": "{}"} if part == "event" else []
    report = arena_json(
        "verify", host.folder, "--since", saved(tmp_path / "r", receipt), exit_code=1
    )
    assert "the receipt is not genuine" in report["error"]


def test_resuming_fetches_and_replays_only_what_is_new(host, served, tmp_path):
    play(host, rules=Rules.from_flat({"track": "toy", "publish_data": False}, ""))
    first = arena_json("verify", served[0])
    old = {path.name for path in host.folder.glob("blobs/*")}
    keys.rotate(host)
    open_window(host, write_prices(tmp_path / "prices.csv"))
    advance(host)
    served[1].clear()
    again = arena_json("verify", served[0], "--resume", saved(tmp_path / "first", first))
    assert (again["resumed_from"], again["boards"]) == (first["events"], 1)
    assert not old & {path.rpartition("/")[2] for path in served[1]}
    assert "w1 is not replayed" in again["unchecked"][0]
    last = arena_json("verify", served[0], "--resume", saved(tmp_path / "again", again))
    assert (last["blobs"], last["replayed"], last["unchecked"]) == (0, 0, again["unchecked"])
    for other in (first | {"ok": False}, {"checkpoint": first["checkpoint"]}):
        assert "leave out --resume" in refusal(
            "verify", host.folder, "--resume", saved(tmp_path / "x", other)
        )


def test_resuming_still_sees_an_old_event_change(host):
    play(host)
    earlier = Earlier(verify_league(host.folder).checkpoint)
    (segment,) = host.folder.glob("ledger/*")
    edit = lambda payload: payload.replace('"trials":1', '"trials":2')  # noqa: E731
    change_cell(segment, pq.read_table(segment), "payload", 2, edit)
    assert verify_league(host.folder, resume=earlier).failed_event == 2


def test_resuming_replays_an_old_window_once_it_is_retired(host):
    play(host, rules=Rules.from_flat({"track": "toy", "reveal": "retire"}, ""))
    earlier = Earlier(verify_league(host.folder).checkpoint)
    retire_window(host)
    report = verify_league(host.folder, resume=earlier)
    assert (report.error, report.boards) == (None, 1)


def test_resuming_holds_a_correction_to_the_bars_that_it_corrects(host, tmp_path, monkeypatch):
    open_window(host, write_prices(tmp_path / "prices.csv"))
    advance(host)
    earlier = Earlier(verify_league(host.folder).checkpoint)
    monkeypatch.setattr("arena.league.host.rounds._same_bars", lambda _, corrected, __: corrected)
    correct(host, Orders("w1", write_prices(tmp_path / "fewer.csv", days=30)), "Why")
    assert "changes the bars" in verify_league(host.folder, resume=earlier).error


@pytest.mark.parametrize(
    "content", [b"", b"{", b"\xff\xfe", b'{"a":' * 100_000, b'{"proof":1,"event":2}'], ids=len
)
@pytest.mark.parametrize("option", ["--since", "--resume"])
def test_a_file_that_is_no_pin_is_refused(host, tmp_path, content, option):
    (tmp_path / "pin").write_bytes(content)
    assert refusal("verify", host.folder, option, tmp_path / "pin").count("\n") == 1


def test_the_page(tmp_path, monkeypatch):
    outputs = run_page(ROOT / "docs/verifying.md", tmp_path, monkeypatch)
    assert any("your earlier run checked" in output for output in outputs)
