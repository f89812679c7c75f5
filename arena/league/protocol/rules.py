"""A league's rules. In TOML they are one flat file; the keys that a track owns are split off."""

import re
import tomllib
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from arena.agents.packages import normalised
from arena.contest.methods import NEWEST_METHOD
from arena.core.models import Json, Model, unknown
from arena.core.times import Duration, Instant, duration
from arena.core.user_files import parse_toml, read_bytes
from arena.ledger.notes import COSIGNATURE, parse_key
from arena.tracks import find_track

if TYPE_CHECKING:
    from arena.contest.track import Track

MAX_RULES_BYTES = 256 << 10
SEASON_COMMITMENTS = 20  # for each entrant by default, since every fix is one
MAX_SESSIONS = 20_000
ALWAYS_OPEN = "24/7"
_URL = r"^https?://\S+$"
_KEY_IN_URL = re.compile(
    r"https?://([^/:@]*:[^/@$]+@|.*[?&][\w-]*(key|token|secret|password|sig|signature)=[^$&])", re.I
)


class Plan(Model):
    """Bars that do not exist yet, and where they will come from."""

    source: str = Field("", max_length=2_000)
    symbols: tuple[str, ...] = ()
    every: Duration = "1d"
    calendar: str | None = None  # an exchange's, or ALWAYS_OPEN

    @property
    def is_automatic(self) -> bool:
        """Say whether the source can be read unattended. Any other is a description for people."""
        return self.source.startswith(("folder:", "fetch:", "http://", "https://"))

    @model_validator(mode="after")
    def _suits_its_calendar(self) -> Self:
        every, day = duration(self.every), timedelta(1)
        if self.calendar and not (timedelta(0) < every <= day or every == 7 * day):
            raise ValueError("with a calendar, `every` is 1d, 1w or a part of a day, such as 1h")
        return self


class SeasonPlan(Plan):
    """One window that is played bar by bar, from the session of `first` to that of `last`."""

    calendar: str
    symbols: tuple[str, ...] = Field(min_length=1)
    first: date
    last: date
    join_by: date | None = None  # the last day on which a new name may enter, in UTC
    final_after: Duration = "4h"  # from a bar's close until what its delivery lacks is not coming

    @model_validator(mode="after")
    def _has_a_span(self) -> Self:
        if not date(1971, 1, 1) <= self.first <= self.last <= date(2200, 1, 1):
            raise ValueError("`first` and `last` must be in order, and from 1971 to 2199")
        if len(set(self.symbols)) < len(self.symbols):
            raise ValueError("`symbols` names one twice")
        return self


class ForwardPlan(Plan):
    """What a forward window will be scored on. Without `bars`, the host picks the span later."""

    bars: int | None = Field(None, ge=1, le=100_000)
    weekdays: bool = False
    holidays: tuple[date, ...] = ()
    interim: Duration | None = None  # the least time between interim boards

    @model_validator(mode="after")
    def _has_a_bar_length(self) -> Self:
        if not timedelta(0) < duration(self.every) <= timedelta(weeks=4):
            raise ValueError("`every` must be from 1s to 4w")
        if (self.bars or 0) * duration(self.every) > timedelta(weeks=5_200):
            raise ValueError("`bars` times `every` must be under 100 years")
        if self.interim and not self.bars:
            raise ValueError("`interim` needs `bars`, to know when the window is over")
        if self.calendar and not 0 < (self.bars or 0) <= MAX_SESSIONS:
            raise ValueError(f"`calendar` needs `bars`, up to {MAX_SESSIONS:,}")
        return self


class Schedule(Model):
    """A window opens at `first`, and again after each `every`."""

    first: Instant
    every: Duration
    open_for: Duration
    windows: int | None = Field(None, ge=1)  # how many in all; endless without it
    data: str | None = None  # as for `open --data`; forward without it

    @model_validator(mode="after")
    def _moves_on(self) -> Self:
        if not (duration(self.every) and duration(self.open_for)):
            raise ValueError("`every` and `open_for` must be at least 1s")
        return self


class Intake(Model):
    """What a server takes from strangers. The host's own commands are not limited."""

    open: bool = False  # anyone may join, with no invitation
    commitments: int = Field(3, ge=1)  # for each entrant and window
    posts: int = Field(5, ge=1)  # for each live entry and bar
    entry_mb: int = Field(100, ge=1, le=500)
    requests_per_minute: int = Field(300, ge=1)  # from each address


