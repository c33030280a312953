"""Explains faults of the network that look the same for every service."""

from __future__ import annotations

_WRONG_SERVER = ("hostname mismatch", "doesn't match", "not valid for")


def tls_hint(fault: str) -> str:
    if any(sign in fault.lower() for sign in _WRONG_SERVER):
        return (
            "Another server answered for that name. In a pod, wildcard DNS in a search domain does this together "
            "with the default ndots:5: set dnsConfig.options to ndots:1 on the pod."
        )
    return "If a proxy or a private authority signs that server's certificate, give its CA certificate."
