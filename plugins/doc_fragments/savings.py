# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  _input:
    description: All that M(nodetide.autoscale.spot_savings_info) returned.
    type: dict
    required: true
"""
