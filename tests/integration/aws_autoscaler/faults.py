"""Faults to plant in a healthy set-up. Each function is named after the code that it must get.

It returns the words that the finding must hold. Its printed fix makes the set-up healthy for the next one.
"""

import base64
import json
from datetime import UTC, datetime, timedelta

from tests.integration.aws_autoscaler.clusters import (
    ACCOUNT,
    CONFIG_MAPS,
    DEPLOYMENT,
    TEMPLATE,
    foreign_autoscaler,
    policy,
    settle,
)

ROLE = "nodetide-autoscaler-prod-us-east-1"
POLICY = f"arn:aws:iam::{ACCOUNT}:policy/{ROLE}"
ENABLED, OURS = "k8s.io/cluster-autoscaler/enabled", "k8s.io/cluster-autoscaler/prod"
DISCOVERED = {ENABLED: "true", OURS: "owned"}
DISCOVERY = "--node-group-auto-discovery=asg:tag="
AWKWARD = """it's "a" $(group) {{ 1 }} *"""


def patch_container(sandbox, **fields):
    spec = {"containers": [{"name": "cluster-autoscaler", **fields}]}
    sandbox.kube.patch(DEPLOYMENT, {"spec": {"template": {"spec": spec}}}, "strategic-merge")
    settle(sandbox)


def change_flags(sandbox, *added, without="--none"):
    args = sandbox.kube.get(DEPLOYMENT)["spec"]["template"]["spec"]["containers"][0]["args"]
    patch_container(sandbox, args=[*(arg for arg in args if not arg.startswith(without)), *added])


def the_pod(sandbox):
    (pod,) = [
        pod
        for pod in sandbox.kube.items("/api/v1/namespaces/kube-system/pods")
        if "deletionTimestamp" not in pod["metadata"]
    ]
    return f"/api/v1/namespaces/kube-system/pods/{pod['metadata']['name']}"


def set_tags(sandbox, group, tags):
    resource = {"ResourceId": group, "ResourceType": "auto-scaling-group"}
    for key, value in tags.items():
        if value is None:
            sandbox.aws("autoscaling").delete_tags(Tags=[resource | {"Key": key}])
        else:
            tag = resource | {"Key": key, "Value": value, "PropagateAtLaunch": False}
            sandbox.aws("autoscaling").create_or_update_tags(Tags=[tag])


def pending_pod(sandbox, name, **spec):
    """By default it could run on a new node, as it only shuns the present ones."""
    hosts = [node["metadata"]["name"] for node in sandbox.nodes()]
    term = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": [host]} for host in hosts]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    sandbox.create_deployment(name, replicas=1, spec=spec or {"affinity": affinity}, wait=False)
    sandbox.wait_until(lambda: "Unschedulable" in str(sandbox.pods(name)))


def write_status(sandbox, body, age=0):
    written = datetime.now(UTC) - timedelta(seconds=age - 1)
    status = f"time: {written:%Y-%m-%d %H:%M:%S}.123456789 +0000 UTC\nautoscalerStatus: Running\n{body}"
    metadata = {"name": "cluster-autoscaler-status", "namespace": "kube-system"}
    sandbox.kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"status": status}})


def provider_arn(sandbox):
    return sandbox.aws("iam").list_open_id_connect_providers()["OpenIDConnectProviderList"][0]["Arn"]


# The Deployment


def autoscaler_scaled_to_zero(sandbox):
    sandbox.kube.patch(DEPLOYMENT, {"spec": {"replicas": 0}})
    return ["0 replicas"]


def autoscaler_rollout_stuck(sandbox):
    spec = {"containers": [{"name": "cluster-autoscaler", "image": "missing/cluster-autoscaler:v1.34.5"}]}
    sandbox.kube.patch(DEPLOYMENT, {"spec": {"template": {"spec": spec}}}, "strategic-merge")
    sandbox.wait_until(lambda: "ImagePullBackOff" in str(sandbox.pods()))
    return ["ImagePullBackOff"]


