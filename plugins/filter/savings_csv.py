# Copyright (c) The nodetide.autoscale maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..plugin_utils._savings_formats import csv_text

DOCUMENTATION = r"""
name: savings_csv
short_description: Write savings as CSV
version_added: 0.1.0
author: nodetide.autoscale maintainers (!UNKNOWN)
description:
  - A row for each day and group. What is unknown is left empty.
  - A name that a spreadsheet would take for a formula gets an apostrophe in front.
extends_documentation_fragment:
  - nodetide.autoscale.savings
"""

EXAMPLES = r"""
- name: Write the savings for a spreadsheet
  ansible.builtin.copy:
    content: "{{ result | nodetide.autoscale.savings_csv }}"
    dest: savings.csv
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The file's text.
  type: str
"""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"savings_csv": csv_text}
