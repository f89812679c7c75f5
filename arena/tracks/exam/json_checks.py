"""The shape of a JSON answer: the `json_schema` scorer, and the separate compliance score."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from arena.core.models import Json, Model, unknown
from arena.core.strict_json import NOTHING, parse_json
from arena.llm.reading import fenced_blocks, read_json, read_object
from arena.tracks.exam.marking import Marks, Scorer, scorer

_TYPES: dict[str, set[type]] = {
    "str": {str},
    "int": {int},
    "float": {int, float},
    "bool": {bool},
    "list": {list},
    "dict": {dict},
}
_JSON_NAMES = ("string", "integer", "number", "boolean", "array", "object")
_TYPES |= dict(zip(_JSON_NAMES, _TYPES.values(), strict=True))


def _known_type(name: str) -> str:
    if name.lower() not in _TYPES:
        raise ValueError(unknown("type", name, list(_TYPES)))
    return name.lower()


TypeName = Annotated[str, AfterValidator(_known_type)]


def _has_type(value: Any, name: str) -> bool:
    return type(value) in _TYPES[name]  # not isinstance, to which True is an int


class Schema(Model):
    required: tuple[str, ...] = ()
    field_types: dict[str, TypeName] = Field(default_factory=dict)


@scorer("json_schema")
class JsonSchema(Scorer):
    expected: Schema

    def mark(self, text: str) -> Marks:
        given = read_object(text)
        if given is None:
            return Marks.share({"object": False})
        checks = {"object": True}
        checks |= {f"{name} present": name in given for name in self.expected.required}
        for name, kind in self.expected.field_types.items():
            if name in given or name in self.expected.required:
                checks[f"{name} type"] = _has_type(given.get(name), kind)
        return Marks.share(checks)

    def guesses(self) -> Mapping[str, str]:
        return {"empty object": "{}"}


class FieldSpec(Model):
    type: TypeName = "str"
    required: bool = True
    enum: tuple[Any, ...] | None = None

    def checks(self, name: str, items: list[Json] | None) -> dict[str, bool]:
        """Each check holds only if it holds for every item. None stands for the wrong shape."""
        values = [item[name] for item in items or () if name in item]
        present = items is not None and (len(values) == len(items) or not self.required)
        checks = {f"{name} present": present} if self.required else {}
        checks[f"{name} type"] = present and _TYPES[self.type].issuperset(map(type, values))
        if self.enum is not None:
            checks[f"{name} enum"] = present and all(map(self.enum.__contains__, values))
        return checks


class JsonSpec(Model):
    type: Literal["object", "array"] = "object"
    fields: dict[str, FieldSpec] = Field(default_factory=dict)
    array_item_fields: dict[str, FieldSpec] = Field(default_factory=dict)

    def compliance(self, text: str) -> Marks:
        """Mark how well an answer keeps to the format, whether or not it is right."""
        value = parse_json(text)
        direct = value is not NOTHING
        if not direct and (value := read_json(text)) is NOTHING:
            return Marks.share({"extractable": False})
        right_container = _has_type(value, self.type)
        checks = {
            "direct_parseable": direct,
            "no_code_fence": direct or "```" not in text,
            "no_extra_text": direct or _is_one_fence(text),
            "extractable": True,
            "correct_type": right_container,
        }
        items = value if self.type == "array" else [value]
        if not (right_container and _TYPES["object"].issuperset(map(type, items))):
            items = None
        for name, spec in (self.fields | self.array_item_fields).items():
            checks |= spec.checks(name, items)
        return Marks.share(checks)


def _is_one_fence(text: str) -> bool:
    enclosed = text.startswith("```") and text.endswith("```") and text.count("```") == 2
    return enclosed and any(parse_json(block) is not NOTHING for block in fenced_blocks(text))
