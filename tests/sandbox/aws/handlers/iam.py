"""What moto's IAM lacks: the policy simulator, for roles, and adding an audience to an OIDC provider."""

import json

from tests.sandbox.aws.calls import AwsError, handles, page, page_size
from tests.sandbox.aws.policy_evaluation import Request, condition_keys, decide

_BEST_FIRST = ["allowed", "implicitDeny", "explicitDeny"]


def _role(call):
    arn = call.params["PolicySourceArn"]
    for role in call.moto("iam").roles.values():
        if role.arn == arn:
            return role
    raise AwsError("NoSuchEntity", f"The role with name {arn.rpartition('/')[2]} cannot be found.", 404)


def _default_document(policy):
    return json.loads(next(version for version in policy.versions if version.is_default).document)


def _policies(role):
    inline = {f"role_{role.name}_{name}": json.loads(document) for name, document in role.policies.items()}
    return inline | {policy.name: _default_document(policy) for policy in role.managed_policies.values()}


def _evaluate(call, role, request):
    decision, sources = decide(_policies(role), request)
    result = {}
    if role.permissions_boundary_arn:
        boundary = call.moto("iam").managed_policies[role.permissions_boundary_arn]
        limit, _ = decide({boundary.name: _default_document(boundary)}, request)
        decision = max(decision, limit, key=_BEST_FIRST.index)
        result["PermissionsBoundaryDecisionDetail"] = {"AllowedByPermissionsBoundary": limit == "allowed"}
    statements = [{"SourcePolicyId": source} for source in sources]
    return decision, result | {"MatchedStatements": statements, "MissingContextValues": sorted(request.missing)}


@handles("iam")
def simulate_principal_policy(call):
    """One result for each action, which holds the worst of its resources' decisions."""
    role, resources = _role(call), call.params.get("ResourceArns") or ["*"]
    entries = call.params.get("ContextEntries", ())
    context = {entry["ContextKeyName"].lower(): entry.get("ContextKeyValues") or [""] for entry in entries}
    results = []
    for action in call.params["ActionNames"]:
        each = {resource: _evaluate(call, role, Request(action, resource, context)) for resource in resources}
        decision, details = max(each.values(), key=lambda outcome: _BEST_FIRST.index(outcome[0]))
        result = {"EvalActionName": action, "EvalResourceName": "*", "EvalDecision": decision, **details}
        if resources != ["*"]:
            result["MissingContextValues"] = []
            result["ResourceSpecificResults"] = [
                {"EvalResourceName": resource, "EvalResourceDecision": outcome[0], **outcome[1]}
                for resource, outcome in each.items()
            ]
        results.append(result)
    rows, marker = page(results, call.params.get("Marker"), page_size(call.params, 100, 1000, "MaxItems"))
    return {"EvaluationResults": rows, "IsTruncated": bool(marker), "Marker": marker}


@handles("iam")
def get_context_keys_for_principal_policy(call):
    return {"ContextKeyNames": [key for policy in _policies(_role(call)).values() for key in condition_keys(policy)]}


@handles("iam")
def add_client_id_to_open_id_connect_provider(call):
    provider = call.moto("iam").open_id_providers.get(call.params["OpenIDConnectProviderArn"])
    if provider is None:
        raise AwsError("NoSuchEntity", "OpenIDConnect Provider not found.", 404)
    provider.client_id_list = list(dict.fromkeys([*provider.client_id_list, call.params["ClientID"]]))
