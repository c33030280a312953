# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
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
