"""The module magnum_config_overlay: one setting in a magnum.conf, with every other byte left as it is.

Kolla renders an overlay as a Jinja template, so the file need not be valid INI, and no INI library can rewrite it.
"""

from __future__ import annotations

import io
import re
import stat
from pathlib import Path

from .._core import values
from .._core.errors import InputError
from .._core.runner import Outcome, Request
from .._core.writing import read_file, write_file
from .failures import API_VERSION

_SECTION = re.compile(r"\ufeff?\[(?P<name>[^\]]*)\]\s*")
_SETTING = re.compile(r"(?P<start>api_version\s*[=:][ \t]*)(?P<value>.*?)\s*")
_WORKING = range(15, 64)


def works(version: str | None) -> bool:
    match = re.fullmatch(r"2\.(\d{2})", (version or "").strip("\"'"), re.ASCII)
    return bool(match and int(match[1]) in _WORKING)


def with_api_version(text: str) -> tuple[str | None, str]:
    """The value in force, and the text with one that works."""
    newline = next((end for end in ("\r\n", "\r") if end in text), "\n")
    lines = io.StringIO(text, newline="").readlines()
    inside, header, settings = False, None, {}
    for number, line in enumerate(lines):
        if section := _SECTION.fullmatch(line):
            inside = section["name"].lower() == "nova_client"  # as oslo.config does
            header = number if inside else header
        elif inside and (setting := _SETTING.fullmatch(line)):
            settings[number] = setting

    current = settings[max(settings)]["value"] if settings else None
    if works(current):
        return current, text
    if current and "{" in current:
        raise InputError("[nova_client] api_version is set by a template. Make that give a value from 2.15 to 2.63.")
    for number, setting in settings.items():
        lines[number] = setting["start"] + API_VERSION + lines[number][setting.end("value") :]
    if not settings:
        if lines and not lines[-1].endswith(("\n", "\r")):
            lines[-1] += newline
        if header is None:
            lines += [newline] * bool(lines) + [f"[nova_client]{newline}"]
            header = len(lines) - 1
        lines.insert(header + 1, f"api_version = {API_VERSION}{newline}")
    return current, "".join(lines)


def ensure_overlay(request: Request) -> Outcome:
    path = Path(values.name(request.params["path"], "path"))
    content = read_file(path)
    if b"\0" in (content or b""):
        raise InputError(f"{path} is not UTF-8 text, so Magnum could not read it. Save it as UTF-8.")
    text = (content or b"").decode(errors="surrogateescape")
    if text.startswith("$ANSIBLE_VAULT"):
        raise InputError(f"{path} is encrypted. Set [nova_client] api_version = {API_VERSION} with ansible-vault edit.")
    current, edited = with_api_version(text)
    changed = edited != text
    stamp = path.with_name(f".{path.name}.applied")
    if changed and not request.check_mode:
        if stamp.exists():
            write_file(stamp, b"", 0o644)
        mode = 0o644 if content is None else stat.S_IMODE(path.stat().st_mode)
        write_file(path, edited.encode(errors="surrogateescape"), mode)
    version = API_VERSION if changed else current
    applied = not changed and read_file(stamp) == f"{version}\n".encode()
    if request.params["applied"] and not applied:
        changed = applied = True
        if not request.check_mode:
            write_file(stamp, f"{version}\n".encode(), 0o644)
    result = {"path": str(path), "api_version": version, "applied": applied}
    # The diff leaves out the rest of the file, which may hold passwords.
    return Outcome(result, changed, {"api_version": current}, {"api_version": version})
