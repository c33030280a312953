"""Clean Python environments, which see neither the checkout nor the caller's collections."""

import os
import sys
from pathlib import Path

from tests.support.running import CHECKOUT, captured
from tests.support.terminal import Terminal

UV = Path(sys.executable).with_name("uv")
PINNED = ("--constraint", CHECKOUT / "constraints.txt")
INSTALLED = "ansible_collections/nodetide/autoscale"


def succeed(run):
    assert run.returncode == 0, run.stdout
    return run.stdout


def execute(*command, cwd, env=None):
    return captured(command, cwd=cwd, env=os.environ | (env or {}))


def clean_path(*first):
    inherited = [path for path in os.environ["PATH"].split(os.pathsep) if Path(path) != UV.parent]
    return os.pathsep.join([*map(str, first), *inherited])


class Environment:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        self.programs = folder / "venv/bin"
        succeed(execute(UV, "venv", "--python", python, "venv", cwd=folder))

    def install(self, *arguments):
        succeed(execute(UV, "pip", "install", "--python", self.programs / "python", *arguments, cwd=self.folder))

    def run(self, program, *arguments, cwd=None, env=None):
        own = {
            "PATH": clean_path(self.programs),
            "ANSIBLE_HOME": str(self.folder / ".ansible"),
            "ANSIBLE_COLLECTIONS_PATH": str(self.folder / ".ansible/collections"),
            "ANSIBLE_NOCOLOR": "1",
        }
        return execute(self.programs / program, *arguments, cwd=cwd or self.folder, env=own | (env or {}))

    def terminal(self, clone, home):
        """A shell that has this environment activated."""
        return Terminal(home, {"/src/nodetide": clone}, PATH=clean_path(self.programs), ANSIBLE_PIPELINING="true")

    def playbook(self, name, **variables):
        settings = [f"--extra-vars={key}={value}" for key, value in variables.items()]
        return self.run("ansible-playbook", f"nodetide.autoscale.{name}", *settings)

    def versions(self):
        lines = succeed(execute(UV, "pip", "freeze", "--python", self.programs / "python", cwd=self.folder))
        return dict(line.split("==") for line in lines.splitlines() if "==" in line)
