"""A reader's shell, into which tests paste the manual's commands."""

import os
import re
from pathlib import Path

import pytest

from tests.support import manual
from tests.support.running import captured


@pytest.fixture
def examples(request):
    """The texts that examples.yml lists under this test, in that order."""
    entries = manual.accounted()[re.split(r"[@\[]", request.node.nodeid)[0]]
    return [text for entry in entries for text in manual.find(entry)]


class Terminal:
    """What a command exports, and the folder that it goes to, last until the next one."""

    def __init__(self, home, placeholders=(), **variables):
        self.home, self.folder = home, home
        self.placeholders = dict(placeholders)
        caller = {
            f"XDG_{kind.upper()}_HOME": os.environ.get(f"XDG_{kind.upper()}_HOME", str(Path.home() / f".{kind}"))
            for kind in ("cache", "config")  # pip's settings and downloads
        }
        self.variables = caller | {"HOME": str(home), "ANSIBLE_NOCOLOR": "1", "PIP_COMPILE": "false"} | variables

    def filled_in(self, text):
        for placeholder, value in self.placeholders.items():
            text = text.replace(placeholder, str(value))
        return text

    def save(self, name, text):
        (self.folder / name).write_text(self.filled_in(text))

    def environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
        return inherited | {name: str(value) for name, value in self.variables.items()}

    def paste(self, *commands):
        """Their output. Each must succeed."""
        state, before = self.home / ".exported", self.environment()
        script = "\n".join([*map(self.filled_in, commands), f"env -0 >'{state}'"])
        run = captured(["bash", "-ec", script], cwd=self.folder, env=before)
        assert run.returncode == 0, f"{script}\n{run.stdout}"
        after = dict(line.split("=", 1) for line in state.read_text().split("\0") if line)
        self.variables |= {name: value for name, value in after.items() if before.get(name) != value}
        self.folder = Path(after["PWD"])
        return run.stdout

    def install(self, *commands):
        """For commands that download packages: the sandbox's PYTHONPATH would keep them on loopback."""
        return self.paste('confined=$PYTHONPATH PYTHONPATH=""', *commands, "PYTHONPATH=$confined")
