import html
import re
import shlex
import shutil
from dataclasses import replace

import pytest

from arena.api.board import Board
from arena.league.client.entrant import commit
from arena.league.host.advance import advance
from arena.league.host.host import create_league
from arena.league.host.intake import FolderClient
from arena.league.host.windows import cancel_window, open_window, retire_window
from arena.league.protocol.rules import Rules
from arena.league.readers import boards
from arena.league.readers.reader import LeagueReader
from arena.scoring.columns import DSR
from arena.site import addresses, publish
from arena.web.numbers import number
from tests.browser import browse, overflows
from tests.leagues import always_cache, files_of
from tests.support import ROOT, arena, arena_json, refusal, run_page

MARKUP = '"><img src=x onerror=alert(1)>'
SMALL = {"seeds": 1, "warmup": 60, "resamples": 100, "synthetic": {"bars": 100, "symbols": 3}}


def rules(**changes):
    return Rules.from_flat(SMALL | {"title": MARKUP} | changes, "rules")


def play(host, window, data, **options):
    open_window(host, data, name=window, **options)
    commit(FolderClient(host), "builtin:momentum", "momentum")
    commit(FolderClient(host), "builtin:buy-and-hold", "index")
    advance(host)


def text(site, name):
    """Return the words of a page."""
    main = (site / name).read_text(encoding="utf-8").partition("<main>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def unfolded(board):
    return [row["name"] for row in board.rows if row["role"] != "luck" or row["eligible"]]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A league with a cancelled window, one on real prices, a planted edge, and an open one."""
    folder = tmp_path_factory.mktemp("league")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARENA_HOME", str(tmp_path_factory.mktemp("host")))
        host = create_league(folder, rules(), origin="example.org/$(it's)")
        open_window(host, "synthetic", name="dropped")
        cancel_window(host, "dropped", MARKUP)
        play(host, "real", "stocks", rules=rules(start="2016-09-01"))
        long = rules(synthetic={"bars": 800, "symbols": 40})
        track, track_rules = long.for_track()
        planted = track.load("synthetic-edge", track_rules, b"\1" * 32)
        play(host, "planted", replace(planted, origin="file"), rules=long)
        open_window(host, name="next", briefing=MARKUP)
        for _ in range(2):
            commit(FolderClient(host), "builtin:momentum", "newcomer")
    publish(folder)
    return folder


@pytest.fixture
def copy(played, tmp_path):
    return shutil.copytree(played, tmp_path / "copy")


def test_the_site_is_the_same_from_the_cache(copy, clock, monkeypatch):
    publish(copy)
    uncached = files_of(copy / "site")
    shutil.rmtree(copy / "site")
    always_cache(monkeypatch)
    publish(copy)
    assert files_of(copy / "site") == uncached


def test_a_reader_walks_the_site(played):
    board = boards.board(LeagueReader(played))
    with browse() as page:
        page.goto((played / "site/index.html").as_uri())
        assert page.inner_text("h1") == MARKUP
        assert "could have been fitted" in page.inner_text("#board")
        shown = page.locator("#places .name a").all_inner_texts()
        assert shown == unfolded(board)
        assert page.locator(".plot .band").count() == 1

        page.locator(".ranked").get_by_role("link", name="momentum", exact=True).click()
        row = next(row for row in board.rows if row["name"] == "momentum")
        assert f"Rank {row['rank']}" in page.inner_text("#latest")
        figures = page.locator("#diagnostics dd:not(.help)").all_text_contents()
        assert figures == [number(row.get(c.key), c.format) for c in board.track.diagnostic_columns]

        page.get_by_role("link", name="real", exact=True).first.click()
        assert "Quandl WIKI" in page.inner_text("#data")
        assert "Board published" in page.inner_text("#timeline")
        assert "Each trade pays a fee of 0.02% plus" in page.inner_text("#rules")
        assert "2016-09-01" not in page.inner_text("#rules")
        page.click("#rules summary")
        assert "2016-09-01" in page.inner_text("#rules")

        page.set_viewport_size({"width": 375, "height": 800})
        assert not overflows(page)
        for tab in ("Board", "Standings", "Windows", "Entries", "Guide", "Verify"):
            page.get_by_role("navigation", name="Site").get_by_role("link", name=tab).click()
            assert page.inner_text("nav [aria-current]") == tab
            assert not overflows(page)


def test_every_link_leads_somewhere_and_every_page_is_linked(copy, monkeypatch):
    monkeypatch.setattr(addresses, "PAGE_ROWS", 1)
    site = publish(copy)
    pages = {path.name: path.read_text(encoding="utf-8") for path in site.iterdir()}
    links = {
        name + link if link.startswith("#") else link
        for name, page in pages.items()
        for link in re.findall(r'href="(?!data:)(.*?)"', page)
    }
    assert {link.partition("#")[0] for link in links} == set(pages)
    for name, _, anchor in (link.partition("#") for link in links):
        assert not anchor or f'id="{anchor}"' in pages[name]
    assert not any("<img" in page for page in pages.values())

    expected = unfolded(boards.board(LeagueReader(copy)))
    later = (f"board{n}-window-planted.html" for n in range(2, len(expected) + 1))
    names = ["window-planted.html", *later]
    firsts = [re.search(r'class="name"><a [^>]*>(.*?)<', pages[name])[1] for name in names]
    assert firsts == expected


def test_the_verify_page_gives_commands_that_work(played, monkeypatch):
    page = (played / "site/verify.html").read_text(encoding="utf-8")
    command = shlex.split(html.unescape(re.findall(r">arena (verify .*?)</pre>", page)[-1]))
    assert command[2::2] == ["--key", "--since"]
    monkeypatch.chdir(played / "site")
    assert arena_json(*(played if word == "LEAGUE" else word for word in command))["ok"]


def test_each_state_of_a_window_is_told(played):
    site = played / "site"
    assert "Window next waits for entries" in text(site, "index.html")
    assert f"Cancelled before it was scored {MARKUP}" in text(site, "window-dropped.html")
    assert "Certified 0 of 2" in text(site, "window-real.html")
    assert re.search("Open for entries.*newcomer replaced", text(site, "window-next.html"))
    assert re.search("No result yet.*committed to next", text(site, "entry-newcomer.html"))


def test_a_cancelled_window_has_no_winner(tmp_path):
    host = create_league(tmp_path, rules())
    play(host, "void", "synthetic")
    site = publish(tmp_path)

    def pages_with_a_place():
        # A Sharpe ratio follows the chip "no place", so a place is a whole number.
        told = r"is first[ ,]|Winner|\b\d+(st|nd|rd|th)\b|\b([Pp]lace|[Rr]ank) \d+(?![\d.,%])"
        return {page.stem for page in site.glob("*.html") if re.search(told, text(site, page.name))}

    assert re.search("is first.*The market is synthetic", text(site, "index.html"))
    assert pages_with_a_place() >= {"window-void", "entry-index", "entry-momentum", "entries"}
    cancel_window(host, "void", "Leaked.")
    publish(tmp_path)
    assert not pages_with_a_place()
    assert "no place" in text(site, "entry-momentum.html")
    assert "nobody has a place Leaked." in text(site, "window-void.html")
    assert "is first" not in (site / "feed.xml").read_text()
    shown = arena_json("board", tmp_path)
    assert shown["headline"].startswith("No entrant has a place")
    assert not any(row["place"] or row["rank"] for row in shown["rows"])


def test_an_entry_is_told_only_what_is_true_of_it(tmp_path, clock):
    host = create_league(tmp_path, rules())
    open_window(host, "synthetic", deadline=clock.after(hours=1))
    commit(FolderClient(host), "builtin:momentum", "shy", digest_only=True)
    for name, agent in {"ada": "random", "copier": "momentum"}.items():
        commit(FolderClient(host), f"builtin:{agent}", name)
    assert "entries close " in text(publish(tmp_path), "windows.html")  # and never just "open"
    for hours in (2, 25):
        clock.now = clock.after(hours=hours)
        advance(host)
    site = publish(tmp_path)
    assert "shy never revealed" in text(site, "index.html")
    rows = {row["name"]: row for row in arena_json("board", tmp_path)["rows"]}
    assert rows["shy"]["provenance"] == "never revealed"
    assert "Latest run Never revealed" in text(site, "entry-shy.html")
    assert "copier is a near copy" in text(site, "entry-copier.html")
    assert "near copy" not in text(site, "entry-ada.html")


def test_a_dsr_is_written_one_way(played):
    document = boards.board(LeagueReader(played), "planted").to_json()
    document["rows"][0]["dsr"] = 0.9497
    assert DSR.show(document["rows"][0]) == "0.949" and " 0.949 " in repr(Board(document))
    for row in boards.board(LeagueReader(played), "real").rows:
        for told in re.findall(r"DSR (0\.\d+)", " ".join(row["reasons"])):
            assert f"<td>{told}</td>" in (played / "site" / addresses.row_page(row)).read_text()


def test_an_entrant_and_a_house_agent_of_one_name_have_their_own_pages(played):
    assert text(played / "site", "entry-momentum.html").startswith("Entry momentum")
    assert text(played / "site", "house-momentum.html").startswith("House agent momentum")


def test_a_new_league_says_what_comes_next(tmp_path):
    host = create_league(tmp_path, rules())
    site = publish(tmp_path)
    assert "No window has opened yet" in text(site, "index.html")
    assert "No standings yet" in text(site, "standings.html")
    assert "deflation" in text(site, "guide.html")
    open_window(host, "synthetic")
    assert re.search("No board yet.*Enter window w1", text(publish(tmp_path), "index.html"))


def test_another_track_brings_its_own_columns_and_gates(tmp_path):
    host = create_league(tmp_path, Rules.from_flat({"track": "exam", "segments": 1}, "rules"))
    open_window(host, "stocks")
    advance(host)
    track, _ = host.state.rules.for_track()
    front = text(publish(tmp_path), "index.html")
    missing = [column.key for column in track.columns if column.title not in front]
    assert missing == ["tie_group"]  # which only ranked rows have
    assert all(gate in front.lower() for gate in track.gates)
    assert "DSR" not in front


def test_withheld_results_appear_only_at_retirement(tmp_path):
    host = create_league(tmp_path, rules(reveal="retire"))
    play(host, "secret", "synthetic")
    site = publish(tmp_path)
    assert "Results are withheld" in text(site, "index.html")
    assert not re.search("Drawdown|Holdings|Trades|Decisions", text(site, "entry-index.html"))
    retire_window(host)
    assert "Results are withheld" not in text(publish(tmp_path), "index.html")
    assert re.search("Holdings.*Trades.*Bought.*Drawdown", text(site, "entry-index.html"))


def test_publishing_needs_no_key_and_replaces_the_site_whole(copy, arena_home):
    (copy / "site/stale.html").touch()
    (copy / ".site-draft").mkdir()
    written = arena_json("publish", copy)
    assert written["pages"] == len(list((copy / "site").glob("*.html")))
    assert not (copy / "site/stale.html").exists()
    assert sorted(path.name for path in copy.iterdir()) == ["blobs", "ledger", "site"]
    assert not any(arena_home.iterdir())


def test_a_failure_leaves_the_old_site(copy):
    scored = LeagueReader(copy).state.windows["real"].final.scores["index"]
    (copy / "blobs" / scored.event.outcome.blob).write_bytes(b"damaged")
    before = files_of(copy)
    assert "has changed" in arena("publish", copy, exit_code=1).stderr
    assert files_of(copy) == before


def test_a_link_in_place_of_the_site_is_not_followed(tmp_path):
    create_league(tmp_path / "league", rules())
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    (tmp_path / "league/site").symlink_to(tmp_path / "mine")
    assert "index.html" in arena("publish", tmp_path / "league").stdout
    assert [path.name for path in (tmp_path / "mine").iterdir()] == ["notes.txt"]


def test_a_folder_that_is_no_league_is_refused(tmp_path):
    assert "is not a league" in refusal("publish", tmp_path)
    assert not any(tmp_path.iterdir())


def test_the_manual(tmp_path, monkeypatch):
    run_page(ROOT / "docs/server.md", tmp_path, monkeypatch, "The site")
    assert "No window has opened yet" in text(tmp_path / "cup/site", "index.html")
