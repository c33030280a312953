"""Runs one command in a sandbox of its own."""

import argparse
import os
import signal
import subprocess
import sys

from tests.sandbox import environment, stack

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main():
    parser = argparse.ArgumentParser(prog="tests/sandbox/run", description=__doc__)
    parser.add_argument("--aws", action="store_true", help="simulated Auto Scaling, EC2, prices, IAM, SQS and more")
    parser.add_argument("--kube", action="store_true", help="a real Kubernetes control plane")
    parser.add_argument("--openstack", action="store_true", help="the OpenStack services")
    parser.add_argument(
        "--autoscaler",
        action="store_true",
        help="a stand-in for cluster-autoscaler, or the program $CLUSTER_AUTOSCALER",
    )
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="put -- before it")
    arguments = parser.parse_args()
    if arguments.autoscaler and not (arguments.aws and arguments.kube):
        parser.error("--autoscaler needs --aws and --kube")

    for number in SIGNALS:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    environment.hide_credentials(os.environ)
    with stack.running(aws=arguments.aws, kube=arguments.kube, openstack=arguments.openstack) as variables:
        if arguments.autoscaler:
            _start_autoscaler(variables)
        return _run(arguments.command, os.environ | variables)


def _start_autoscaler(variables):
    from tests.support.sandbox import Sandbox  # slow to import

    try:
        Sandbox(variables).autoscaler.start()
    except (ValueError, RuntimeError) as error:
        sys.exit(f"Cannot start the autoscaler: {error}")


def _run(command, variables):
    # A signal that comes as the command starts must reach it too, or it would be left running.
    early = []
    for number in SIGNALS:
        signal.signal(number, lambda number, _: early.append(number))
    try:
        process = subprocess.Popen(command, env=variables)
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    # The services outlive the command, which may need them to stop cleanly.
    for number in SIGNALS:
        signal.signal(number, lambda number, _: process.send_signal(number))
    for number in early:
        process.send_signal(number)
    if _in_foreground():  # the terminal gives Ctrl-C to the command too
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    status = process.wait()
    return status if status >= 0 else 128 - status


def _in_foreground():
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


if __name__ == "__main__":
    sys.exit(main())
