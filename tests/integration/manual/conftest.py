import pytest

from tests.support.terminal import Terminal, examples  # noqa: F401


@pytest.fixture
def terminal(sandbox, tmp_path):
    return Terminal(tmp_path, {"duration=1h": "duration=1s"}, ANSIBLE_PIPELINING="true")
