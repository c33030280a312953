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
  - nodetide.autoscale.attributes
options:
  image:
    description: The nodes' image.
    type: dict
    suboptions:
      name:
        description: Its name or ID.
        type: str
        required: true
      file:
        description: The file, in qcow2 or raw format, to upload if it is missing.
        type: path
      os_distro:
        description: The distribution, by which Magnum picks its driver.
        type: str
        default: ubuntu
      properties:
        description: Further properties, such as C(kube_version).
        type: dict
  flavors:
    description: The flavors. Sizes are needed only for one that is missing.
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: Its name or ID.
        type: str
        required: true
      vcpus:
        description: Virtual CPUs.
        type: int
      ram:
        description: Memory in MB.
        type: int
      disk:
        description: Root disk in GB.
        type: int
  network:
    description: The external network. A missing one is created flat, with one subnet and no DHCP.
    type: dict
    suboptions:
      name:
        description: Its name or ID.
        type: str
        required: true
      physical_network:
        description: Neutron's name for the host's external interface.
        type: str
        default: physnet1
      cidr:
        description: The subnet's addresses. Needed only if it is missing.
        type: str
      gateway_ip:
        description: The subnet's gateway. By default its first address.
        type: str
      allocation_pool_start:
        description: The first address that Neutron may hand out.
        type: str
      allocation_pool_end:
        description: The last address that Neutron may hand out.
        type: str
  keypair:
    description: The SSH key pair.
    type: dict
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      public_key:
        description: The public key. The task fails if the key pair holds another.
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

from ..module_utils._core.runner import ArgumentSpec, run_module
from ..module_utils._magnum.prerequisites import ensure_prerequisites
from ..module_utils._openstack.options import openstack_options, wait_options


def main() -> None:
    named: ArgumentSpec = {"name": {"required": True}}
    image: ArgumentSpec = {
        "file": {"type": "path"},
        "os_distro": {"default": "ubuntu"},
        "properties": {"type": "dict"},
    }
    flavor: ArgumentSpec = {size: {"type": "int"} for size in ("vcpus", "ram", "disk")}
    network: ArgumentSpec = {
        "physical_network": {"default": "physnet1"},
        "cidr": {},
        "gateway_ip": {},
        "allocation_pool_start": {},
        "allocation_pool_end": {},
    }
    options: ArgumentSpec = {
        "image": {"type": "dict", "options": named | image},
        "flavors": {"type": "list", "elements": "dict", "default": [], "options": named | flavor},
        "network": {"type": "dict", "options": named | network},
        "keypair": {"type": "dict", "no_log": False, "options": named | {"public_key": {"no_log": False}}},
    }
    run_module(ensure_prerequisites, openstack_options() | wait_options() | options)


if __name__ == "__main__":
    main()
