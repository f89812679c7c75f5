"""Dimension t2: find extremes, gaps, breaks, order blocks and equal levels in 200 candles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from arena.core.models import Json
from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions import structure
from arena.tracks.exam.questions.candles import Candles, Sampler, as_csv, worded_twice
from arena.tracks.exam.questions.source import Source

LENGTH = 200
SWING_SIZE = 5
_TRIES = 8  # to find a stretch in which there is something to find

_SWINGS = (
    "Go through the candles in order, leaving out the last {n}. A candle is a low candidate if "
    "its low is strictly below each of the next {n} lows. Failing that, it is a high candidate if "
    "its high is strictly above each of the next {n} highs. The first low candidate is a swing "
    "low. From then on a candidate is a swing only if its side differs from that of the last "
    "swing, so lows and highs alternate. A swing becomes known {n} candles after its own.",
    "A swing low (else high) is strictly beyond the lows (highs) of the next {n} candles, and is "
    "known {n} candles later. Swings alternate from a low, keeping the first candidate of a side.",
)
_BREAKS = (
    "On each candle, first take in the swing that becomes known on it, if any. Then a close above "
    "the latest known swing high is a bull break, and a close below the latest known swing low is "
    "a bear break. The broken swing is the pivot. A swing breaks only once.",
    "A close beyond the latest known swing high (bull) or low (bear), the pivot, breaks it once.",
)
_KINDS = (
    "A break is a CHoCH if the break before it went the other way. Any other, the first too, is a "
    "BOS. Its confirm_timestamp is that of the candle whose close made it.",
    "A break against the one before is a CHoCH. Any other, the first too, is a BOS.",
)
_BLOCKS = (
    "Each break has one order block. Among the candles from the pivot up to the one before the "
    "break, it is that with the lowest low for a bull break, or the highest high for a bear break; "
    "on a tie, the earliest. Its top and bottom are its high and low, and its bias is the break's.",
    "A break's block is the full range of the candle with the lowest low (bull) or highest high "
    "(bear) from the pivot to just before the break, the earliest on a tie.",
)
_GAPS = (
    "Take any three candles in a row. If the third's low is strictly above the first's high, the "
    "gap is bull, from that high (bottom) to that low (top). If the third's high is strictly below "
    "the first's low, it is bear, from that high (bottom) to that low (top). Its timestamp is the "
    "middle candle's. Every gap counts, however small, and whether or not it is filled later.",
    "Use three candles' wicks and the middle one's timestamp. Small and filled gaps count.",
)
_EQUALS = (
    "Two successive swing highs are an EQH, and two successive swing lows an EQL, if their prices "
    "differ by less than 0.1 * ATR. The anchor is the first swing, the level the second's price, "
    "and the confirming candle that on which the second becomes known. ATR is read there. From "
    "row 2 on, the true range is max(high, previous close) - min(low, previous close). ATR starts "
    "on row 15 as the mean of 14 true ranges, then is (13 * previous + true range) / 14. Skip a "
    "pair confirmed before row 15.",
    "Successive swings of a side are equal if under 0.1 * Wilder's ATR(14) apart, read when the "
    "second becomes known (ATR starts on row 15). The level is the second's price.",
)
_TEXT, _PRICE, _BIAS = {"type": "str"}, {"type": "float"}, {"enum": ["bull", "bear"]}
_ZONE: Json = {"timestamp": _TEXT, "top": _PRICE, "bottom": _PRICE, "bias": _BIAS}


@dataclass(frozen=True)
class _Search:
    task: str
    target: str
    definitions: tuple[tuple[str, str], ...]  # each in full and in brief
    find: Callable[[Candles], list[Json]]
    fields: Json
    match_key: str
    swing_size: int = SWING_SIZE


def structure_cases(source: Source) -> Iterator[Case]:
    stretches = Sampler(source).stretches(LENGTH)
    for number in range(1, source.segments + 1):
        yield from _extreme(number, next(stretches), "highest", "high")
        yield from _extreme(number, next(stretches), "lowest", "low")
        for search in _SEARCHES:
            # Only every third question is left to chance, so that `[]` is seldom right.
            tries = list(islice(stretches, _TRIES if number % 3 else 1))
            yield from _list(number, next(filter(search.find, tries), tries[0]), search)


def _extreme(number: int, candles: Candles, task: str, column: str) -> Iterator[Case]:
    prices = candles.high if column == "high" else candles.low
    bar = int(prices.argmax() if column == "high" else prices.argmin())
    ask = f"Find the candle with the {task} {column}, the earliest if several tie."
    full = f"{ask} Compare only the column named {column}, over all rows, and report its value."
    fields = {"row": {"type": "int"}, "timestamp": _TEXT, "price": _PRICE}
    return worded_twice(
        "t2",
        task,
        number,
        candles,
        (_prompt(text, candles, f"JSON alone: {_shape(fields)}") for text in (full, ask)),
        expected={"row": bar + 1, "timestamp": candles.stamps[bar], "price": float(prices[bar])},
        scoring_method="highlow_match",
        scoring_params={"price_tolerance": candles.tick / 2},
        json_spec={"fields": fields},
    )


def _list(number: int, candles: Candles, search: _Search) -> Iterator[Case]:
    reply = f"a JSON array alone, [] if there are none. Each item is {_shape(search.fields)}"
    wordings = (" ".join(parts) for parts in zip(*search.definitions, strict=True))
    tasks = (f"List {search.target}. {text.format(n=search.swing_size)}" for text in wordings)
    return worded_twice(
        "t2",
        search.task,
        number,
        candles,
        (_prompt(task, candles, reply) for task in tasks),
        expected=search.find(candles),
        scoring_method="smc_f1",
        scoring_params={"match_key": search.match_key, "price_tolerance": candles.tick},
        json_spec={"type": "array", "array_item_fields": search.fields},
    )


def _prompt(task: str, candles: Candles, reply: str) -> str:
    return f"{task}\n\n{as_csv(candles.rows())}\n\nReply with {reply}."


def _shape(fields: Json) -> str:
    """Return an example of an item, such as `{"top": <number>, "bias": "bull" or "bear"}`."""
    examples = {"str": '"<as in the table>"', "int": "<integer>", "float": "<number>"}
    values = (
        " or ".join(f'"{label}"' for label in spec["enum"])
        if "enum" in spec
        else examples[spec["type"]]
        for spec in fields.values()
    )
    return "{" + ", ".join(f'"{k}": {v}' for k, v in zip(fields, values, strict=True)) + "}"


def _zone(candles: Candles, zone: structure.Zone) -> Json:
    return dict(zip(_ZONE, (candles.stamps[zone.bar], *zone[1:]), strict=True))


def _gaps(candles: Candles) -> list[Json]:
    return [_zone(candles, gap) for gap in structure.fair_value_gaps(candles.high, candles.low)]


def _blocks(candles: Candles) -> list[Json]:
    events = structure.breaks(candles.high, candles.low, candles.close, SWING_SIZE)
    return [_zone(candles, structure.order_block(candles.high, candles.low, e)) for e in events]


def _breaks(candles: Candles) -> list[Json]:
    return [
        {
            "pivot_timestamp": candles.stamps[event.pivot.bar],
            "confirm_timestamp": candles.stamps[event.bar],
            "pivot_price": event.pivot.price,
            "kind": event.kind,
            "bias": event.bias,
        }
        for event in structure.breaks(candles.high, candles.low, candles.close, SWING_SIZE)
    ]


def _equals(candles: Candles) -> list[Json]:
    return [
        {
            "type": pair.type,
            "anchor_timestamp": candles.stamps[pair.anchor],
            "confirm_timestamp": candles.stamps[pair.confirmed],
            "level": pair.level,
        }
        for pair in structure.equal_levels(candles.high, candles.low, candles.close)
    ]


_SEARCHES = (
    _Search("fvg", "every fair value gap (FVG)", (_GAPS,), _gaps, _ZONE, "timestamp"),
    _Search(
        "order_block",
        "the order block of every break of structure",
        (_SWINGS, _BREAKS, _BLOCKS),
        _blocks,
        _ZONE,
        "timestamp",
    ),
    _Search(
        "bos_choch",
        "every break of structure (BOS) and change of character (CHoCH)",
        (_SWINGS, _BREAKS, _KINDS),
        _breaks,
        {
            "pivot_timestamp": _TEXT,
            "confirm_timestamp": _TEXT,
            "pivot_price": _PRICE,
            "kind": {"enum": ["BOS", "CHoCH"]},
            "bias": _BIAS,
        },
        "pivot_timestamp",
    ),
    _Search(
        "eqhl",
        "all equal highs (EQH) and equal lows (EQL)",
        (_SWINGS, _EQUALS),
        _equals,
        {
            "type": {"enum": ["EQH", "EQL"]},
            "anchor_timestamp": _TEXT,
            "confirm_timestamp": _TEXT,
            "level": _PRICE,
        },
        "type",
        structure.EQUAL_SWING_SIZE,
    ),
)
