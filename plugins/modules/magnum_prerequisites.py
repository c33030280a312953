#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: magnum_prerequisites
short_description: Add the image, flavors, external network and key pair that a cluster needs
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Creates whichever of them is missing, after checking them all. What exists is never changed or deleted.
  - Flavors and external networks need an administrator's rights.
extends_documentation_fragment:
  - nodetide.autoscale.openstack
  - nodetide.autoscale.openstack.no_wait
  - nodetide.autoscale.prerequisites
  - nodetide.autoscale.attributes
options:
  made_for:
    description:
      - A cluster's name. What is created then gets the mark by which M(nodetide.autoscale.magnum_teardown) removes it.
    type: str
"""

EXAMPLES = r"""
- name: Make sure that the cloud has what the template names
  nodetide.autoscale.magnum_prerequisites:
    cloud: mycloud
    image:
      name: kube
    flavors:
      - {name: m1.small, vcpus: 1, ram: 2048, disk: 20}
    network:
      name: public
"""

RETURN = r"""
created:
  description: What was missing, each with its C(kind) and C(name).
  type: list
  returned: success
  elements: dict
"""

from ..module_utils._core.runner import run_module
from ..module_utils._magnum.prerequisites import ensure_prerequisites, prerequisite_options
from ..module_utils._openstack.options import openstack_options, wait_options


def main() -> None:
    run_module(ensure_prerequisites, openstack_options() | wait_options() | prerequisite_options() | {"made_for": {}})


if __name__ == "__main__":
    main()
