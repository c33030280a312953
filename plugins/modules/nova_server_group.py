#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nova_server_group
short_description: Manage a server group with a policy that this Nova accepts
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Finds Nova's real range of microversions, also behind a legacy C(/v2) catalog entry, and sends the request that
    this Nova takes.
  - Fails if the group exists with another policy, unless O(replace) is set.
extends_documentation_fragment:
  - nodetide.autoscale.openstack
  - nodetide.autoscale.openstack.no_wait
  - nodetide.autoscale.openstack.state
  - nodetide.autoscale.attributes
options:
  policy:
    description:
      - One of V(affinity), V(anti-affinity), V(soft-affinity) and V(soft-anti-affinity). Required for O(state=present).
      - The soft ones need microversion 2.15.
    type: str
  fallback:
    description: Policies to use, in this order, if Nova is too old for O(policy). No other is ever used.
    type: list
    elements: str
    default: []
  rules:
    description:
      - Nova has one rule, C(max_server_per_host), for V(anti-affinity). It needs microversion 2.64.
      - If not given, an existing group's rules are not looked at.
    type: dict
  replace:
    description: Whether to delete a group that has another policy or other rules, and create it anew with a new ID.
    type: bool
    default: false
  force:
    description: Whether to delete or replace a group that has members. They keep running, in no group.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Spread the workers over hosts, or keep them together on a Nova that cannot
  nodetide.autoscale.nova_server_group:
    cloud: mycloud
    name: workers
    policy: soft-anti-affinity
    fallback: [affinity]
"""

RETURN = r"""
server_group:
  description: The group, or null if there is none.
  returned: success
  type: dict
  contains:
    id:
      description: Its ID. Null in check mode if it is yet to be created.
      type: str
    name:
      description: Its name.
      type: str
    policy:
      description: The policy in force.
      type: str
    rules:
      description: The rules in force.
      type: dict
    members:
      description: IDs of its servers.
      type: list
      elements: str
microversions:
  description: The range that this Nova takes.
  returned: success
  type: dict
  sample: {min: "2.1", max: "2.38"}
"""

from ..module_utils._core.runner import ArgumentSpec, run_module
from ..module_utils._nova.server_group import ensure_server_group
from ..module_utils._openstack.options import openstack_options, state_options, wait_options


def main() -> None:
    options: ArgumentSpec = {
        "policy": {},
        "fallback": {"type": "list", "elements": "str", "default": []},
        "rules": {"type": "dict"},
        "replace": {"type": "bool", "default": False},
        "force": {"type": "bool", "default": False},
    }
    run_module(
        ensure_server_group,
        openstack_options() | state_options() | wait_options() | options,
        required_if=[("state", "present", ["policy"])],
    )


if __name__ == "__main__":
    main()
