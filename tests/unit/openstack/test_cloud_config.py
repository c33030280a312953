import random

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._autoscaler import cloud_config
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError


def test_o2_any_password_survives():
    chance = random.Random(2)
    for _ in range(2000):
        password = "".join(chance.choices("\"\\;#'= \t\nnt[]é$", k=chance.randint(0, 8)))
        assert cloud_config.parse(cloud_config.render({"password": password})) == {"password": password}


def test_a_file_written_by_hand_is_read_as_gcfg_reads_it():
    text = '; ours\r\n[Global]\r\nAuth-URL = http://k/v3 # v3\npassword=a"b;"c;d\ndomain-name=\n[Route]\nrouter-id=1'
    assert cloud_config.parse(text) == {"auth-url": "http://k/v3", "password": "ab;c", "domain-name": ""}


@pytest.mark.parametrize(
    "text",
    [
        '[Global]\npassword=hush"',
        "[Global]\npassword=hu\\sh",
        "[Global]\nuser-domain-name=hush",
        "[Networking]",
        "hush",
    ],
)
def test_what_the_program_cannot_read_is_named_but_not_quoted(text):
    with pytest.raises(InputError) as refusal:
        cloud_config.parse(text)
    assert "hu" not in str(refusal.value)
