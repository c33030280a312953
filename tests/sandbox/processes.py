"""Background services that never outlive the process that started them."""

import contextlib
import ctypes
import random
import signal
import socket
import subprocess
import sys
import time

_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


def free_port():
    """A port below the ephemeral range, so that no outgoing connection takes it before its service does."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def _die_with_parent():
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Services(contextlib.ExitStack):
    """Their logs go to `folder`. Their state is thrown away, so they are simply killed at the end."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._started = {}

    def start(self, name, command, **options):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
                **options,
            )
        self._started[name] = process
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def wait_for(self, name, is_up, timeout=180):
        """Waits until `is_up()` is true. An error from it means not yet."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            for started, process in self._started.items():
                if process.poll() is not None:
                    raise self._failure(started, f"ended with status {process.returncode}")
            with contextlib.suppress(Exception):
                if is_up():
                    return
            time.sleep(0.1)
        raise self._failure(name, f"was not ready after {timeout} s")

    def _failure(self, name, what):
        log = (self.folder / f"{name}.log").read_text()[-3000:]
        return RuntimeError(f"The sandbox's {name} {what}. Its log ends:\n{log}")
