"""Newcomers with a link and a browser, and no terminal."""

import json
import os
import random
import struct
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from blake3 import blake3
from playwright.sync_api import expect

import arena
from arena.entries import Entry
from arena.league.host.windows import open_window
from arena.ledger import canonical_json
from arena.server.app import create_app
from tests.arena.server.served import in_a_thread
from tests.browser import browse, overflows
from tests.leagues import enter
from tests.seasons import Season, wave
from tests.support import need

TAG = "<script>alert(1)</script>"
AGENT = f"""def decide(obs):
    print({TAG!r}, *(item.text for item in obs.news))
    return {{"weights": {{"B": 1.0}}, "rationale": {"Because " + TAG!r}}}
"""
PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 900}
expect.set_options(timeout=40_000)


class Visitor:
    """A browser that has never seen the league. With $SHOTS, each look leaves a picture there."""

    def __init__(self, page, size, theme):
        self.page, self.label = page, f"{size['width']}-{theme}"
        if page.url != "about:blank":
            page.evaluate("localStorage.clear()")
            page.goto("about:blank")
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)

    def press(self, text):
        self.page.get_by_role("button", name=text).click()

    def sees(self, where, text):
        expect(self.page.locator(where)).to_contain_text(text, use_inner_text=True)
        expect(self.page.locator("#go")).to_be_enabled()
        assert not overflows(self.page)
        if folder := os.environ.get("SHOTS"):
            name = f"{len(list(Path(folder).iterdir())):02}-{self.label}.png"
            self.page.screenshot(path=Path(folder, name), full_page=True)

    def saves(self, text, path):
        with self.page.expect_download() as saved:
            self.press(text)
        saved.value.save_as(path)
        return path


@pytest.fixture
def season(tmp_path, clock):
    prices = {
        day: {s: (close - 0.5, close) for s, close in row.items()} for day, row in wave().items()
    }
    return Season(tmp_path, clock, prices, title=f"Cup {TAG}", synthetic={"bars": 60})


