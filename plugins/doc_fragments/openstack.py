# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - openstacksdk >= 4.0, for OpenStack
options:
  cloud:
    description:
      - The name of a cloud in C(clouds.yaml), or such an entry as a dict.
      - If not given, E(OS_CLOUD) names the cloud, or the other C(OS_*) variables describe it.
    type: raw
  auth:
    description:
      - Credentials, such as C(auth_url), C(username), C(password) and C(project_name).
      - Passwords, secrets and tokens in it, or in O(cloud), are masked in all output.
    type: dict
  auth_type:
    description: The keystoneauth plugin that reads O(auth), such as V(v3applicationcredential).
    type: str
  region_name:
    description: The region.
    type: str
  validate_certs:
    description: Whether to check the cloud's certificates. They are checked unless C(clouds.yaml) says not to.
    type: bool
    aliases: [verify]
  ca_cert:
    description: CA certificates to check the cloud's against.
    type: path
    aliases: [cacert]
  client_cert:
    description: Client certificate.
    type: path
    aliases: [cert]
  client_key:
    description: Key of the client certificate.
    type: path
    aliases: [key]
  interface:
    description: Which of the catalog's endpoints to use. If not given, those that C(clouds.yaml) names, or V(public).
    type: str
    choices: [public, internal, admin]
    aliases: [endpoint_type]
  api_timeout:
    description: Seconds to wait for each answer. If not given, as C(clouds.yaml) says, or 60.
    type: int
"""

    NO_WAIT = r"""
options:
  wait:
    description: Has no effect, since the work is done when the module returns. Accepted for C(module_defaults).
    type: bool
    default: true
  timeout:
    description: Has no effect. Accepted for C(module_defaults).
    type: int
    default: 180
"""

    WAIT = r"""
options:
  wait:
    description:
      - Whether to wait until Magnum has finished.
      - Magnum drops a change that arrives while it is busy, so with V(false) the module still waits before each
        change that it sends, but not after the last.
    type: bool
    default: true
  timeout:
    description: Seconds to wait in all. Magnum goes on after that, and the next run picks up from there.
    type: int
    default: 3600
"""

    STATE = r"""
options:
  name:
    description: Its name. Where several share that, the ID of one.
    type: str
    required: true
  state:
    description: Whether it should exist.
    type: str
    choices: [present, absent]
    default: present
"""
