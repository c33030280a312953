#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: magnum_teardown
short_description: Remove what the role cloud_in_a_box has made for a cluster
version_added: 0.2.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Removes the kubeconfig, the cluster, its templates, and the images, flavors, key pair and network, in that order.
  - It removes only what has the role's mark, and what no other cluster, template, server or port uses.
  - What was made for another cluster of the project is removed too, if the task or a template of this cluster names it
    and nothing uses it any more.
  - In check mode the cluster's servers are still there, so other servers and ports are not looked for.
extends_documentation_fragment:
  - nodetide.autoscale.openstack
  - nodetide.autoscale.openstack.wait
  - nodetide.autoscale.attributes
options:
  cluster_name:
    description: The cluster's name.
    type: str
    required: true
  kubeconfig:
    description: The cluster's kubeconfig. It is removed only if it holds nothing else.
    type: path
  image:
    description: The image that the cluster was given, so that it is listed if it is kept.
    type: str
  flavors:
    description: Its flavors, for the same purpose.
    type: list
    elements: str
    default: []
  network:
    description: Its external network, for the same purpose.
    type: str
  keypair:
    description: Its key pair, for the same purpose.
    type: str
"""

EXAMPLES = r"""
- name: Remove the cluster box, and all that was made for it
  nodetide.autoscale.magnum_teardown:
    cloud: mycloud
    cluster_name: box
    kubeconfig: ~/.kube/box.yaml
"""

RETURN = r"""
removed:
  description: What was removed, in order, each with its C(kind) and C(name).
  type: list
  returned: success
  elements: dict
kept:
  description: What the cluster used and was kept, each with its C(kind), its C(name) and the C(reason).
  type: list
  returned: success
  elements: dict
"""

from ..module_utils._core.runner import ArgumentSpec, run_module
from ..module_utils._magnum.teardown import tear_down
from ..module_utils._openstack.options import openstack_options, wait_options


def main() -> None:
    options: ArgumentSpec = {
        "cluster_name": {"required": True},
        "kubeconfig": {"type": "path"},
        "image": {},
        "flavors": {"type": "list", "elements": "str", "default": []},
        "network": {},
        "keypair": {"no_log": False},
    }
    run_module(tear_down, openstack_options() | wait_options(3600) | options)


if __name__ == "__main__":
    main()
