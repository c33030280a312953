"""The connection options of openstack.cloud, documented in the doc fragment `openstack`."""

from __future__ import annotations

from ansible.module_utils import basic

from .._core.runner import ArgumentSpec
from .secrets import secrets_in

_MAY_HOLD_SECRETS = ("cloud", "auth", "labels", "http_proxy", "https_proxy")


def openstack_options() -> ArgumentSpec:
    return {
        **_hidden_secrets(),
        "cloud": {"type": "raw"},
        "auth": {"type": "dict"},
        "auth_type": {},
        "region_name": {},
        "validate_certs": {"type": "bool", "aliases": ["verify"]},
        "ca_cert": {"type": "path", "aliases": ["cacert"]},
        "client_cert": {"type": "path", "aliases": ["cert"]},
        "client_key": {"type": "path", "aliases": ["key"], "no_log": False},
        "interface": {"choices": ["public", "internal", "admin"], "aliases": ["endpoint_type"]},
        "api_timeout": {"type": "int"},
    }


def wait_options(timeout: int = 180) -> ArgumentSpec:
    return {"wait": {"type": "bool", "default": True}, "timeout": {"type": "int", "default": timeout}}


def _hidden_secrets() -> ArgumentSpec:
    """Makes each secret in the task's arguments the default of a no_log option, so that Ansible masks it everywhere.

    no_log on `auth` or `cloud` would mask all their values wherever they occur in a result: with the domain
    "default" and the API version 3, that garbles default-worker and most IDs.
    """
    given = basic._load_params()  # type: ignore[no-untyped-call]
    secrets = sorted(secrets_in({name: given.get(name) for name in _MAY_HOLD_SECRETS}))
    return {f"_secret_{number}": {"no_log": True, "default": secret} for number, secret in enumerate(secrets)}