class NamedWitness(Model):
    """A C2SP witness that the host asks. A verifier trusts only keys that it got elsewhere."""

    url: str = Field(pattern=_URL, max_length=2_000)
    key: str

    @model_validator(mode="after")
    def _has_a_key(self) -> Self:
        parse_key(self.key, COSIGNATURE)
        return self

    @property
    def name(self) -> str:
        return parse_key(self.key, COSIGNATURE).name


class Rules(Model):
    """Every rule, with the defaults filled in, so that a later release reads the same ones."""

    title: str = Field("", max_length=200)
    track: str = "bars"
    packages: tuple[Annotated[str, AfterValidator(normalised)], ...] = Field((), max_length=100)
    open_code: bool = False
    publish_data: bool = True
    reveal: Literal["score", "retire"] = "score"
    reveal_within: Duration = "1d"
    forward: ForwardPlan = ForwardPlan()
    season: SeasonPlan | None = None
    schedule: Schedule | None = None
    intake: Intake = Intake()
    witnesses: tuple[NamedWitness, ...] = Field((), max_length=32)
    timestamp_url: str | None = Field(None, pattern=_URL, max_length=2_000)  # RFC 3161
    track_rules: Json = Field(default_factory=dict)

    @model_validator(mode="after")
    def _suit_a_season(self) -> Self:
        if self.season and (self.schedule or self.forward != ForwardPlan()):
            raise ValueError("[season] takes the place of [forward] and [schedule]: keep one kind")
        if self.season and self.reveal == "retire":
            raise ValueError("a season has a public board for each bar: leave out `reveal`")
        return self

    @classmethod
    def from_flat(cls, values: Json, where: str) -> Self:
        own = [key for key in cls.model_fields if key != "track_rules"]
        rules = cls.parse({key: values[key] for key in own if key in values}, where)
        if _KEY_IN_URL.match((rules.season or rules.forward).source):
            raise ValueError(
                f"{where}: `source` holds a key or a password, and the rules are public for good: "
                "write $NAME in its place, and set that variable where the league runs"
            )
        model = find_track(rules.track).rules_model
        known = [*own, *(field.alias or key for key, field in model.model_fields.items())]
        if rules.packages and "limits" not in known:
            raise ValueError(f"{where}: the {rules.track} track runs no code: leave out `packages`")
        for key in values:
            if key not in known:
                raise ValueError(f"{where}: {unknown('key', key, known)}")
        played = model.parse({key: values[key] for key in values if key not in own}, where)
        if rules.season:
            find_track(rules.track).check_season(played)
        if rules.season and "commitments" not in rules.intake.model_fields_set:
            intake = rules.intake.model_copy(update={"commitments": SEASON_COMMITMENTS})
            rules = rules.model_copy(update={"intake": intake})
        resolved = played.model_dump(mode="json", by_alias=True)
        return rules.model_copy(update={"track_rules": resolved})

    @classmethod
    def read(cls, path: str | Path) -> Self:
        values = parse_toml(read_bytes(path, MAX_RULES_BYTES), str(path))
        if not values:  # as a failed save leaves it, and a window's rules are for good
            raise ValueError(
                f'{path} states no rules: save it again, or write track = "bars" for the defaults'
            )
        return cls.from_flat(values, str(path))

    @classmethod
    def template(cls, name: str) -> Self:
        texts = templates()
        if name not in texts:
            raise ValueError(unknown("template", name, list(texts)))
        return cls.from_flat(tomllib.loads(texts[name]), f"template {name}")

    def for_track(self) -> "tuple[Track[Any, Any], Any]":
        """Return the track and its own rules as a new window would have them."""
        track = find_track(self.track)
        return track, track.read_rules(self.track_rules)

    @property
    def pins(self) -> tuple[str, ...]:
        return tuple(self.track_rules.get("limits", {}).get("pins", ()))

    def with_pins(self, pins: tuple[str, ...]) -> Self:
        limits = self.track_rules.get("limits", {}) | {"pins": list(pins)}
        return self.model_copy(update={"track_rules": self.track_rules | {"limits": limits}})

    def for_method(self, method: int = NEWEST_METHOD) -> Self:
        """Return these rules as a window of `method` states them.

        What they state stays, and rules that are newer than they are take their defaults.
        """
        stated = find_track(self.track, method).write_rules(self.for_track()[1])
        return self.model_validate(self.model_dump(mode="json") | {"track_rules": stated})


def templates() -> dict[str, str]:
    """Return the text of each template that ships, by name."""
    found = sorted(files("arena.leagues").iterdir(), key=lambda file: file.name)
    return {
        file.name.removesuffix(".toml"): file.read_text("utf-8")
        for file in found
        if file.name.endswith(".toml")
    }
