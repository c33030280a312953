"""The options that the OpenStack modules share, documented in the doc fragment `openstack`."""

from __future__ import annotations

from .._core.runner import ArgumentSpec


def openstack_options() -> ArgumentSpec:
    return {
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


def state_options() -> ArgumentSpec:
    return {"name": {"required": True}, "state": {"choices": ["present", "absent"], "default": "present"}}


def wait_options(timeout: int = 180) -> ArgumentSpec:
    return {"wait": {"type": "bool", "default": True}, "timeout": {"type": "int", "default": timeout}}
