"""What these tests share: the installer, a cluster to work on, and the docs' examples."""

import subprocess
import sys
from pathlib import Path

from tests.support.running import CHECKOUT, run_module

AUTO = {"nodetide/market": "auto"}


def uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], check=True)


def spot_instance(sandbox):
    """The only instance of a new group, web."""
    sandbox.create_group("web", size=1, tags=AUTO, distribution={"OnDemandPercentageAboveBaseCapacity": 0})
    return sandbox.instances("web")[0]["InstanceId"]


def install_runner(**options):
    defaults = {"cluster_name": "prod", "region": "us-east-1", "image": "example.invalid/nodetide:1", "wait": False}
    return run_module("spot_cronjob", **defaults | options)


def documented(page, marker):
    """The YAML example of that page which has this text."""
    blocks = [block.partition("```")[0] for block in (CHECKOUT / "docs" / page).read_text().split("```yaml\n")[1:]]
    (example,) = [block for block in blocks if marker in block]
    return example