def test_from_a_link_to_a_place_on_the_next_board(season, clock, tmp_path):
    need("bwrap")
    season.play("2030-01-06", hours=24.5)
    with (
        in_a_thread(create_app(season.folder)) as url,
        browse(url, refusals=True, timezone_id="Asia/Tokyo", locale="en-GB") as page,
    ):
        links, sent = season.league.invite(3, url=url), []
        page.on("request", lambda request: sent.append(f"{request.url} {request.headers}"))

        ada = Visitor(page, PHONE, "light")
        page.goto(links[0])
        ada.sees("#dates", "8 Jan, 09:00")  # midnight in UTC
        assert page.url == f"{url}/site/join.html" and TAG in page.inner_text(".brand")
        page.fill("#name", TAG)
        page.fill("[name=A]", "600")
        ada.press("Sign and post")
        ada.sees("#name-fault", f"“{TAG}” cannot be a name")
        page.fill("#name", "ada")
        ada.press("Sign and post")
        ada.sees("#weights-fault", "max_leverage")
        assert season.status["commitments"] == 0
        page.fill("[name=A]", "33.3")
        page.press("[name=A]", "Enter")  # which signs nothing
        page.fill("[name=C]", "-0.001")
        ada.press("Sign and post")
        ada.sees("#entries", "33.3%")
        assert "4 posts left" in page.inner_text("#cost")
        adas_key = ada.saves("Save key", tmp_path / "ada.key")
        receipt = ada.saves("receipt for your latest post", tmp_path / "receipt.json")

        bob = Visitor(page, DESKTOP, "dark")
        page.goto(links[0])
        bob.sees("#invitation-fault", "another key has used it")
        page.fill("#invitation", links[1])
        expect(page.locator("#invitation")).to_be_hidden()
        page.fill("#name", "ADA")
        page.get_by_label("Code", exact=True).check()
        page.fill("#code", "def decide(obs):\n    return 1 / 0")
        bob.press("Try it")
        bob.sees("#preview", "ZeroDivisionError")
        page.set_input_files(
            "#code-files", {"name": "bob.py", "mimeType": "text/plain", "buffer": AGENT.encode()}
        )
        bob.press("Try it")
        bob.sees("#preview", TAG)
        assert "passed" in page.inner_text("#preview") and season.status["commitments"] == 1
        bob.press("Sign and enter")
        bob.sees("#name-fault", "belongs to another entrant's key")
        page.fill("#name", "bob")
        bob.press("Sign and enter")
        bob.sees("#done", "bob is entered")
        page.set_input_files("#load-key", adas_key)
        bob.sees("#key-fault", "save it first")
        bobs_key = bob.saves("Save it now", tmp_path / "bob.key")

        cyd = Visitor(page, DESKTOP, "light")
        page.goto(links[2])
        page.fill("#name", "cyd")
        page.get_by_label("A table").check()
        page.fill("#table", f"Ticker\tWeight\n{TAG}\t50%\n")
        cyd.press("Read the table")
        cyd.sees("#table-fault", TAG)
        page.fill("#table", "Ticker\tWeight\nB\t50%\nC\t25%\n")
        cyd.press("Read the table")
        cyd.sees("#preview", "25%")
        cyd.press("Sign and post")
        cyd.sees("#done", "cyd has posted")

        heard = "\n".join(sent)
        for code in (link.partition("=")[2] for link in links):
            assert heard.count(code) == heard.count(f"'authorization': 'Bearer {code}'") > 0
        assert not any(key.read_text().strip() in heard for key in (adas_key, bobs_key))

        news = season.file.with_name("news.csv")
        news.write_text(f"available_at,text\n2030-01-07T12:00Z,Headline {TAG}\n")
        os.utime(news, ((clock.now + timedelta(hours=12)).timestamp(),) * 2)
        season.play("2030-01-07", hours=24.5)
        season.league.amend(f"A holiday {TAG}", closed="2030-01-11")
        season.play("2030-01-08", hours=24.5)
        season.league.publish()
        page.reload()
        cyd.sees("#entries", f"Place {season.row('cyd').place} on the latest board")
        assert page.input_value("[name=C]") == "25"  # to start the next post from

        bob = Visitor(page, PHONE, "dark")  # on another device
        page.goto(f"{url}/site/join.html")
        bob.sees("#invitation-field", "by invitation")
        page.set_input_files("#load-key", bobs_key)
        page.get_by_text("Its log").click()
        bob.sees("#entries", f"Headline {TAG}")
        assert f"Place {season.row('bob').place} " in page.inner_text("#entries")
        assert "Receipt for your entry" in page.inner_text("#entries")
        page.get_by_role("link", name="Its page").click()
        assert page.inner_text("h1") == "bob" and not page.locator("script").count()
        assert f"Because {TAG}" in page.text_content("main")
        page.goto(f"{url}/site/window-w1.html")
        assert f"A holiday {TAG}" in page.text_content("main")

        on_a_terminal = arena.League(url, key=adas_key)
        assert on_a_terminal.post("ada", {"A": 1}).receipt
        assert season.row("ada").place

        season.league.cancel("w1", f"Moved {TAG}")
        page.goto(f"{url}/site/join.html")
        bob.sees("#entries", f"This window was cancelled. Moved {TAG}")
    opened = season.league.log(type="decision_opened")
    assert {e["payload"]["name"]: e["payload"]["weights"] for e in opened} == {
        "ada": {"A": 0.333, "C": -0.00001},
        "cyd": {"B": 0.5, "C": 0.25},
    }
    assert json.loads(receipt.read_text())["proof"]
    season.verify(since=receipt)


