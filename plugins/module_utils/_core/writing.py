"""Helps actions that write: to report a change that was cut short, and to replace a file safely."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from .errors import InputError, NodetideError
from .runner import Outcome

MOST_SETTINGS_BYTES = 5_000_000  # of a kubeconfig or a clouds.yaml


def carry_out(apply: Callable[[], Outcome], so_far: Callable[[], Outcome]) -> Outcome:
    """A failure part-way still tells what has changed."""
    try:
        return apply()
    except NodetideError as error:
        return replace(so_far(), failure=str(error))


def read_file(path: Path, most: int = 1 << 20) -> bytes | None:
    """None where there is no such file."""
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > most:
        raise InputError(f"{path} is larger than {most} bytes, which is the limit for such a file.")
    return content


def why_unreadable(error: Exception, kind: str) -> str:
    """Of a YAML file that holds secrets. The parser's own message would quote the line."""
    if mark := getattr(error, "problem_mark", None):
        return f"line {mark.line + 1} is not valid YAML. Indent with spaces, and quote values that hold punctuation"
    if isinstance(error, UnicodeError) or type(error).__name__ == "ReaderError":
        return "the file is not UTF-8 text. Save it as UTF-8"
    if isinstance(error, OSError):
        return str(error.strerror)
    return f"it does not have the layout of {kind} ({type(error).__name__})"


def write_file(path: Path, content: bytes, mode: int) -> None:
    """All at once, with that mode from the start. A link is followed, and a file keeps its owner."""
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(content)
            draft.chmod(mode)
            if target.exists():
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
