import pytest

from tests.integration.aws_autoscaler.clusters import (
    ACCOUNT,
    ON_CONTROL_PLANE,
    account_contents,
    bare_eks,
    bare_kops,
    cluster_contents,
    create_role,
    install,
    policy,
    refusal,
    succeed,
)
from tests.integration.aws_autoscaler.faults import POLICY, ROLE, provider_arn
from tests.support.running import run_module


def grant(**options):
    return succeed("aws_autoscaler_iam", **options)


@pytest.mark.parametrize(
    ("make", "mode", "role"),
    [
        (bare_kops, "node_role", "nodes.prod"),
        (bare_kops, "irsa", ROLE),
        (bare_eks, "node_role", "nodes"),
        (bare_eks, "irsa", ROLE),
        (bare_eks, "pod_identity", ROLE),
    ],
)
def test_from_a_bare_cluster_and_back(sandbox, make, mode, role):
    make(sandbox)
    bare = account_contents(sandbox), cluster_contents(sandbox)
    planned = grant(mode=mode, check_mode=True, diff=True)
    assert not sandbox.calls(product=True, write=True)
    assert planned["diff"]["after"]["policy"] == planned["policy"]

    done = install(mode)
    assert (done["changes"], done["role_arns"]) == (planned["changes"], [f"arn:aws:iam::{ACCOUNT}:role/{role}"])
    examined = succeed("aws_doctor_info")
    assert [finding["code"] for finding in examined["findings"]] == ["status_missing"]
    assert examined["identities"] == done["role_arns"]
    sandbox.clear_calls()
    assert not grant(mode=mode)["changed"]
    assert not sandbox.calls(write=True)

    succeed("cluster_autoscaler", provider="aws", state="absent")
    succeed("asg_tags", state="absent")
    assert grant(state="absent")["changed"]
    assert (account_contents(sandbox), cluster_contents(sandbox)) == bare
    assert not grant(state="absent")["changed"]


def test_the_policy_follows_the_pod_and_each_change_of_mode_cleans_up(sandbox):
    bare_kops(sandbox)
    assert grant()["role_arn"].endswith("/nodes.prod")
    assert grant(**ON_CONTROL_PLANE)["changes"][1:3] == [
        "attach policy to role masters.prod",
        "detach policy from role nodes.prod",
    ]
    on_control_plane = account_contents(sandbox)
    assert len(grant(tolerations=[{"operator": "Exists"}])["role_arns"]) == 2
    grant(mode="irsa")
    grant(**ON_CONTROL_PLANE)
    assert account_contents(sandbox) == on_control_plane


def test_writes_reach_only_the_clusters_groups(sandbox):
    role = create_role(sandbox, "runner")
    grant(mode="node_role", role_name="runner")

    def decision(tag, region="us-east-1", action="autoscaling:SetDesiredCapacity"):
        context = {"ContextKeyName": f"aws:ResourceTag/{tag}", "ContextKeyValues": ["1"], "ContextKeyType": "string"}
        arn = f"arn:aws:autoscaling:{region}:{ACCOUNT}:autoScalingGroup:1:autoScalingGroupName/web"
        request = {"ActionNames": [action], "ResourceArns": [arn], "ContextEntries": [context]}
        return sandbox.aws("iam").simulate_principal_policy(PolicySourceArn=role, **request)["EvaluationResults"][0][
            "EvalDecision"
        ]

    ours = "k8s.io/cluster-autoscaler/prod"
    assert decision(ours) == "allowed"
    assert decision(f"{ours}2") == decision("k8s.io/cluster-autoscaler/enabled") == "implicitDeny"
    assert decision(ours, region="eu-west-1") == decision(ours, action="autoscaling:DeleteTags") == "implicitDeny"
    spot = grant(mode="node_role", role_name="runner", purpose="spot_switch", pass_roles=["nodes"])
    assert decision(ours, action="autoscaling:DeleteTags") == "allowed"
    assert spot["policy_arn"].endswith("/nodetide-spot-switch-prod-us-east-1")
    (passing,) = [each for each in spot["policy"]["Statement"] if "iam:PassRole" in each["Action"]]
    assert sorted(passing["Resource"]) == ["arn:aws:iam::*:role/*/nodes", "arn:aws:iam::*:role/nodes"]


def test_the_same_meaning_is_no_change_and_five_versions_are_no_obstacle(sandbox):
    create_role(sandbox, "runner")
    options = {"mode": "node_role", "role_name": "runner"}
    statements = grant(**options)["policy"]["Statement"]
    split = [
        {key: value for key, value in statement.items() if key != "Sid"} | {"Action": action}
        for statement in reversed(statements)
        for action in statement["Action"]
    ]
    sandbox.aws("iam").create_policy_version(PolicyArn=POLICY, PolicyDocument=policy(*split), SetAsDefault=True)
    assert not grant(**options)["changed"]
    for _ in range(3):
        sandbox.aws("iam").create_policy_version(PolicyArn=POLICY, PolicyDocument=policy(split[0]), SetAsDefault=True)
    assert grant(**options)["changes"] == [f"delete version v1 of policy {ROLE}", f"update policy {ROLE}"]
    assert not grant(**options)["changed"]
    assert grant(state="absent")["changes"][-1] == f"delete policy {ROLE}"


