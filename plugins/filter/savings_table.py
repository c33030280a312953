# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils._savings_formats import table

DOCUMENTATION = r"""
name: savings_table
short_description: Lay out savings as a table
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - A row for each group, the total, and below them the latest gaps.
extends_documentation_fragment:
  - nodetide.autoscale.savings
"""

EXAMPLES = r"""
- name: Show the savings
  ansible.builtin.debug:
    msg: "{{ result | nodetide.autoscale.savings_table }}"
"""

RETURN = r"""
_value:
  description: The lines.
  type: list
  elements: str
"""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"savings_table": table}
