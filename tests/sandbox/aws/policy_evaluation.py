"""IAM's evaluation of identity policies: a Deny wins, a boundary caps, and what no statement allows is denied."""

import re
from dataclasses import dataclass, field

from tests.sandbox.aws.calls import AwsError

_VARIABLE = re.compile(r"\$\{([^}]+)\}")


def listed(value):
    return value if isinstance(value, list) else [value]


@dataclass
class Request:
    """`context` maps lower-case keys to lists of values. `missing` collects the keys that were asked for in vain."""

    action: str
    resource: str
    context: dict
    missing: set = field(default_factory=set)

    def values(self, key):
        if key.lower() not in self.context:
            self.missing.add(key)
        return self.context.get(key.lower())


def decide(policies, request):
    """The decision over {name: document}, and the names of the policies that made it."""
    matched = {"Allow": [], "Deny": []}
    for name, document in policies.items():
        for statement in listed(document["Statement"]):
            if _applies(statement, request):
                matched[statement["Effect"]].append(name)
    if matched["Deny"]:
        return "explicitDeny", matched["Deny"]
    return ("allowed", matched["Allow"]) if matched["Allow"] else ("implicitDeny", [])


def condition_keys(document):
    statements = listed(document["Statement"])
    keys = [key for statement in statements for tests in statement.get("Condition", {}).values() for key in tests]
    return keys + [name for name in _VARIABLE.findall(str(document)) if ":" in name]


def _applies(statement, request):
    def covers(element, matches):
        negated = f"Not{element}" in statement
        return any(map(matches, listed(statement[f"Not{element}" if negated else element]))) != negated

    return (
        covers("Action", lambda pattern: _matches(pattern.lower(), request.action.lower(), request))
        and covers("Resource", lambda pattern: _matches(pattern, request.resource, request))
        and all(
            _holds(operator, key, [_text(value) for value in listed(asked)], request)
            for operator, tests in statement.get("Condition", {}).items()
            for key, asked in tests.items()
        )
    )


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def _holds(operator, key, asked, request):
    actual = request.values(key)
    if operator == "Null":
        return (actual is None) == (asked == ["true"])
    quantifier, _, name = operator.rpartition(":")
    negated = "Not" in name
    if actual is None:
        return name.endswith("IfExists") or quantifier == "ForAllValues" or (negated and not quantifier)
    kind = name.removesuffix("IfExists").replace("Not", "")
    if kind not in ("StringEquals", "StringEqualsIgnoreCase", "StringLike", "ArnEquals", "ArnLike", "Bool"):
        raise AwsError("PolicyEvaluation", f"The sandbox lacks the operator {operator}.", 500)
    how = {"wildcards": kind in ("StringLike", "ArnEquals", "ArnLike"), "any_case": kind.endswith(("Case", "Bool"))}
    results = [any(_matches(pattern, value, request, **how) for pattern in asked) != negated for value in actual]
    return all(results) if quantifier == "ForAllValues" else any(results)


def _matches(pattern, text, request, wildcards=True, any_case=False):
    expression = ""
    for position, part in enumerate(_VARIABLE.split(pattern)):
        if position % 2 == 0:
            escaped = re.escape(part)
            expression += escaped.replace(r"\*", ".*").replace(r"\?", ".") if wildcards else escaped
        elif value := [part] if part in "*?$" else request.values(part):
            expression += re.escape(value[0])
        else:
            return False
    return re.fullmatch(expression, text, re.IGNORECASE if any_case else 0) is not None
