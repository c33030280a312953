"""Keeps a Python process on loopback, so that a mistake in a test or a playbook cannot reach a real cloud."""

import errno
import ipaddress
import socket

_REFUSAL = "The sandbox allows loopback only, not {!r}"


def is_local(host):
    name = host.decode() if isinstance(host, bytes) else host or "localhost"
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name.lower() == "localhost"
    return address.is_loopback or address.is_unspecified


def guard_lookup(lookup):
    def confined(host, *arguments, **options):
        if not is_local(host):
            raise socket.gaierror(socket.EAI_NONAME, _REFUSAL.format(host))
        return lookup(host, *arguments, **options)

    return confined


def guard_connect(connect):
    def confined(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6) and not is_local(address[0]):
            raise OSError(errno.ENETUNREACH, _REFUSAL.format(address[0]))
        return connect(self, address)

    return confined


def confine():
    socket.getaddrinfo = guard_lookup(socket.getaddrinfo)
    socket.gethostbyname = guard_lookup(socket.gethostbyname)
    socket.socket.connect = guard_connect(socket.socket.connect)
    socket.socket.connect_ex = guard_connect(socket.socket.connect_ex)
