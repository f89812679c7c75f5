"""What a strategy in the sandbox can see, and what the host believes of it."""

from array import array

import pytest

from arena.entries import Entry
from arena.entries.failures import EntryFailedError
from arena.sim.book.session import play_file
from arena.tracks.book.rules import BookRules
from arena.tracks.book.sandboxed import play_sandboxed
from tests.sim.book.days import BOOK, TERMS, VECTORS, make_day, strategy
from tests.support import need


def play(file, day, **options):
    return play_sandboxed(Entry.load(file), file.name, day, TERMS, BookRules(), **options)


def test_it_plays_as_it_does_in_this_process():
    file, day = VECTORS / "maker.py", make_day([BOOK] * 9, [(n, 100, 9) for n in range(9)])
    inside, outside = play(file, day, trusted=True).result, play_file(file, day, TERMS).result
    assert len(inside.fills) and inside.fills.tolist() == outside.fills.tolist()


def test_trades_survive_jsonpickle_in_the_sandbox(tmp_path):
    need("bwrap")
    body = "print(type(decode(encode(Trade('A', 1, 2)))) is Trade); return {}"
    header = "from datamodel import Trade\nfrom jsonpickle import decode, encode"
    session = play(strategy(tmp_path, body, header), make_day([BOOK]), keep_printed=True)
    assert session.printed == {0: "True\n"}


SEARCH = """
import gc, importlib.util, os, select
held = [side for each in gc.get_objects() if type(each) is list for side in each]
print(
    any(987654 in side for side in held if type(side) is dict),
    bool(select.select([3], [], [], 0.05)[0]),
    os.path.exists(PRICES),
    importlib.util.find_spec("prosperity3bt"),
)
return {}
"""


def test_it_finds_no_later_tick_and_no_file_of_days(tmp_path):
    need("bwrap")
    (prices := tmp_path / "prices.csv").touch()
    file = strategy(tmp_path, SEARCH, f"PRICES = {str(prices)!r}")
    session = play(file, make_day([BOOK, ({100: 5}, {987654: 5})]), keep_printed=True)
    assert session.printed == {0: "False False False None\n", 1: "True False False None\n"}


@pytest.mark.parametrize(
    ("notes", "numbers"),
    [
        (b"", []),
        (b"", [0, 100, 0]),
        (b"", [1, 100, 1, 0]),
        (b"", [-2, 100, 1, 0]),
        (b"", [0, -1, 1, 0]),
        (b"", [0, 100, -(1 << 63), 0]),
        (b'[{"gift": ""}, ""]', [0]),
        (b"[", [0]),
    ],
)
def test_a_forged_answer_fails_the_entry(tmp_path, notes, numbers):
    frame = notes + b"\n" + array("q", numbers).tobytes()
    body = f"os.write(4, {len(frame).to_bytes(4, 'little') + frame!r}); return {{}}"
    with pytest.raises(EntryFailedError, match=r"wrote to the wire itself|is not JSON"):
        play(strategy(tmp_path, body, "import os"), make_day([BOOK]), trusted=True)
