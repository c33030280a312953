#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: asg_tags
short_description: Tag Auto Scaling groups for cluster-autoscaler and for spot switching
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Writes discovery tags, the node-template tags for scaling up from zero, and spot policy tags, on many groups in a
    few calls.
  - The tag C(nodetide/managed-tags) records which tags this module made. It never removes any other.
extends_documentation_fragment:
  - nodetide.autoscale.aws
  - nodetide.autoscale.attributes
options:
  cluster_name:
    description: The cluster, of letters, digits, dots, hyphens and underscores.
    type: str
    required: true
  names:
    description:
      - The groups. One that belongs to another cluster is refused.
      - By default every group of the cluster, apart from those that kops marks as control plane or bastion.
    type: list
    elements: str
  state:
    description:
      - V(absent) removes the tags that the other options name or, if they name none, all that this module made.
    type: str
    choices: [present, absent]
    default: present
  discovery:
    description:
      - Whether the task covers the two discovery tags. One that is there already keeps its value.
      - By default it does, unless O(state=absent) names other tags. With V(false) they are left as they are.
    type: bool
  labels:
    description: The labels that the groups' nodes start with. This tells cluster-autoscaler of them, and sets none.
    type: dict
  taints:
    description: The taints that the nodes start with. Each value is C(value:Effect), or only the effect.
    type: dict
  resources:
    description: Resources of a node that its instance type does not tell, such as C(ephemeral-storage).
    type: dict
  purge:
    description: Whether to remove our node-template tags that a given O(labels), O(taints) or O(resources) lacks.
    type: bool
    default: false
  force:
    description: Whether to take over a node-template tag that someone else set to another value, in place of failing.
    type: bool
    default: false
  market:
    description: V(auto) lets M(nodetide.autoscale.spot_switch) use spot, and V(on-demand) has it keep to on-demand.
    type: str
  threshold:
    description: The most that spot may cost, in percent of on-demand.
    type: str
  max_simultaneous:
    description: Nodes of a group that are replaced at once, as a number, a percentage or V(all).
    type: str
  replace:
    description: Whether running nodes are replaced on a switch, or only new ones go to the other market.
    type: bool
"""

EXAMPLES = r"""
- name: Let cluster-autoscaler find every worker group
  nodetide.autoscale.asg_tags:
    cluster_name: prod

- name: Describe the nodes of a group that scales up from zero
  nodetide.autoscale.asg_tags:
    cluster_name: prod
    names: [prod-gpu]
    labels:
      accelerator: a10g
    taints:
      nvidia.com/gpu: present:NoSchedule
    resources:
      ephemeral-storage: 100Gi

- name: Opt a group in to spot, and change nothing else
  nodetide.autoscale.asg_tags:
    cluster_name: prod
    names: [prod-workers]
    discovery: false
    market: auto
    threshold: 70%
"""

RETURN = r"""
groups:
  description: The groups that the task covered.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The group's name.
      type: str
    changed:
      description: Whether its tags changed.
      type: bool
    tags:
      description: All its tags afterwards.
      type: dict
skipped_groups:
  description: The control plane and bastion groups that were left out.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._autoscaler.tagging import tag_groups
from ..module_utils._aws.options import aws_options
from ..module_utils._core.runner import ArgumentSpec, run_module


def main() -> None:
    options: ArgumentSpec = {
        "cluster_name": {"required": True},
        "names": {"type": "list", "elements": "str"},
        "state": {"choices": ["present", "absent"], "default": "present"},
        "discovery": {"type": "bool"},
        "labels": {"type": "dict"},
        "taints": {"type": "dict"},
        "resources": {"type": "dict"},
        "purge": {"type": "bool", "default": False},
        "force": {"type": "bool", "default": False},
        "market": {},
        "threshold": {},
        "max_simultaneous": {},
        "replace": {"type": "bool"},
    }
    run_module(tag_groups, options | aws_options())


if __name__ == "__main__":
    main()
