"""Runs a module's action. The only code that touches AnsibleModule, and the only place that fails a task."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .errors import NodetideError

Params = Mapping[str, Any]
ArgumentSpec = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Request:
    params: Params
    check_mode: bool = False
    warn: Callable[[str], None] = lambda message: None


@dataclass(frozen=True)
class Outcome:
    """What an action did or, in check mode, would do. A `failure` fails the task and still returns `values`."""

    values: Mapping[str, Any] = field(default_factory=dict)
    changed: bool = False
    before: Mapping[str, Any] | None = None
    after: Mapping[str, Any] | None = None
    failure: str = ""


def run_module(action: Callable[[Request], Outcome], argument_spec: ArgumentSpec, **constraints: Any) -> None:
    """`constraints` are AnsibleModule's, such as required_if."""
    module: Any = AnsibleModule(argument_spec=argument_spec, supports_check_mode=True, **constraints)  # type: ignore[no-untyped-call]
    try:
        outcome = action(Request(module.params, module.check_mode, module.warn))
    except NodetideError as error:
        outcome = Outcome(failure=str(error))

    result = {**outcome.values, "changed": outcome.changed}
    if module._diff and outcome.before != outcome.after:
        result["diff"] = {"before": outcome.before or {}, "after": outcome.after or {}}
    if outcome.failure:
        module.fail_json(**{**result, "msg": outcome.failure})
    module.exit_json(**result)
