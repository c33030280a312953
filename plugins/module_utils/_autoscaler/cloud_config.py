"""The file from which provider magnum takes its credentials. Its format is gcfg, which is stricter than INI."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._core.errors import InputError

_GLOBAL_KEYS = {
    "auth-url",
    "ca-file",
    "domain-id",
    "domain-name",
    "password",
    "region",
    "secret-name",
    "secret-namespace",
    "tenant-id",
    "tenant-name",
    "tls-insecure",
    "trust-id",
    "user-id",
    "username",
}
_SECTIONS = {"global", "loadbalancer", "blockstorage", "route", "metadata"}
_ESCAPES = {"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t"}
_QUOTED = r'"(?:[^"\\]|\\[\\"nt])*"'
_LINE = re.compile(
    rf'\s*(?:\[\s*(?P<section>[\w-]+)\s*\]|(?P<key>[\w-]+)\s*(?:=(?P<value>(?:[^"\\;#]|{_QUOTED})*+))?)?\s*(?:[;#].*)?'
)


def render(settings: Mapping[str, str]) -> str:
    lines = ["[Global]"]
    for key, value in settings.items():
        if "\r" in value or "\0" in value:
            raise InputError(f"The {key} holds a carriage return or a null, which cluster-autoscaler cannot read.")
        lines.append(f'{key} = "{value.translate(str.maketrans(_ESCAPES))}"')
    return "\n".join([*lines, ""])


def parse(text: str) -> dict[str, str]:
    """The settings of [Global]. Fails as the program would, but never quotes a value."""
    settings, section = {}, ""
    for number, line in enumerate(text.replace("\r", "").replace("\\\n", "").split("\n"), start=1):
        found = _LINE.fullmatch(line)
        if found is None:
            raise InputError(f"line {number} is malformed; a value with a quote or a backslash needs escaping")
        if found["section"]:
            section = found["section"].lower()
            if section not in _SECTIONS:
                raise InputError(f"it has the section [{found['section']}], which the program does not know")
        elif found["key"] and section in ("", "global"):
            key = found["key"].lower()
            if key.startswith("application-credential"):
                raise InputError("it holds an application credential, and the program takes only a password or a trust")
            if not section or key not in _GLOBAL_KEYS:
                raise InputError(f"line {number} has a key that the program does not know there")
            settings[key] = re.sub(_QUOTED, _unquote, (found["value"] or "").strip())
    return settings


def as_auth(settings: Mapping[str, str]) -> dict[str, str]:
    """The same login in openstacksdk's words. The file's one domain is both the user's and the project's."""
    auth: dict[str, str] = {}
    for key, value in settings.items():
        name = key.replace("-", "_").replace("tenant", "project")
        if name.startswith("domain"):
            auth |= {f"user_{name}": value, f"project_{name}": value}
        elif name in ("username", "user_id", "password", "project_id", "project_name", "trust_id"):
            auth[name] = value
    # The program takes a trust's project, whatever else the file names. The SDK would refuse to have both.
    unused = ("project_",) if auth.get("trust_id") else ()
    return {name: value for name, value in auth.items() if value and not name.startswith(unused)}


def _unquote(quoted: re.Match[str]) -> str:
    plain = {escaped: character for character, escaped in _ESCAPES.items()}
    return re.sub(r"\\.", lambda escape: plain[escape[0]], quoted[0][1:-1])
