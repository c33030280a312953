"""One AWS account and region: calls and paging, with botocore's retries, and its errors in plain words."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from .._core import values
from .._core.errors import InputError, ServiceError
from .._core.network import tls_hint
from .._core.runner import Params
from .._core.sdk import import_sdk

Item = TypeVar("Item")

_DEFAULT_CONFIG = {
    "retries": {"mode": "standard", "max_attempts": 5},
    "connect_timeout": 10,
    "read_timeout": 30,
    "user_agent_extra": "nodetide.autoscale",
}
_DENIED = {"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
_THROTTLED = {"Throttling", "ThrottlingException", "RequestLimitExceeded", "TooManyRequestsException"}
_BAD_CREDENTIALS = {
    "AuthFailure",
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidClientTokenId",
    "RequestExpired",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Aws:
    """Actions are named as IAM names them, such as `autoscaling:DescribeAutoScalingGroups`."""

    def __init__(self, params: Params) -> None:
        boto3 = import_sdk("boto3", "boto3")
        self._botocore = import_sdk("botocore", "boto3")
        self._clients: dict[tuple[str, str], Any] = {}
        self._making_client = threading.Lock()
        given = {
            option: values.text(params.get(option) or "") or None
            for option in ("access_key", "secret_key", "session_token", "profile", "region", "endpoint_url")
        }
        if given["profile"] and given["access_key"]:
            raise InputError(
                "Both an AWS profile and an access key are set, and they may be different accounts. "
                "Keep one: see the options profile and access_key, and AWS_PROFILE and AWS_ACCESS_KEY_ID."
            )
        try:
            self._session = boto3.Session(
                aws_access_key_id=given["access_key"],
                aws_secret_access_key=given["secret_key"],
                aws_session_token=given["session_token"],
                profile_name=given["profile"],
                region_name=given["region"],
            )
            self._config = self._botocore.config.Config(**_DEFAULT_CONFIG | (params.get("aws_config") or {}))
        except (self._botocore.exceptions.BotoCoreError, TypeError) as error:
            raise InputError(f"Cannot use the AWS settings: {error}. Check profile, keys and aws_config.") from error
        self.region = _region(self._session.region_name)
        self._endpoint_url = given["endpoint_url"]
        self._verify = params.get("validate_certs", True) and (params.get("aws_ca_bundle") or None)

    @property
    def partition(self) -> str:
        """The second field of an ARN: aws, aws-cn, aws-us-gov and so on."""
        with self._explained(f"look up the region {self.region}"):
            return str(self._session.get_partition_for_region(self.region))

    def call(self, action: str, *, region: str = "", **request: Any) -> dict[str, Any]:
        with self._explained(action):
            client, method = self._method(action, region)
            return dict(getattr(client, method)(**request))

    def items(self, action: str, expression: str, *, region: str = "", **request: Any) -> Iterator[Any]:
        """What the JMESPath `expression` finds on each page. A page is fetched only when it is reached."""
        with self._explained(action):
            client, method = self._method(action, region)
            found = client.get_paginator(method).paginate(**request).search(expression)
            yield from (item for item in found if item is not None)

    def _method(self, action: str, region: str) -> tuple[Any, str]:
        service, operation = action.split(":")
        key = (service, region or self.region)
        with self._making_client:  # clients can be shared between threads, a session cannot
            if key not in self._clients:
                try:
                    self._clients[key] = self._session.client(
                        service, key[1], endpoint_url=self._endpoint_url, verify=self._verify, config=self._config
                    )
                except ValueError as error:
                    raise InputError(f"{error}. Give endpoint_url as https://host or https://host:port.") from error
        return self._clients[key], self._botocore.xform_name(operation)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        faults = self._botocore.exceptions
        try:
            yield
        except faults.ClientError as error:
            raise _refusal(action, error.response) from error
        except faults.NoCredentialsError as error:
            raise InputError(
                "No AWS credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "or name a profile, or run with an IAM role."
            ) from error
        except faults.SSLError as error:
            raise ServiceError(f"TLS failed for {action}: {error}. {tls_hint(str(error))}") from error
        except (faults.ConnectionError, faults.HTTPClientError) as error:
            raise ServiceError(f"AWS did not answer {action}: {error}. Check region, proxy and network.") from error
        except self._botocore.parsers.ResponseParserError as error:
            raise ServiceError(f"The answer to {action} was not AWS's. Check endpoint_url and any proxy.") from error
        except faults.BotoCoreError as error:
            raise ServiceError(f"Cannot {action}: {error}", code=type(error).__name__, status=400) from error


def _region(typed: str | None) -> str:
    region = values.word(typed or "")
    if not region:
        raise InputError("No AWS region is set. Give the option region, such as us-east-1, or set AWS_REGION.")
    if not re.fullmatch(r"[a-z]+(-[a-z]+)+-\d+", region):
        raise InputError(f"region is {typed!r}. Use a region's code, such as us-east-1, with no zone letter.")
    return region


def _refusal(action: str, response: dict[str, Any]) -> ServiceError:
    code = response.get("Error", {}).get("Code", "")
    said = (response.get("Error", {}).get("Message") or "").rstrip(".")
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400)
    cure = ""
    if code in _DENIED:
        cure = f" Allow {action} in the IAM policy of the identity that runs this task."
    elif code in _BAD_CREDENTIALS:
        cure = " The credentials are wrong or have expired: renew them."
    elif code in _THROTTLED:
        cure, status = " AWS still throttled the call after retries with back-off: run again later.", 429
    return ServiceError(
        f"AWS refused {action} ({code}): {said}.{cure}", code=code, status=status, denied=code in _DENIED
    )
