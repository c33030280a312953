#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: spot_pairs_info
short_description: List a cluster's pairs of an on-demand group and a spot group
version_added: 0.2.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - A pair is a spot group with the tag C(nodetide/source), and the on-demand group that the tag names.
  - It needs C(autoscaling:DescribeAutoScalingGroups). For EKS managed node groups it also needs C(tag:GetResources)
    or C(eks:DescribeNodegroup), and without both it warns and leaves those out.
extends_documentation_fragment:
  - nodetide.autoscale.aws
  - nodetide.autoscale.attributes.info
options:
  cluster_name:
    description: The cluster, as its groups' tags name it.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Find the pairs
  nodetide.autoscale.spot_pairs_info:
    cluster_name: prod
  register: found

- name: Have cluster-autoscaler grow their spot groups first
  nodetide.autoscale.cluster_autoscaler:
    provider: aws
    cluster_name: prod
    spot_groups: "{{ found.pairs | map(attribute='spot_group') }}"
"""

RETURN = r"""
pairs:
  description: The pairs.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The source's name, which for an EKS managed node group is that of the node group.
      type: str
      sample: apps
    source_group:
      description: The on-demand Auto Scaling group.
      type: str
    spot_group:
      description: The spot Auto Scaling group.
      type: str
lone:
  description: The spot groups whose source cannot be told.
  returned: success
  type: list
  elements: dict
  contains:
    spot_group:
      description: The Auto Scaling group.
      type: str
    reason:
      description: Why, and what to do.
      type: str
"""

from ..module_utils._aws.options import aws_options
from ..module_utils._core.runner import run_module
from ..module_utils._spot.pairs_info import pairs_info


def main() -> None:
    run_module(pairs_info, {"cluster_name": {"required": True}} | aws_options())


if __name__ == "__main__":
    main()
