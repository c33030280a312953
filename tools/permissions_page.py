"""Rewrites the generated blocks of docs/permissions.md from the code that the modules use."""

from __future__ import annotations

import json
import re
from pathlib import Path

import yaml
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.rights.iam import role_patterns, runner_policy
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.rights.rbac import runner_rbac
from ansible_collections.nodetide.autoscale.plugins.module_utils._spot.rights.twin import twin_policy

PAGE = Path(__file__).resolve().parent.parent / "docs/permissions.md"


def current_page() -> str:
    rbac = runner_rbac("prod", "us-east-1", "kube-system", "kube-system", "spot-switch")
    blocks = {
        "json": json.dumps(runner_policy("prod", "aws", role_patterns("aws", ["nodes.prod"])), indent=2) + "\n",
        "json spot_group": json.dumps(twin_policy("prod", "aws", role_patterns("aws", ["nodes.prod"])), indent=2)
        + "\n",
        "yaml": yaml.safe_dump_all(rbac, sort_keys=False, default_flow_style=None, width=110),
    }
    return re.sub(
        r"(?ms)^```(json|json spot_group|yaml)\n.*?^```",
        lambda found: f"```{found[1]}\n{blocks[found[1]]}```",
        PAGE.read_text(),
    )


if __name__ == "__main__":
    PAGE.write_text(current_page())
