"""One OpenStack for all these tests, and a fresh project for each. Under `tests/sandbox/run --openstack`, that one."""

import contextlib
import os

import pytest

from tests.sandbox.openstack import stack
from tests.support.openstack import RECONFIGURE, Stack
from tests.support.running import run_module


@pytest.fixture(scope="session")
def openstack(tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        if "OPENSTACK_SANDBOX" in os.environ:
            variables = os.environ
        else:
            variables = cleanup.enter_context(stack.running(tmp_path_factory.mktemp("sandbox")))
        yield Stack(variables["OPENSTACK_SANDBOX"])


@pytest.fixture
def log_in(openstack, tmp_path, monkeypatch):
    """Makes the five clouds lead to a new project."""

    def log_in_as(role):
        account = openstack.new_account(role)
        (tmp_path / "clouds.yaml").write_text(account.clouds_yaml())
        monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
        monkeypatch.setenv("OPENSTACK_SANDBOX", str(openstack.state))
        monkeypatch.setenv("ANSIBLE_PIPELINING", "true")
        openstack.clear_calls()
        return account

    return log_in_as


@pytest.fixture
def tenant(log_in):
    return log_in("member")


@pytest.fixture
def converge(openstack):
    """Runs a task in check mode, for real, and again. Returns the real run's result."""

    def run(module, **options):
        options.setdefault("cloud", "modern")
        openstack.clear_calls()
        predicted = run_module(module, check_mode=True, diff=True, **options)
        assert (predicted["failed"], predicted["changed"], openstack.writes()) == (False, True, []), predicted
        assert predicted["diff"]["before"] != predicted["diff"]["after"]
        result = run_module(module, diff=True, **options)
        assert (result["failed"], result["changed"]) == (False, True), result
        openstack.clear_calls()
        again = run_module(module, diff=True, **options)
        assert (again["failed"], again["changed"], openstack.writes()) == (False, False, []), again
        assert "diff" not in again
        return result

    return run


@pytest.fixture
def refused(openstack):
    """Runs a task that must fail before any write. Returns the message."""

    def run(module, **options):
        openstack.clear_calls()
        result = run_module(module, **{"cloud": "modern", **options})
        assert (result["failed"], result["changed"], openstack.writes()) == (True, False, []), result
        return result["msg"]

    return run


@pytest.fixture
def kube(sandbox):
    """A real API server with one node."""
    sandbox.create_group("workers", size=1)
    return sandbox.kube


@pytest.fixture
def diagnose():
    """The doctor's findings, by code."""

    def run(**options):
        result = run_module("openstack_doctor_info", **{"cloud": "modern", **options})
        assert (result["failed"], result["changed"]) == (False, False), result
        return {finding["code"]: finding for finding in result["findings"]}

    return run


@pytest.fixture
def kolla(openstack, tmp_path):
    """The folder of a deployment host whose kolla-ansible hands the overlay to the sandbox's Magnum."""
    folder = tmp_path / "kolla"
    (folder / "config").mkdir(parents=True)
    (folder / "globals.yml").touch()
    program = folder / "kolla-ansible"
    program.write_text(f'#!/bin/sh\necho "$@" >>{folder}/runs\nexec {RECONFIGURE} {folder}/config/magnum.conf\n')
    program.chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KOLLA_CONFIG_PATH", str(folder))
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("OPENSTACK_SANDBOX", str(openstack.state))
        yield folder
        openstack.reconfigure_magnum()
