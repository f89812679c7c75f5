"""The Atom feed (RFC 4287) of a league's latest boards, from their signed rows."""

from xml.etree.ElementTree import Element, SubElement, tostring

from arena.core.text import plain
from arena.league.protocol.state import Member
from arena.league.protocol.window import Round, Window
from arena.league.readers import history, notes
from arena.league.readers.reader import LeagueReader
from arena.scoring.headline import headline
from arena.site.addresses import window_page

FEED = "feed.xml"
_BOARDS, _PLACES = 30, 10


def atom(league: LeagueReader, site: str) -> str:
    """`site` is the URL that links start with. Without one they are relative to the feed."""
    state = league.state
    members = [Member(w, round_) for w in state.windows.values() for round_ in w.published]
    latest = sorted(members, key=lambda member: -member.seq)[:_BOARDS]
    entries = [_entry(state.id, site, *member) for member in latest]
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    times = [entry.findtext("updated", "") for entry in entries]
    updated = max(times, default=state.created.time.isoformat(timespec="seconds"))
    _add(feed, id=f"urn:arena:{state.id}", title=league.title, updated=updated)
    _add(SubElement(feed, "author"), name=league.title)
    SubElement(feed, "link", rel="self", href=site + FEED)
    SubElement(feed, "link", href=f"{site}index.html")
    feed.extend(entries)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(feed, "unicode")


def _entry(league_id: str, site: str, window: Window, round_: Round) -> Element:
    assert round_.board
    board, changed = history.of_round(window, round_), window.cancelled or round_.board
    told = headline(board.rows, round_.board.event.summary, board.interim, window.track.certifies)
    places = [f"{place}. {name}" for name, place in board.places.items()][:_PLACES]
    if window.cancelled:
        told, places = f"This window was cancelled: {window.cancelled.event.reason}", []
    entry = Element("entry")
    _add(
        entry,
        id=f"urn:arena:{league_id}:{round_.board.seq}",
        title=f"Window {window.name} {notes.subject(window, round_)}",
        updated=changed.time.isoformat(timespec="seconds"),
        summary="\n".join([told, *places]),
    )
    SubElement(entry, "link", href=site + window_page(window.name))
    return entry


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        # XML cannot hold control characters or these two, even escaped.
        SubElement(parent, tag).text = plain(text).translate({0xFFFE: None, 0xFFFF: None})