def test_the_owners_role_and_provider_end_as_they_began(sandbox):
    bare_kops(sandbox)
    create_role(sandbox, "theirs,1")
    sandbox.aws("iam").create_open_id_connect_provider(
        Url="https://oidc.sandbox.example", ClientIDList=["amazonaws.com"]
    )
    before = account_contents(sandbox)
    assert grant(mode="irsa", role_name="theirs,1")["token_audience"] == "amazonaws.com"
    assert len(account_contents(sandbox)["roles"]["theirs,1"][0]["Statement"]) == 2
    grant(state="absent")
    assert account_contents(sandbox) == before


def test_what_others_have_come_to_use_stays(sandbox):
    bare_eks(sandbox)
    iam = sandbox.aws("iam")
    grant(mode="irsa")
    grant(mode="irsa", purpose="spot_switch")
    iam.attach_role_policy(RoleName="nodes", PolicyArn=POLICY)
    warnings = " ".join(grant(state="absent")["warnings"])
    assert "roles trust it: nodetide-spot-switch-prod-us-east-1" in warnings
    assert "someone attached it to nodes" in warnings
    assert provider_arn(sandbox)

    grant(mode="pod_identity", purpose="spot_switch")
    assert account_contents(sandbox)["providers"] == []
    theirs = {"namespace": "kube-system", "serviceAccount": "cluster-autoscaler"}
    role = create_role(sandbox, "theirs", "pods.eks.amazonaws.com")
    sandbox.aws("eks").create_pod_identity_association(clusterName="prod", roleArn=role, **theirs)
    assert "Someone else has associated" in refusal("aws_autoscaler_iam", mode="pod_identity")
    assert "other associations need it" in grant(state="absent", purpose="spot_switch")["warnings"][0]
    assert account_contents(sandbox)["addons"] == [["eks-pod-identity-agent"]]


@pytest.mark.parametrize("action", ["CreateRole", "AttachRolePolicy", "CreatePodIdentityAssociation"])
def test_absent_cleans_up_after_a_run_that_failed_half_way(sandbox, action):
    bare_eks(sandbox)
    before = account_contents(sandbox)
    sandbox.fault(action, "AccessDenied")
    result = run_module("aws_autoscaler_iam", cluster_name="prod", mode="pod_identity")
    assert (result["failed"], result["changed"], result["changes"][0]) == (True, True, f"create policy {ROLE}")
    assert f":{action} in the IAM policy" in result["msg"]
    grant(state="absent")
    assert account_contents(sandbox) == before


@pytest.mark.parametrize("mode", ["node_role", "irsa"])
def test_another_clusters_kubeconfig_gets_no_rights(sandbox, mode):
    bare_kops(sandbox)
    assert "in the groups of prod, not of staging" in refusal("aws_autoscaler_iam", cluster_name="staging", mode=mode)
    assert not sandbox.calls(product=True, write=True)


def test_a_role_that_trusts_only_another_cluster_gains_a_statement_and_a_deny_is_refused(sandbox):
    bare_eks(sandbox)
    iam, options = sandbox.aws("iam"), {"mode": "pod_identity", "role_name": "theirs"}
    pods = {
        "Effect": "Allow",
        "Principal": {"Service": "pods.eks.amazonaws.com"},
        "Action": ["sts:AssumeRole", "sts:TagSession"],
    }
    staging = pods | {"Condition": {"StringEquals": {"aws:RequestTag/eks-cluster-name": "staging"}}}
    iam.create_role(RoleName="theirs", AssumeRolePolicyDocument=policy(staging))
    assert "update trust of role theirs" in grant(**options)["changes"]
    iam.update_assume_role_policy(RoleName="theirs", PolicyDocument=policy(pods, pods | {"Effect": "Deny"}))
    assert "A Deny in the trust policy of theirs" in refusal("aws_autoscaler_iam", **options)


def test_a_role_that_stays_with_its_trust_is_named(sandbox):
    bare_kops(sandbox)
    grant(mode="irsa")
    read = policy({"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"})
    sandbox.aws("iam").put_role_policy(RoleName=ROLE, PolicyName="theirs", PolicyDocument=read)
    assert f"The role {ROLE} still trusts the pod" in " ".join(grant(state="absent")["warnings"])


def test_waits_for_iam_to_agree_with_itself(sandbox):
    bare_eks(sandbox)
    sandbox.fault("CreatePodIdentityAssociation", "InvalidParameterException")
    grant(mode="pod_identity")
    assert len(account_contents(sandbox)["associations"][0]) == 1


def test_refusals_come_before_any_write(sandbox):
    sandbox.create_group("nodes", size=1)
    create_role(sandbox, ROLE)
    for options, message in [
        ({"mode": "pod_identity"}, "exists only on EKS"),
        ({"mode": "irsa", "oidc_issuer": "https://kubernetes.default.svc"}, "serviceAccountIssuerDiscovery"),
        ({"mode": "irsa"}, "was not made for this cluster"),
        ({"mode": "irsa", "service_account": "*"}, "letters, digits and hyphens"),
        ({"mode": "node_role"}, "which has no IAM role"),
        ({"node_selector": {"disk": "gold"}}, "No node that the pod could run on"),
        ({"role_name": "typo"}, "The role typo does not exist"),
        ({"role_name": f"arn:aws:iam::{ACCOUNT}:role/x"}, "not its ARN"),
        ({"cluster_name": "pro*"}, "use up to 100 letters"),
    ]:
        assert message in refusal("aws_autoscaler_iam", **options)
    assert not sandbox.calls(product=True, write=True)
