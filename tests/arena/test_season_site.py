"""The site as a class sees it on one day of a season."""

from datetime import timedelta
from xml.etree import ElementTree

import pytest

from arena.league.protocol.play import Play
from arena.site.places import ordinal
from tests.arena.test_site import text
from tests.browser import browse, overflows
from tests.leagues import always_cache, code, files_of
from tests.seasons import Season, day, wave

SCRIPT = "<script>alert(1)</script>"
LONG = "the-entry-with-a-name-that-goes-on-and-on-for-more-than-a-phone"
TALKER = code(
    "def decide(obs):\n"
    "    why = '<script>alert(1)</script> on the %d' % int(str(obs.times[-1]).split('-')[2][:2])\n"
    "    return {'weights': {'A': 0.5}, 'rationale': why, 'cost': 0.25}"
)
ATOM = {"": "http://www.w3.org/2005/Atom"}


def until_thursday(tmp_path, clock, **rules):
    """B's fall on the Thursday costs its holder the lead."""
    prices = wave()
    for index, (date, bar) in enumerate(prices.items()):
        lead = 1.02**index * (1 if date < day("2030-01-10") else 0.8)
        bar["A"], bar["B"] = bar["A"] / lead, bar["B"] * lead
    season = Season(tmp_path, clock, prices, **rules)
    season.league.commit(TALKER, "talker")
    season.league.commit("live:", LONG)
    season.league.post(LONG, {"B": 1.0})
    season.play("2030-01-09", trust=["talker"])
    season.league.amend(SCRIPT, closed="2030-01-12")
    season.league.commit("builtin:buy-and-hold", "late")
    season.play("2030-01-10", hours=25, trust=["talker"])
    return season