def autoscaler_out_of_memory(sandbox):
    pod = the_pod(sandbox)
    status = sandbox.kube.get(pod)["status"]
    killed = {"ready": False, "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}
    unready = {
        "containerStatuses": [status["containerStatuses"][0] | killed],
        "conditions": [{"type": "Ready", "status": "False"}],
    }
    sandbox.kube.patch(f"{pod}/status", {"status": unready})
    return ["1Gi", "memory=2048Mi"]


def autoscaler_stalled(sandbox):
    write_status(sandbox, "", age=1800)
    sandbox.kube.patch(f"{the_pod(sandbox)}/status", {"status": {"startTime": "2020-01-01T00:00:00Z"}})
    return ["30 minutes"]


def service_account_missing(sandbox):
    sandbox.kube.delete("/api/v1/namespaces/kube-system/serviceaccounts/cluster-autoscaler")
    return ["cluster-autoscaler"]


def version_skew(sandbox):
    patch_container(sandbox, image="mirror.example:5000/cluster-autoscaler:v1.31.0")
    return ["1.31", "mirror.example:5000/cluster-autoscaler:v1.34.5"]


def version_unknown(sandbox):
    patch_container(sandbox, image="mirror.example:5000/cluster-autoscaler@sha256:" + "0" * 64)
    return ["tells no version", "mirror.example:5000/cluster-autoscaler:v1.34.5"]


def rbac_missing(sandbox):
    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/cluster-autoscaler"
    rules = json.loads(json.dumps(sandbox.kube.get(path)["rules"]).replace(', "volumeattachments"', ""))
    sandbox.kube.patch(path, {"rules": rules})
    return ["list volumeattachments.storage.k8s.io"]


def priorities_missing(sandbox):
    sandbox.kube.delete(f"{CONFIG_MAPS}/cluster-autoscaler-priority-expander")
    return ["cluster-autoscaler-priority-expander"]


def wrong_provider(sandbox):
    change_flags(sandbox, without="--cloud-provider")
    return ["gce"]


def region_wrong(sandbox):
    patch_container(sandbox, env=[{"name": "AWS_REGION", "value": "eu-west-1"}])
    return ["eu-west-1", "us-east-1"]


def autoscaler_duplicated(sandbox):
    second = foreign_autoscaler("second", flags=[DISCOVERY + OURS], serviceAccountName="cluster-autoscaler")
    sandbox.kube.apply(second)
    settle(sandbox)
    return ["kube-system/second", "the Helm release ca"]


# Discovery


def discovery_flag_missing(sandbox):
    change_flags(sandbox, without=DISCOVERY)
    return ["--nodes"]


def discovery_flag_wrong(sandbox):
    change_flags(sandbox, f"{DISCOVERY}{ENABLED},k8s.io/cluster-autoscaler/<YOUR CLUSTER NAME>", without=DISCOVERY)
    return ["<YOUR CLUSTER NAME>", OURS]


def discovery_too_wide(sandbox):
    sandbox.create_group("staging-nodes", size=0, cluster="staging", tags={ENABLED: "true"})
    change_flags(sandbox, DISCOVERY + ENABLED, without=DISCOVERY)
    return ["staging-nodes"]


def discovery_tag_missing(sandbox):
    set_tags(sandbox, "nodes", {OURS: None})
    return ["Group nodes", OURS]


def discovery_tag_misspelled(sandbox):
    tags = {"k8s.io/cluster-autoscaler/Enabled": "true", OURS: "owned", f"{TEMPLATE}label/pool": "awkward"}
    sandbox.create_group(AWKWARD, kind="configuration", size=0, tags=tags)
    return [AWKWARD, "k8s.io/cluster-autoscaler/Enabled", ENABLED]


def listed_group_missing(sandbox):
    change_flags(sandbox, "--nodes", "1:5:deleted")
    return ["Group deleted"]


def listed_bounds_wrong(sandbox):
    change_flags(sandbox, "--nodes=1:50:nodes")
    return ["1 to 50", "outside 1 to"]


# Groups and pods


def process_suspended(sandbox):
    sandbox.aws("autoscaling").suspend_processes(
        AutoScalingGroupName="nodes", ScalingProcesses=["Launch", "AZRebalance"]
    )
    return ["Group nodes", "Launch"]


def control_plane_autoscaled(sandbox):
    set_tags(sandbox, "masters", DISCOVERED)
    sandbox.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName="masters", MaxSize=3)
    return ["Group masters"]


def node_template_missing(sandbox):
    flags = "--node-labels=pool=gpu --register-with-taints=gpu=yes:NoSchedule"
    user_data = base64.b64encode(f"TOKEN=hunter2 bootstrap.sh prod --kubelet-extra-args '{flags}'".encode()).decode()
    sandbox.create_group("gpu", size=0, tags=DISCOVERED, launch={"UserData": user_data})
    return ["Group gpu", f"{TEMPLATE}label/pool=gpu", f"{TEMPLATE}taint/gpu=yes:NoSchedule"]


