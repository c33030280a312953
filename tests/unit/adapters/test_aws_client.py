from unittest import mock

import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._aws import fleet
from ansible_collections.nodetide.autoscale.plugins.module_utils._aws.client import Aws
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import NodetideError, ServiceError

DESCRIBE = "autoscaling:DescribeAutoScalingGroups"
KEYS = {"access_key": "id", "secret_key": "secret"}


@pytest.fixture(autouse=True)
def _no_metadata_and_no_waits(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)


def aws(server, **options):
    return Aws({"region": "us-east-1", "endpoint_url": server.url, **(options or KEYS)})


def refusal(status, code, message=""):
    return status, f"<ErrorResponse><Error><Code>{code}</Code><Message>{message}</Message></Error></ErrorResponse>"


def success(operation):
    return 200, f"<{operation}Response><{operation}Result/></{operation}Response>"


def test_s18_another_servers_certificate_names_ndots(serve, certificate):
    with pytest.raises(ServiceError, match="ndots:1"):
        aws(serve(certificate=certificate), aws_ca_bundle=certificate, **KEYS).call(DESCRIBE)


def test_an_unknown_authority_is_not_blamed_on_dns(serve, certificate):
    with pytest.raises(ServiceError, match="give its CA certificate"):
        aws(serve(certificate=certificate)).call(DESCRIBE)


@pytest.mark.parametrize("first", [None, refusal(500, "InternalFailure"), refusal(400, "Throttling")])
@pytest.mark.parametrize(
    "write",
    [
        lambda aws: fleet.update_group(aws, "web", DesiredCapacity=3),
        lambda aws: fleet.terminate(aws, "i-0123456789abcdef0", decrement=True),
    ],
    ids=["resize", "terminate"],
)
def test_a_write_that_rests_on_a_last_look_is_sent_once(serve, first, write):
    server = serve(first)
    with pytest.raises(ServiceError) as caught:
        write(aws(server))
    assert caught.value.transient
    assert len(server.heard) == 1


def test_another_write_and_a_read_are_sent_again(serve):
    server = serve(refusal(400, "Throttling"), success("SuspendProcesses"), None, success("DescribeAutoScalingGroups"))
    fleet.set_suspended(aws(server), "web", "AZRebalance", on=True)
    aws(server).call(DESCRIBE)
    assert len(server.heard) == 4


@pytest.mark.parametrize(
    ("said", "right"),
    [
        ("Denied", "autoscaling:UpdateAutoScalingGroup"),
        ("User: runner is not authorized to perform: iam:PassRole on resource: nodes", "iam:PassRole"),
        ("You are not authorized to use launch template: lt-0123", "ec2:RunInstances"),
    ],
)
def test_a_refusal_names_the_right_that_is_missing(serve, said, right):
    with pytest.raises(ServiceError, match=f"Allow {right}"):
        fleet.update_group(aws(serve(refusal(403, "AccessDenied", said))), "web", MaxSize=3)


def test_a_wrong_signature_does_not_show_the_session_token(serve):
    said = "The signature does not match.\n\nThe Canonical String should have been\nx-amz-security-token:hunter2"
    with pytest.raises(ServiceError, match="credentials are wrong") as caught:
        aws(serve(refusal(403, "SignatureDoesNotMatch", said))).call(DESCRIBE)
    assert "hunter2" not in str(caught.value)


def test_a_long_session_token_that_a_terminal_wrapped_is_sent_whole(serve):
    server = serve(success("DescribeAutoScalingGroups"))
    aws(server, session_token=f"{'a' * 3000}\r\n{'b' * 3000}\n", **KEYS).call(DESCRIBE)
    assert server.heard[0]["X-Amz-Security-Token"] == "a" * 3000 + "b" * 3000


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ("role_arn = ROLE\nsource_profile = keys", "AssumeRole .AccessDenied.*trust policy"),
        ("role_arn = ROLE\nweb_identity_token_file = /no/such/token", "/no/such/token"),
        ("credential_process = /no/such/program", "/no/such/program"),
        ("credential_process = echo text", "Expecting value"),
    ],
)
def test_a_profile_that_gives_no_credentials_is_explained(serve, tmp_path, monkeypatch, profile, cause):
    server = serve(refusal(403, "AccessDenied"))
    keys = "[profile keys]\naws_access_key_id = id\naws_secret_access_key = secret"
    text = f"{keys}\n[profile prod]\n{profile}\n".replace("ROLE", "arn:aws:iam::123456789012:role/runner")
    (tmp_path / "config").write_text(text)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    with pytest.raises(NodetideError, match=f"Cannot get AWS credentials.*{cause}"):
        aws(server, profile="prod").call(DESCRIBE)


def test_activities_are_bounded_on_the_server():
    asked = mock.Mock(**{"items.return_value": []})
    assert list(fleet.activities_since(asked, 60.5)) == []
    assert asked.items.call_args.kwargs["Filters"] == [
        {"Name": "StartTimeLowerBound", "Values": ["1970-01-01T00:01:00Z"]}
    ]