def test_a_day_of_a_season_on_a_desk_and_on_a_phone(tmp_path, clock):
    plan = {"last": "2030-01-14"}
    title, costs = f"{SCRIPT}\x0b cup", {"fee_bps": 10, "slippage_bps": 0}
    season = until_thursday(tmp_path, clock, plan=plan, title=title, costs=costs)
    site, league = season.league.publish(), season.league
    places = league.sql(
        "SELECT name, list(place ORDER BY version) AS places FROM standings_history "
        "WHERE role = 'entrant' GROUP BY name"
    ).to_pylist()
    before, now = next(row["places"] for row in places if row["name"] == LONG)[-2:]
    assert now > before
    (fill,) = league.sql(
        "FROM fills JOIN positions USING (name, time, symbol) "
        "WHERE name = 'talker' AND time = '2030-01-10'"
    ).to_pylist()

    with browse(java_script_enabled=False) as page:
        for width, scheme in ((1280, "light"), (375, "dark")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            page.goto((site / "index.html").as_uri())
            assert page.inner_text("h1").startswith(SCRIPT)
            assert page.inner_text(".headline") == league.board().headline
            assert "Next cutoff Sun 13 Jan" in " ".join(page.inner_text(".tiles").split())
            fallen = page.locator("#places tr", has_text=LONG)
            assert fallen.locator(".rank").inner_text() == f"{now} ▼{now - before}"
            fallen.locator("td:not(.gate)").last.evaluate("cell => cell.scrollIntoView()")
            name = fallen.locator(".name").bounding_box()
            assert 0 < name["x"] < name["x"] + name["width"] < width - 100
            assert not overflows(page)

            page.locator("#places").get_by_role("link", name="talker").click()
            assert page.locator(".chart", has_text="Place over time").count() == 1
            assert f"{fill['weight']:.1%}" in page.inner_text("#holdings")
            latest = " ".join(page.locator(".turns > li").first.inner_text().split())
            assert latest.startswith(
                f"Thu 10 Jan 2030 {'Bought' if fill['traded'] > 0 else 'Sold'}"
            )
            assert f"{SCRIPT} on the 9 Costs: {fill['cost']:.4%}" in latest
            assert "Spent on deciding: 0.25" in latest
            assert not overflows(page)

            page.locator(".lede a").click()
            assert SCRIPT in page.inner_text("#amendments")
            days = [page.locator(f".month .{s}").all_inner_texts() for s in ("played", "closed")]
            assert days == [["7", "8", "9", "10"], ["12"]]
            assert page.inner_text(".month .next") == "13"
            assert not overflows(page)
    assert not any("<script" in path.read_text() for path in site.iterdir())

    feed = ElementTree.parse(site / "feed.xml")
    assert feed.findtext("title", namespaces=ATOM).startswith(SCRIPT)
    entries = feed.findall("entry", ATOM)
    assert len({each.findtext("id", namespaces=ATOM) for each in entries}) == 4
    assert entries[0].findtext("summary", namespaces=ATOM).startswith(league.board().headline)
    season.verify()


def test_each_day_adds_its_bar_to_the_cache_and_gives_the_same_site(
    tmp_path, clock, monkeypatch, arena_home
):
    always_cache(monkeypatch)
    season = Season(tmp_path, clock, wave(), costs={"delay_bars": 1})
    season.league.commit(TALKER, "talker")
    season.play("2030-01-08", trust=["talker"])
    season.league.publish()
    settled, settle = [], Play.settle
    monkeypatch.setattr(Play, "settle", lambda *given: settled.append(1) or settle(*given))

    def bars_replayed():
        settled.clear()
        cached, count = files_of(season.league.publish()), len(settled)
        (cache,) = arena_home.glob("cache/site-*")
        cache.write_bytes(cache.read_bytes()[:-9])
        assert files_of(season.league.publish()) == cached
        return count

    season.play("2030-01-09", trust=["talker"])
    assert bars_replayed() == 1
    season.prices[day("2030-01-08")]["A"] += 1
    season.deliver(day("2030-01-09"))
    season.league.correct("w1", season.file, "A typo.")
    assert bars_replayed() == 3


def test_trades_are_shown_at_prices_as_now_quoted(tmp_path, clock):
    season = Season(tmp_path, clock, wave())
    season.league.commit("live:", "ada")
    season.league.post("ada", {"A": 1.0})
    season.play("2030-01-07")
    for bar in season.prices.values():
        bar["A"] /= 4  # as the vendor adjusts for a split
    season.play("2030-01-08")
    quoted = season.prices[day("2030-01-07")]["A"]
    assert f"Bought A 100.0% at {quoted:.2f}" in text(season.league.publish(), "entry-ada.html")


def test_private_prices_leave_only_what_entries_asked_for(tmp_path, clock):
    season = until_thursday(tmp_path, clock, publish_data=False)
    page = text(season.league.publish(), "entry-talker.html")
    assert "After Wed 9 Jan 2030 A 50.0%" in page
    assert not any(word in page for word in ("Holdings", "Bought", "alert"))
    assert not season.league.sql("FROM prices").num_rows


@pytest.mark.parametrize("told", ["1st", "2nd", "3rd", "4th", "11th", "21st", "112th", "1,003rd"])
def test_places_are_ordinals(told):
    assert ordinal(int(told[:-2].replace(",", ""))) == told


@pytest.mark.parametrize("joins", ["2030-01-06", "2030-01-18"])
def test_an_order_filled_at_the_close_gets_a_place_and_no_fault(tmp_path, clock, joins):
    season = Season(tmp_path, clock, wave(), {"last": "2030-01-25"})
    season.play(joins, hours=24.5)
    for name in ("ada", "idle"):
        season.league.commit("live:", name)
    season.league.post("ada", {"A": 0.5})
    season.play(day(joins) + timedelta(2), hours=24.5)
    ada, idle = season.row("ada"), season.row("idle")
    assert season.returns("ada")[-1] == 0
    assert (ada.place, ada["faults"]) == (1, [])
    assert (idle.place, idle["reasons"]) == (None, ["It never traded, so it has no place."])
    assert "never traded" not in text(season.league.publish(), "house-buy-and-hold.html")


def test_the_first_two_boards_place_by_results_and_not_by_name(tmp_path, clock):
    prices = wave()
    for index, bar in enumerate(prices.values()):
        bar["B"] *= 1.02**index
        bar |= {symbol: (close / 1.02 ** (symbol == "B"), close) for symbol, close in bar.items()}
    season = Season(tmp_path, clock, prices)
    for name, weight in (("ada", -0.5), ("zoe", 0.5)):
        season.league.commit("live:", name)
        season.league.post(name, {"B": weight})
    for played in ("2030-01-07", "2030-01-08"):
        season.play(played)
        board = season.league.board()
        assert board.headline.startswith("zoe is first of 2 so far, on too little")
        assert not any(row["faults"] for row in board.rows[:2])
        front = text(season.league.publish(), "index.html")
        assert "Growth of 1" in front and "2030-01-06 to" in front

    season.league.cancel("w1", "Moved.")
    assert "still running" not in str(season.league.board())
    page = (season.league.publish() / "window-w1.html").read_text()
    assert page.count('class="played"') == 2 and 'class="ahead"' not in page