def node_template_invalid(sandbox):
    set_tags(sandbox, "gpu", {f"{TEMPLATE}taint/dedicated": "NoExecute"})
    return ["Group gpu", ":NoExecute"]


def group_at_maximum(sandbox):
    sandbox.aws("autoscaling").update_auto_scaling_group(AutoScalingGroupName="nodes", MaxSize=1)
    pending_pod(sandbox, "shop")
    return ["Group nodes", "maximum of 1", "default/shop-"]


def node_limit_reached(sandbox):
    pending_pod(sandbox, "search")
    change_flags(sandbox, "--max-nodes-total=1")
    return ["allows 1", "default/search-"]


# Identity


def policy_on_wrong_role(sandbox):
    sandbox.aws("iam").detach_role_policy(RoleName="nodes.prod", PolicyArn=POLICY)
    sandbox.aws("iam").attach_role_policy(RoleName="masters.prod", PolicyArn=POLICY)
    return ["Role nodes.prod", "The policy is on masters.prod", "--role-name nodes.prod"]


def metadata_unreachable(sandbox):
    sandbox.kube.patch(DEPLOYMENT, {"spec": {"template": {"spec": {"hostNetwork": False}}}})
    settle(sandbox)
    return ["hop limit of 1"]


def permission_missing(sandbox):
    scoped = {"StringEquals": {"autoscaling:ResourceTag/kubernetes.io/cluster/prod": "shared"}}
    reads = {"Effect": "Allow", "Action": ["autoscaling:Describe*", "ec2:Describe*"], "Resource": "*"}
    writes = {"Effect": "Allow", "Action": "autoscaling:*", "Resource": "*", "Condition": scoped}
    sandbox.aws("iam").create_policy_version(PolicyArn=POLICY, PolicyDocument=policy(reads, writes), SetAsDefault=True)
    return ["may not autoscaling:SetDesiredCapacity", "groups: nodes"]


def trust_mismatch(sandbox):
    trust = json.dumps(sandbox.aws("iam").get_role(RoleName=ROLE)["Role"]["AssumeRolePolicyDocument"])
    sandbox.aws("iam").update_assume_role_policy(
        RoleName=ROLE, PolicyDocument=trust.replace(":kube-system:", ":scaling:")
    )
    return [f"system:serviceaccount:{namespace}:cluster-autoscaler" for namespace in ("scaling", "kube-system")]


def trust_missing(sandbox):
    for_ec2 = {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
    sandbox.aws("iam").update_assume_role_policy(RoleName=ROLE, PolicyDocument=policy(for_ec2))
    return [f"Role {ROLE}", "sts:AssumeRole"]


def oidc_provider_missing(sandbox):
    sandbox.aws("iam").delete_open_id_connect_provider(OpenIDConnectProviderArn=provider_arn(sandbox))
    return ["https://oidc.eks."]


def oidc_audience_missing(sandbox):
    arn = provider_arn(sandbox)
    sandbox.aws("iam").delete_open_id_connect_provider(OpenIDConnectProviderArn=arn)
    sandbox.aws("iam").create_open_id_connect_provider(Url=f"https://{arn.partition('/')[2]}", ClientIDList=["vault"])
    return ["vault", "sts.amazonaws.com"]


def role_missing(sandbox):
    patch_container(sandbox, env=[{"name": "AWS_ROLE_ARN", "value": f"arn:aws:iam::{ACCOUNT}:role/team/typo"}])
    return ["role/team/typo"]


def pod_identity_agent_missing(sandbox):
    sandbox.aws("eks").delete_addon(clusterName="prod", addonName="eks-pod-identity-agent")
    return ["eks-pod-identity-agent"]


def association_missing(sandbox):
    (association,) = sandbox.aws("eks").list_pod_identity_associations(clusterName="prod")["associations"]
    sandbox.aws("eks").delete_pod_identity_association(clusterName="prod", associationId=association["associationId"])
    return ["kube-system/cluster-autoscaler"]


def identity_not_injected(sandbox):
    """The pod is older than its association."""
    association_missing(sandbox)
    patch_container(sandbox, env=[{"name": "RESTARTED", "value": "yes"}])
    account = {"namespace": "kube-system", "serviceAccount": "cluster-autoscaler"}
    role = f"arn:aws:iam::{ACCOUNT}:role/{ROLE}"
    sandbox.aws("eks").create_pod_identity_association(clusterName="prod", roleArn=role, **account)
    return [role, "rollout restart"]
