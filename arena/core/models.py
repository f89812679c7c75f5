"""The base of every model that is read from a user's file or from a ledger."""

from collections.abc import KeysView
from difflib import get_close_matches
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

Json = dict[str, Any]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(unknown("key", key, known))
        self.key = key


class Model(BaseModel):
    """Frozen, finite, and refusing unknown keys, so that a misspelt one is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_key(cls, values: Any) -> Any:
        known = _keys_of(cls)
        if known is not None and isinstance(values, dict) and not values.keys() <= known:
            raise UnknownKeyError(str(next(key for key in values if key not in known)), [*known])
        return values

    @classmethod
    def parse(cls, values: Any, where: str, **context: Any) -> Self:
        """Validate `values`, or raise one ValueError that names `where` and the key at fault."""
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            raise ValueError(f"{where}: {first_fault(error)}") from None


@cache
def _keys_of(model: type[Model]) -> KeysView[str] | None:
    """Return the keys that a model takes, in order, or None if it takes any."""
    if model.model_config.get("extra") != "forbid":
        return None
    return dict.fromkeys(field.alias or name for name, field in model.model_fields.items()).keys()


def first_fault(error: ValidationError) -> str:
    """Return the first of pydantic's complaints as one line."""
    fault = error.errors()[0]
    path = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"].startswith("date_"):  # pydantic reads 2021 as seconds, and blames the time
        message = "give a whole date with no time of day, such as 2024-01-31"
    return f"{path}: {message}" if path else message


def unknown(kind: str, name: str, known: list[str]) -> str:
    """Return the message for a name that is not among `known`."""
    if close := get_close_matches(name, known, n=1):
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(known)}"
