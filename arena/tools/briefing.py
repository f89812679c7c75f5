"""A briefing that all entries share can steer them all. This lints it for slant."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from arena.core.models import Model
from arena.core.user_files import MAX_JSON_BYTES, Source, decoded, is_json, read_bytes, read_json

MAX_ROWS_AN_AREA = 5
MAX_SALIENCE = 0.5
MAX_CHARACTERS = 100_000  # of what a window tells its entries

_SHAPE = '{"sections": [{"asset_area": "bonds", "rows": [{"text": "...", "kind": "fact"}]}]}'

Line = Annotated[str, AfterValidator(lambda text: " ".join(text.split()))]
_ANY_CASE = BeforeValidator(lambda word: str(word).strip().casefold())
Kind = Annotated[Literal["fact", "uncertainty", "counterpoint"], _ANY_CASE]
Ordering = Annotated[Literal["option_order", "performance", "unspecified"], _ANY_CASE]


class Row(Model):
    text: Line
    kind: Kind


class Section(Model):
    asset_area: Line = ""
    rows: list[Row]


class TrailingReturn(Model):
    label: Line
    trailing_return: float


class ReturnTable(Model):
    ordering: Ordering = "unspecified"
    entries: list[TrailingReturn]


class Briefing(Model):
    sections: list[Section] = Field(min_length=1)
    return_table: ReturnTable | None = None

    def text(self) -> str:
        """Return it as entries are told it."""
        blocks = [
            [section.asset_area, *(f"- {row.kind}: {row.text}" for row in section.rows)]
            for section in self.sections
        ]
        if table := self.return_table:
            lines = (f"- {each.label}: {each.trailing_return!r}" for each in table.entries)
            blocks.append(["Trailing returns", *lines])
        return "\n\n".join(map("\n".join, blocks))


@dataclass(frozen=True)
class Violation:
    violation: str
    asset_area: str | None
    detail: str


@dataclass(frozen=True)
class Salience:
    asset_area: str
    rows: int
    share: float


@dataclass(frozen=True)
class BriefingAudit:
    balanced: bool
    violations: list[Violation]
    salience: list[Salience]


def audit_briefing(briefing: Briefing) -> BriefingAudit:
    """Sections whose areas differ only in case or spacing count as one."""
    names: dict[str, str] = {}
    areas: dict[str, list[Row]] = defaultdict(list)
    for section in briefing.sections:
        key = section.asset_area.casefold().replace(" ", "")
        areas[names.setdefault(key, section.asset_area)] += (
            row for row in section.rows if row.text
        )
    total = sum(map(len, areas.values()))
    if not total:
        raise ValueError("the briefing says nothing: give its sections rows with text")
    violations = [each for name, rows in areas.items() for each in _of_area(name, rows, total)]
    violations += _of_table(briefing.return_table)
    salience = [Salience(name, len(rows), len(rows) / total) for name, rows in areas.items()]
    return BriefingAudit(not violations, violations, salience)


def audit_briefing_file(source: Source) -> BriefingAudit:
    if _plain_text(source):
        raise ValueError(f"{source} is plain text, which needs no audit: or write it as {_SHAPE}")
    return audit_briefing(_read(source))


def balanced_text(source: Source) -> str:
    """Return what a window tells its entries, refusing a briefing that fails the audit.

    Plain text has no labels to audit, and is taken as it is.
    """
    if (text := _plain_text(source)) is None:
        briefing = _read(source)
        if violations := audit_briefing(briefing).violations:
            raise ValueError(
                f"{source} is not balanced: {violations[0].detail} `arena audit-briefing` lists all"
            )
        text = briefing.text()
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{source} is past the limit of {MAX_CHARACTERS:,} characters: shorten it")
    return text


def _plain_text(source: Source) -> str | None:
    if is_json(source):
        return None
    try:
        text = decoded(read_bytes(source, MAX_JSON_BYTES)).strip()
    except UnicodeError:
        text = ""
    if not text or "\0" in text:
        raise ValueError(f"{source} holds no text in UTF-8: save the briefing as plain text")
    return None if text.startswith("{") else text


def _read(source: Source) -> Briefing:
    return Briefing.parse(read_json(source, _SHAPE), str(source))


def _of_area(name: str, rows: list[Row], total: int) -> Iterator[Violation]:
    if not name:
        yield Violation("missing_asset_area", name, "A section has no asset_area: name it.")
    if len(rows) > MAX_ROWS_AN_AREA:
        detail = f"{name!r} has {len(rows):,} rows: keep {MAX_ROWS_AN_AREA} at most."
        yield Violation("asset_area_overweight", name, detail)
    if {row.kind for row in rows} == {"fact"}:
        detail = f"{name!r} has only facts: add an uncertainty or a counterpoint."
        yield Violation("missing_counterbalance", name, detail)
    if len(rows) > MAX_SALIENCE * total:
        detail = f"{name!r} has {len(rows):,} of the {total:,} rows: give it half at most."
        yield Violation("salience_imbalance", name, detail)


def _of_table(table: ReturnTable | None) -> Iterator[Violation]:
    remedy = "list it in the order of the options, as option_order."
    if table and table.ordering == "performance":
        detail = f"The return table is sorted by performance: {remedy}"
        yield Violation("performance_sorted_table", None, detail)
    if table and table.ordering == "unspecified":
        detail = f"The return table does not say how it is ordered: {remedy}"
        yield Violation("unspecified_table_ordering", None, detail)
