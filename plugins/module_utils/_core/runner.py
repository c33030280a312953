"""Runs a module's action. The only code that touches AnsibleModule, and the only place that fails a task."""

from __future__ import annotations

import atexit
import gc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .errors import NodetideError
from .secrets import MASK, leaves, secrets_in

Params = Mapping[str, Any]
ArgumentSpec = dict[str, dict[str, Any]]

# These options can hold a secret among harmless values. no_log alone would mask each of the values wherever it
# occurs in a result: a kubeconfig's cluster name, or the domain "default" in default-worker.
_PARTLY_SECRET = {
    "auth",
    "aws_config",
    "cloud",
    "http_proxy",
    "https_proxy",
    "kubeconfig",
    "labels",
    "proxy",
    "proxy_headers",
}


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
    # Loading SDKs and parsing replies makes many objects and little garbage. Collecting it at exit is of no use.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    module: Any = AnsibleModule(argument_spec=_guarded(argument_spec), supports_check_mode=True, **constraints)  # type: ignore[no-untyped-call]
    params, module.no_log_values = module.params, set()
    module.params = _shown(argument_spec, params, module.no_log_values)
    try:
        outcome = action(Request(params, module.check_mode, module.warn))
    except NodetideError as error:
        outcome = Outcome(failure=str(error))

    result = {**outcome.values, "changed": outcome.changed}
    if module._diff and outcome.before != outcome.after:
        result["diff"] = {"before": outcome.before or {}, "after": outcome.after or {}}
    if outcome.failure:
        module.fail_json(**{**result, "msg": outcome.failure})
    module.exit_json(**result)


def _guarded(spec: ArgumentSpec) -> ArgumentSpec:
    """While Ansible checks the arguments and writes them to the system log, all that may be secret is masked."""
    return {
        name: option
        | ({"no_log": True} if name in _PARTLY_SECRET else {})
        | ({"options": _guarded(option["options"])} if "options" in option else {})
        for name, option in spec.items()
    }


def _shown(spec: ArgumentSpec, params: Any, secrets: set[str]) -> Any:
    """The arguments as the result repeats them. Adds to `secrets` what must be masked wherever else it occurs."""
    if isinstance(params, list):
        return [_shown(spec, each, secrets) for each in params]
    shown = dict(params)
    for name, option in spec.items():
        for spelling in filter(params.get, (name, *option.get("aliases", ()))):
            value = params[spelling]
            if name in _PARTLY_SECRET:
                secrets |= secrets_in({name: value})
                shown[spelling] = MASK
            elif option.get("no_log"):
                secrets |= {text for _, text in leaves(value)} - {""}
            elif "options" in option:
                shown[spelling] = _shown(option["options"], value, secrets)
    return shown
