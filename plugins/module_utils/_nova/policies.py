"""Which server group policies and rules a Nova takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._core import values
from .._core.errors import InputError
from .._openstack.nova import POLICY_RULES, SOFT_POLICIES, Version, dotted

HARD = ("affinity", "anti-affinity")
POLICIES = (*HARD, "soft-affinity", "soft-anti-affinity")
RULE = "max_server_per_host"


def usable_policies(newest: Version) -> tuple[str, ...]:
    return POLICIES if newest >= SOFT_POLICIES else HARD


def choose_policy(preferences: Sequence[str], newest: Version) -> str:
    for policy in preferences:
        if policy in usable_policies(newest):
            return policy
    raise InputError(
        f"This Nova stops at microversion {dotted(newest)}, and {preferences[0]} needs {dotted(SOFT_POLICIES)}. "
        "It takes only affinity and anti-affinity: list one under fallback if it will do. "
        "With anti-affinity, a group cannot have more servers than the cloud has hosts."
    )


def read_rules(given: Mapping[str, Any]) -> dict[str, int]:
    rules = {}
    for name, value in given.items():
        rules[values.choice(name, "A key of rules", [RULE])] = values.count(value, f"rules.{RULE}", least=1)
    return rules


def check_rules(policy: str, newest: Version) -> None:
    if policy != "anti-affinity":
        raise InputError(f"Nova takes rules only with the policy anti-affinity, not with {policy}.")
    if newest < POLICY_RULES:
        raise InputError(
            f"This Nova stops at microversion {dotted(newest)}, and rules need {dotted(POLICY_RULES)}. "
            "Leave rules out: anti-affinity then allows one server for each host."
        )
