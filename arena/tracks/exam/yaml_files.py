"""The YAML of case and config files, and the base of the models that it is read into."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ConfigDict, model_validator

from arena.core.models import Json, Model
from arena.core.user_files import read_bytes

MAX_BYTES = 128 << 20
MAX_DEPTH = 60
MAX_EXPANSION = 100  # how many times larger aliases may make a file

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Section(Model):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, values: Any) -> Any:
        """A key with no value keeps its default. Only `temperature: null` means something."""
        if not isinstance(values, dict):
            return values
        return {k: v for k, v in values.items() if v is not None or k == "temperature"}


def listed(value: Any) -> Any:
    """Admit `a, b` for a list."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


class _Loader(_Base):  # type: ignore[misc]
    """YAML 1.1 makes a boolean of a bare `yes`, and a date of `2024-01-02`. Here they are text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"a second {key.value!r}", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _boolean_or_word(_: Any, node: yaml.ScalarNode) -> Any:
    return {"true": True, "false": False}.get(node.value.lower(), node.value)


_Loader.add_constructor("tag:yaml.org,2002:bool", _boolean_or_word)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_bytes(path, MAX_BYTES, "split it"), str(path))


def read_config(path: Path) -> Json:
    if not isinstance(document := read_yaml(path), dict):
        raise ValueError(f"{path} is no config: expected YAML with keys such as `models:`")
    return document


def parse_yaml(content: bytes, where: str) -> Any:
    try:
        _check_shape(content)
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"{where}, line {line}, is not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise ValueError(f"{where} is not text in UTF-8: save it as that") from None
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def to_yaml(document: Any) -> bytes:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True).encode()


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def _check_shape(content: bytes) -> None:
    """Refuse deep nesting and runaway aliases before anything is built from them."""
    size, anchors = 0, {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, 0)
        size += 1
        if len(opened) > MAX_DEPTH or size > MAX_EXPANSION * (len(content) + 1):
            raise ValueError(
                f"it nests over {MAX_DEPTH} deep, or its aliases make it over {MAX_EXPANSION} "
                "times larger: write it more plainly"
            )
