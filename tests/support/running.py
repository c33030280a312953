"""Runs the product as users do: a module in this process, for speed, or the real ansible-playbook."""

import contextlib
import importlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

from ansible.module_utils import basic

CHECKOUT = Path(__file__).resolve().parents[2]


def run_module(module, /, *, check_mode=False, diff=False, **options):
    """The module's result. `failed` is always set, and `warnings` is a list of this run's own."""
    main = importlib.import_module(f"ansible_collections.nodetide.autoscale.plugins.modules.{module}").main
    arguments = {"ANSIBLE_MODULE_ARGS": {**options, "_ansible_check_mode": check_mode, "_ansible_diff": diff}}
    output, warnings = io.StringIO(), []
    with (
        mock.patch.object(basic, "_ANSIBLE_ARGS", json.dumps(arguments).encode()),
        mock.patch.object(basic, "_ANSIBLE_PROFILE", "legacy", create=True),
        mock.patch.object(basic.AnsibleModule, "warn", lambda _, message: warnings.append(message)),
        contextlib.redirect_stdout(output),
        contextlib.suppress(SystemExit),
    ):
        main()
    result = json.loads(output.getvalue())
    result.pop("_ansible_new_secrets", None)  # since ansible-core 2.22, for the controller, which takes it out
    return {"failed": False, **result, "warnings": warnings}


def captured(command, *, cwd, env, timeout=1200):
    """Its errors are in `stdout` too."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=cwd, env=env, text=True, timeout=timeout, check=False, **streams)


def run_tool(tool, *arguments, env=None, cwd=None, timeout=600):
    """One of the environment's programs."""
    programs = Path(sys.executable).parent
    settings = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "ANSIBLE_NOCOLOR": "1"}
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return captured([programs / tool, *arguments], cwd=cwd, env=inherited | settings | (env or {}), timeout=timeout)


def run_playbook(playbook, *flags, env=None, **variables):
    return run_tool("ansible-playbook", str(playbook), *flags, "--extra-vars", json.dumps(variables), env=env)


def run_molecule(scenario, env=None):
    return run_tool("molecule", "test", "--scenario-name", scenario, env=env, cwd=CHECKOUT / "extensions")
