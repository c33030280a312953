"""Turns the `kubernetes` option into the SDK's configuration."""

from __future__ import annotations

import os
from typing import Any

from .._core import values
from .._core.errors import InputError
from .._core.runner import Params
from .._core.sdk import import_sdk

_SDK_NAMES = {
    "validate_certs": "verify_ssl",
    "ca_cert": "ssl_ca_cert",
    "client_cert": "cert_file",
    "client_key": "key_file",
    "proxy": "proxy",
    "no_proxy": "no_proxy",
}


def configure(options: Params) -> Any:
    """Tries, in order: a host with credentials, a given kubeconfig, KUBECONFIG, the pod's account, ~/.kube/config."""
    sdk = import_sdk("kubernetes", "kubernetes")
    make_headers = import_sdk("urllib3", "kubernetes").make_headers
    given = {name: value for name, value in options.items() if value not in (None, "")}
    configuration = sdk.client.Configuration()

    if not ("host" in given and given.keys() & {"api_key", "username", "client_cert"}):
        _load(sdk, given, configuration)
    if "host" in given:
        configuration.host = values.text(given["host"])
    for option, attribute in _SDK_NAMES.items():
        if option in given:
            setattr(configuration, attribute, given[option])
    if "proxy_headers" in given:
        try:
            configuration.proxy_headers = make_headers(**given["proxy_headers"])
        except TypeError as error:
            raise InputError("kubernetes.proxy_headers takes proxy_basic_auth, basic_auth and user_agent.") from error

    if "api_key" in given:
        _authorize(configuration, f"Bearer {values.text(given['api_key'])}")
    elif "username" in given:
        login = f"{given['username']}:{given.get('password', '')}"
        _authorize(configuration, make_headers(basic_auth=login)["authorization"])
    return configuration


def _authorize(configuration: Any, header: str) -> None:
    configuration.api_key = {"authorization": header}
    configuration.refresh_api_key_hook = None


def _load(sdk: Any, given: Params, configuration: Any) -> None:
    source = given.get("kubeconfig") or os.environ.get("KUBECONFIG")
    context = values.text(given.get("context", "")) or None
    try:
        if isinstance(source, dict):
            sdk.config.load_kube_config_from_dict(source, context, configuration, persist_config=False)
        elif source or context or "KUBERNETES_SERVICE_HOST" not in os.environ:
            path = values.text(source or "~/.kube/config")
            sdk.config.load_kube_config(path, context, configuration, given.get("persist_config", False))
        else:
            sdk.config.load_incluster_config(configuration)
    except Exception as error:  # the loader lets through whatever a malformed file makes it raise
        # Only the loader's own errors are shown: a YAML error quotes the line, which may hold a key.
        own = isinstance(error, sdk.config.ConfigException)
        cause = str(error).rstrip(".") if own else f"it is not a well-formed kubeconfig ({type(error).__name__})"
        raise InputError(
            f"Cannot load the Kubernetes configuration: {cause}. "
            "Set KUBECONFIG or kubernetes.kubeconfig to a valid file, or give kubernetes.host and kubernetes.api_key."
        ) from error
