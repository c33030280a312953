"""One sandbox for each pytest process, started when a test first needs it."""

import functools
from unittest import mock

import pytest
from botocore.loaders import JSONFileLoader

from tests.sandbox import stack
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="session", autouse=True)
def _service_models_are_parsed_once():
    """Each module run has a boto3 session of its own, which would spend a fifth of the tests' time on them."""
    load = functools.cache(JSONFileLoader().load_file)
    with mock.patch.object(JSONFileLoader, "load_file", lambda _, path: load(path)):
        yield


@pytest.fixture(scope="session")
def sandbox_environment():
    with stack.running(aws=True, kube=True) as variables:
        yield variables


@pytest.fixture(scope="session")
def sandbox_client(sandbox_environment):
    return Sandbox(sandbox_environment)


@pytest.fixture
def sandbox(sandbox_client, monkeypatch):
    """An empty sandbox. The test fails if it breaks a safety rule, unless it sets `violations_expected`."""
    sandbox_client.reset()
    for name, value in sandbox_client.environment.items():
        monkeypatch.setenv(name, value)
    yield sandbox_client
    if not sandbox_client.violations_expected:
        assert sandbox_client.violations() == []


@pytest.fixture
def autoscaler(sandbox):
    """Call its `start` once the groups exist. The stand-in scans twice a second, and refreshes its cache each 3 s."""
    sandbox.settings(autoscaler_speed=20)
    yield sandbox.autoscaler
    ended = sandbox.control("GET", "/autoscaler")
    print(ended["log"][-20000:])  # pytest shows it if the test failed
    sandbox.autoscaler.stop()
    assert ended["running"] or not ended["kind"], "The autoscaler crashed"
