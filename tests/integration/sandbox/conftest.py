import pytest


@pytest.fixture
def sandbox(sandbox):
    """With no waits of its own."""
    sandbox.settings(boot_seconds=0, shutdown_seconds=0)
    return sandbox


@pytest.fixture
def autoscaling(sandbox):
    return sandbox.aws("autoscaling")


@pytest.fixture
def ec2(sandbox):
    return sandbox.aws("ec2")