def check_hashes_and_json(page):
    sizes = [0, 1, 63, 64, 65, 1023, 1024, 1025, 2048, 2049, 3072, 3073, 5121, 8192, 102_400]
    script = """async (sizes) => {
      const { blake3 } = await import("../join/blake3.js");
      const bytes = (length) => Uint8Array.from({ length }, (_, i) => i % 251);
      return sizes.map((size) => [blake3(bytes(size)), blake3(bytes(size), bytes(32))]);
    }"""
    inputs = [bytes(i % 251 for i in range(size)) for size in sizes]
    keys = (None, bytes(range(32)))
    hashes = [[blake3(each, key=key).hexdigest() for key in keys] for each in inputs]
    assert page.evaluate(script, sizes) == hashes

    draw = random.Random(0)
    floats = [f for (f,) in struct.iter_unpack("d", draw.randbytes(8_000)) if abs(f) < float("inf")]
    floats += [x * 10.0**power for power in range(-9, 24) for x in (1, -1.5, draw.random())]
    keys = ["10", "9", "\U0001f600", "\uffee", 'a"\\\n\x1f\x7f\u2028', "__proto__"]
    document = {key: [0.0, -0.0, 5e-324] for key in keys} | {"floats": floats}
    script = """async (text) => (await import("../join/protocol.js")).canonical(JSON.parse(text))"""
    assert page.evaluate(script, json.dumps(document)) == canonical_json(document)


def check_receipts(page, host):
    script = """async ([receipts, key]) => {
      const { checkReceipt } = await import("../join/protocol.js");
      const check = ([receipt, sent]) => checkReceipt(receipt, sent, key);
      return (await Promise.allSettled(receipts.map(check))).map(({ status }) => status);
    }"""
    good = [host.log.receipt(seq).to_json() for seq in range(2, host.log.size)]
    one, other = good[:2]
    text, _, signature = one["checkpoint"].rpartition(" ")
    bad = [
        one | {"proof": other["proof"]},
        one | {"proof": one["proof"] * 2},
        one | {"event": one["event"] | {"time": 0}},
        one
        | {"checkpoint": f"{text} {signature[:10]}{signature[10:-3].swapcase()}{signature[-3:]}"},
        other,
    ]
    pairs = [(r, r["event"]["payload"]) for r in good] + [(r, one["event"]["payload"]) for r in bad]
    verdicts = page.evaluate(script, [pairs, host.log.key])
    assert verdicts == ["fulfilled"] * len(good) + ["rejected"] * len(bad)


def test_the_script_agrees_with_python_and_says_what_it_cannot_do(host, tmp_path):
    with in_a_thread(create_app(host.folder)) as url, browse(url, refusals=True) as page:
        link = arena.League(host.folder).invite(url=url)[0]
        visitor = Visitor(page, PHONE, "light")
        page.goto(link)
        visitor.sees("#closed", "Nothing can be entered just now")
        check_hashes_and_json(page)
        open_window(host, "dice")
        for number in range(5):
            enter(host, f"e{number}")
        check_receipts(page, host)

        folder = tmp_path / "entry"
        files = {
            "a.py": b"1",
            "é/\U0001f600.bin": os.urandom(1 << 20),
            "é/\uffee": b"",
            ".env": b"2",
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        page.reload()
        key = visitor.saves("Save key", folder / "notes.txt")
        page.fill("#name", "ada")
        page.set_input_files("#code-folder", folder)
        visitor.press("Read it")
        visitor.sees("#code-fault", "notes.txt holds your signing key")
        key.unlink()
        page.set_input_files("#code-folder", folder)
        visitor.press("Read it")

        def lose_the_reply(route):
            reply = httpx.post(
                route.request.url, content=archive, headers=dict(route.request.headers)
            )
            assert reply.is_success, reply.text
            route.fulfill(body="")

        archive = Entry.load(folder).to_zip()  # so the signed digest is that of Python's reading
        page.route("**/commitments/zip", lose_the_reply, times=1)
        visitor.press("Sign and enter")
        visitor.sees("#code-fault", "gave no answer")
        visitor.press("Sign and enter")
        visitor.sees("#done", "ada is entered")
        assert host.refresh().trials == 6

        def from_the_server(route):
            route.fulfill(response=route.fetch(url=route.request.url.replace(plain, url)))

        page.route(f"{(plain := 'http://league.test')}/**", from_the_server)
        page.goto(link.replace(url, plain))
        visitor.sees("#insecure", "put a proxy with TLS in front")
        expect(page.locator("#form")).to_be_hidden()
