"""The base of every model that is read from a user's file or from a ledger."""

from collections.abc import Mapping
from difflib import get_close_matches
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
        if isinstance(values, Mapping) and cls.model_config.get("extra") == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in known:
                    raise UnknownKeyError(str(key), known)
        return values

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate `values`, or raise one ValueError that names `where` and the key at fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise ValueError(f"{where}: {first_fault(error)}") from None


def first_fault(error: ValidationError) -> str:
    """Return the first of pydantic's complaints as one line."""
    fault = error.errors()[0]
    path = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    return f"{path}: {message}" if path else message


def unknown(kind: str, name: str, known: list[str]) -> str:
    """Return the message for a name that is not among `known`."""
    if close := get_close_matches(name, known, n=1):
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(known)}"
