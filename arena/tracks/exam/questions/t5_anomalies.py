"""Dimension t5: find the faults planted in 50, 200 or 500 candles."""

from collections.abc import Iterator

from arena.core.models import Json
from arena.tracks.exam.cases import Case
from arena.tracks.exam.questions.candles import Candles, Sampler, as_csv
from arena.tracks.exam.questions.source import Source

LENGTHS = (50, 200, 500)
MOST_FAULTS = 8
FAULTS = {
    "missing_value": "a field is empty",
    "ohlc_logic_error": "the high is below the low",
    "duplicate_timestamp": "the timestamp repeats that of the row before; report the later row",
    "price_spike": "the close is under a fifth of the same row's open",
    "volume_anomaly": "the volume is negative",
}
_FIELDS = {"row": {"type": "int"}, "type": {"enum": list(FAULTS)}, "detail": {"type": "str"}}


def anomaly_cases(source: Source) -> Iterator[Case]:
    sampler = Sampler(source)
    counts, kinds = sampler.in_turns(range(MOST_FAULTS + 1)), sampler.in_turns(FAULTS)
    for length in LENGTHS:
        stretches = sampler.stretches(length)
        for number in range(1, source.segments + 1):
            candles = next(stretches)
            rows = candles.rows()
            # A swap shows only where high and low differ, and the first row can repeat nothing.
            free = [bar for bar in range(1, len(rows)) if candles.high[bar] > candles.low[bar]]
            bars = sorted(sampler.shuffled(free)[: next(counts)])
            expected = [_plant(next(kinds), bar, rows, candles) for bar in bars]
            yield Case.model_validate(
                {
                    "id": f"t5_anomaly_{length}_{number}",
                    "dimension": "t5",
                    "prompt": _prompt(rows),
                    "expected": expected,
                    "scoring_method": "anomaly_f1",
                    "json_spec": {"type": "array", "array_item_fields": _FIELDS},
                    "metadata": {"task": "anomaly", "data_length": len(rows)},
                }
            )


def _plant(kind: str, bar: int, rows: list[dict[str, str]], candles: Candles) -> Json:
    row = rows[bar]
    match kind:
        case "missing_value":
            row["close"] = ""
        case "ohlc_logic_error":
            row["high"], row["low"] = row["low"], row["high"]
        case "duplicate_timestamp":
            row["timestamp"] = rows[bar - 1]["timestamp"]
        case "price_spike":
            row["close"] = row["low"] = candles.show(candles.close[bar] / 10)
        case "volume_anomaly":
            row["volume"] = "-500"
    return {"row": bar + 1, "type": kind, "detail": FAULTS[kind]}


def _prompt(rows: list[dict[str, str]]) -> str:
    kinds = "\n".join(f"- {name}: {meaning}." for name, meaning in FAULTS.items())
    return (
        "List every faulty row in these candles. There may be none, and a type may occur any "
        f"number of times. A faulty row has exactly one of these types:\n{kinds}\n"
        "Nothing else is a fault: not a gap in time, a jump between rows, or a volume of 0.\n\n"
        f"{as_csv(rows)}\n\n"
        "Reply with a JSON array alone, [] if there are none. Each item is "
        '{"row": <integer>, "type": "<type>", "detail": "<a few words>"}.'
    )
