#!/usr/bin/python
# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: magnum_config_overlay
short_description: Let Magnum ask Nova for soft server group policies
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Sets C([nova_client] api_version) to 2.15 in C(magnum.conf) or an overlay of it, unless it is 2.15 to 2.63.
  - The rest of the file stays as it is, and out of the diff. Magnum must be reconfigured or restarted afterwards.
  - Magnum 23 and newer have no such setting, and ignore it.
extends_documentation_fragment:
  - nodetide.autoscale.attributes
options:
  path:
    description: The file. It is created, with its folders, if it is missing.
    type: path
    required: true
  applied:
    description:
      - Records that Magnum has now been reconfigured with the file, in C(.<name>.applied) beside it.
      - The record ends when the value changes.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Write the overlay of an OSISM cloud
  nodetide.autoscale.magnum_config_overlay:
    path: /opt/configuration/environments/kolla/files/overlays/magnum.conf
"""

RETURN = r"""
path:
  description: The file.
  type: str
  returned: success
api_version:
  description: The value in it.
  type: str
  returned: success
applied:
  description: Whether a task has recorded that Magnum was reconfigured with that value.
  type: bool
  returned: success
"""

from ..module_utils._core.runner import run_module
from ..module_utils._magnum.overlay import ensure_overlay


def main() -> None:
    run_module(
        ensure_overlay, {"path": {"type": "path", "required": True}, "applied": {"type": "bool", "default": False}}
    )


if __name__ == "__main__":
    main()
