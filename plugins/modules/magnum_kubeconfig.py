#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: magnum_kubeconfig
short_description: Write an administrator's kubeconfig for a Magnum cluster
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Makes a key, has Magnum sign it, and writes a kubeconfig with mode 0600. The key appears nowhere else.
  - The file is kept while its address and authority are the cluster's and its certificate is valid.
extends_documentation_fragment:
  - nodetide.autoscale.openstack
  - nodetide.autoscale.openstack.wait
  - nodetide.autoscale.magnum.cluster
  - nodetide.autoscale.attributes
options:
  cluster:
    aliases: [cluster_id, cluster_name, name]
  path:
    description: Where to write the file. Missing folders are made.
    type: path
    required: true
    aliases: [dest]
  renew_days:
    description: The certificate is renewed when it has fewer days left.
    type: int
    default: 30
  force:
    description: Whether to overwrite a file that holds anything other than this cluster's kubeconfig.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Get into the cluster
  nodetide.autoscale.magnum_kubeconfig:
    cloud: mycloud
    cluster: prod
    path: ~/.kube/prod.yaml
"""

RETURN = r"""
kubeconfig:
  description: What the file is for.
  type: dict
  returned: success
  contains:
    path:
      description: Its path.
      type: str
    server:
      description: URL of the Kubernetes API.
      type: str
    expires:
      description: When its certificate ends, in ISO 8601. Null in check mode if a new one is due.
      type: str
    mode:
      description: Its permissions.
      type: str
"""

from ..module_utils._core.runner import ArgumentSpec, run_module
from ..module_utils._magnum.fields import cluster_option
from ..module_utils._magnum.kubeconfig import ensure_kubeconfig
from ..module_utils._openstack.options import openstack_options, wait_options


def main() -> None:
    options: ArgumentSpec = {
        **cluster_option("name"),
        "path": {"type": "path", "required": True, "aliases": ["dest"]},
        "renew_days": {"type": "int", "default": 30},
        "force": {"type": "bool", "default": False},
    }
    run_module(ensure_kubeconfig, openstack_options() | wait_options(3600) | options)


if __name__ == "__main__":
    main()
