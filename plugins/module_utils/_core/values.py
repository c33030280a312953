"""Reads values as people type them into tags, surveys and vars files. `what` names the value in errors."""

from __future__ import annotations

import re
from collections.abc import Collection

from .errors import InputError

_NUMBER = re.compile(r"[+-]?(\d{1,15}(\.\d*)?|\.\d+)", re.ASCII)
_DURATION = re.compile(r"(.*?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?)?", re.DOTALL)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600}
_PADDING = re.compile(r"^[\s\ufeff\u200b]+|[\s\ufeff\u200b]+$")
_BLANKS = re.compile(r"[\s\ufeff\u200b]+")
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)
LONGEST_VALUE = 4096


def text(value: object) -> str:
    """The value without the spaces, line ends and byte order marks that come along with copy and paste."""
    typed = str(value)
    if len(typed) > LONGEST_VALUE:
        raise InputError(f"The value that starts {typed[:30]!r} is longer than {LONGEST_VALUE} characters.")
    return _PADDING.sub("", typed)


def credential(value: object, what: str) -> str:
    """A key or token, which a terminal may have wrapped. It can be of any length, and no error quotes it."""
    joined = _BLANKS.sub("", str(value or ""))
    if not (joined.isascii() and joined.isprintable()):
        raise InputError(f"{what} holds a character that no key or token has, such as a curly quote. Copy it again.")
    return joined


def word(value: object) -> str:
    """A keyword, in which letter case means nothing."""
    return text(value).lower()


def name(value: object, what: str) -> str:
    cleaned = text(value)
    if value is None or not cleaned:
        raise InputError(f"{what} is empty. Give it a value.")
    return cleaned


def dns_label(value: object, what: str) -> str:
    """The name of a Kubernetes namespace, for one."""
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", word(value)):
        raise InputError(f"{what} is {value!r}. Use at most 63 letters, digits and hyphens.")
    return word(value)


def choice(value: object, what: str, choices: Collection[str]) -> str:
    for candidate in choices:
        if word(value).replace("_", "-") == candidate.replace("_", "-"):
            return candidate
    raise InputError(f"{what} is {value!r}. Use one of: {', '.join(choices)}.")


def entries(value: object) -> list[str]:
    """Of a list, or of a text with commas or line ends, as -e and surveys give it."""
    parts = value if isinstance(value, list | tuple) else re.split(r"[,\n]", text(value))
    return [text(part) for part in parts if text(part)]


def boolean(value: object, what: str) -> bool:
    if word(value) not in _BOOLEANS:
        raise InputError(f"{what} is {value!r}. Use true or false.")
    return _BOOLEANS[word(value)]


def number(value: object) -> float | None:
    """The plain decimal number in the value, if that is all it holds. Unlike float(), never nan or inf."""
    typed = text(value)
    return float(typed) if _NUMBER.fullmatch(typed) else None


def count(value: object, what: str, *, least: int = 0) -> int:
    parsed = number(value)
    if parsed is None or not parsed.is_integer() or parsed < least:
        raise InputError(f"{what} is {value!r}. Use a whole number, {least} or more.")
    return int(parsed)


def percent(value: object, what: str) -> float:
    """A percentage from 1 to 100. Below 1 it is refused, since 0.8 may well mean 80%."""
    parsed = number(text(value).removesuffix("%"))
    if parsed is None or not 1 <= parsed <= 100:
        raise InputError(f"{what} is {value!r}. Use a percentage from 1 to 100, such as 80 or 80%.")
    return parsed


def seconds(value: object, what: str, *, least: int = 0) -> float:
    """A duration: a number of seconds, or a number with the unit s, m or h."""
    match = _DURATION.fullmatch(word(value))
    amount = number(match[1]) if match else None
    if match and amount is not None:
        total = amount * _UNIT_SECONDS[(match[2] or "s")[0]]
        if least <= total <= 366 * 86400:
            return total
    raise InputError(f"{what} is {value!r}. Use a number of seconds from {least} to a year, such as 300 or 5m.")
