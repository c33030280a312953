# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils._savings_formats import prometheus

DOCUMENTATION = r"""
name: savings_prometheus
short_description: Write savings in Prometheus' text format
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - Gauges by group, for the whole period. What is unknown has no sample.
extends_documentation_fragment:
  - nodetide.autoscale.savings
"""

EXAMPLES = r"""
- name: Write the savings for node_exporter's textfile collector
  ansible.builtin.copy:
    content: "{{ result | nodetide.autoscale.savings_prometheus }}"
    dest: savings.prom
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The file's text.
  type: str
"""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"savings_prometheus": prometheus}
