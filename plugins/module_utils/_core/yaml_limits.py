"""Refuses YAML that is small as text and enormous once its aliases are followed, or that is nested without end."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import InputError
from .sdk import import_sdk
from .writing import MOST_SETTINGS_BYTES, read_file

DEEPEST = 100
MOST_VALUES = 500_000
MOST_CHARACTERS = 2 * MOST_SETTINGS_BYTES


@dataclass
class _Extent:
    """Of one value, with all that its aliases stand for."""

    values: int = 1
    characters: int = 0
    depth: int = 0


def load_yaml(content: str | bytes, what: str) -> Any:
    """Raises InputError past a limit, and else whatever the parser does."""
    _check(content, what)
    return _yaml().safe_load(content)


def check_yaml_file(path: str) -> None:
    """For a file that a library will load. The library also reports one that is missing or malformed."""
    with contextlib.suppress(_yaml().YAMLError):
        _check(read_file(Path(path), MOST_SETTINGS_BYTES) or b"", path)


def _yaml() -> Any:
    return import_sdk("yaml", "PyYAML")


def _check(content: str | bytes, what: str) -> None:
    """Reads only the parser's events, which takes no recursion and follows no alias."""
    yaml = _yaml()
    endless = _Extent(depth=DEEPEST + 1)  # what an alias inside its own anchor stands for
    anchors: dict[str | None, _Extent] = {}
    unclosed: list[tuple[str | None, _Extent]] = [(None, _Extent())]
    for event in yaml.parse(content, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            anchors[event.anchor] = endless
            unclosed.append((event.anchor, _Extent()))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, extent = unclosed.pop()
            anchors[anchor] = extent
            _add(unclosed[-1][1], extent)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = _Extent(characters=len(event.value))
            _add(unclosed[-1][1], anchors[event.anchor])
        elif isinstance(event, yaml.AliasEvent):
            _add(unclosed[-1][1], anchors.get(event.anchor, _Extent()))
        innermost = unclosed[-1][1]
        if len(unclosed) - 2 + innermost.depth > DEEPEST:
            raise InputError(f"{what} is nested more than {DEEPEST} levels deep, which is the limit for such YAML.")
        if innermost.values > MOST_VALUES or innermost.characters > MOST_CHARACTERS:
            raise InputError(
                f"{what} holds more than {MOST_VALUES} values or {MOST_CHARACTERS} characters once its aliases are "
                "followed, which is the limit for such YAML."
            )


def _add(outer: _Extent, inner: _Extent) -> None:
    outer.values += inner.values
    outer.characters += inner.characters
    outer.depth = max(outer.depth, inner.depth + 1)
