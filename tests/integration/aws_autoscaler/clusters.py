"""Bare clusters as kops and EKS leave them, and ways to look at what is in the account and the cluster."""

import json

from tests.support.running import run_module

ACCOUNT = "123456789012"
DEPLOYMENTS = "/apis/apps/v1/namespaces/kube-system/deployments"
DEPLOYMENT = f"{DEPLOYMENTS}/cluster-autoscaler"
CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
TEMPLATE = "k8s.io/cluster-autoscaler/node-template/"
ON_CONTROL_PLANE = {"node_selector": {CONTROL_PLANE: ""}, "tolerations": [{"key": CONTROL_PLANE, "operator": "Exists"}]}
_LISTS = (
    "/api/v1/serviceaccounts",
    "/api/v1/configmaps",
    "/apis/apps/v1/deployments",
    "/apis/policy/v1/poddisruptionbudgets",
    *(f"/apis/rbac.authorization.k8s.io/v1/{scope}role{end}s" for scope in ("", "cluster") for end in ("", "binding")),
)


def policy(*statements):
    return json.dumps({"Version": "2012-10-17", "Statement": list(statements)})


def create_role(sandbox, name, service="ec2.amazonaws.com"):
    trust = policy({"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"})
    return sandbox.aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]["Arn"]


def instance_profile(sandbox, name):
    create_role(sandbox, name)
    sandbox.aws("iam").create_instance_profile(InstanceProfileName=name)
    sandbox.aws("iam").add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
    return {"IamInstanceProfile": {"Name": name}}


def bare_kops(sandbox, hop_limit=2):
    metadata = {"MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": hop_limit}}
    tags = {
        "k8s.io/role/control-plane": "1",
        f"{TEMPLATE}label/{CONTROL_PLANE}": "",
        f"{TEMPLATE}taint/{CONTROL_PLANE}": ":NoSchedule",
    }
    masters, nodes = (instance_profile(sandbox, f"{role}.prod") | metadata for role in ("masters", "nodes"))
    sandbox.create_group("masters", size=1, min_size=1, max_size=1, tags=tags, launch=masters, wait=False)
    sandbox.create_group("nodes", size=1, min_size=1, tags={"k8s.io/role/node": "1"}, launch=nodes)
    sandbox.wait_for_group("masters")


def bare_eks(sandbox):
    role = create_role(sandbox, "eks", "eks.amazonaws.com")
    sandbox.aws("eks").create_cluster(name="prod", roleArn=role, resourcesVpcConfig={})
    tags = {"kubernetes.io/cluster/prod": "owned"}
    sandbox.create_group(
        "nodes", size=1, min_size=1, cluster=None, tags=tags, launch=instance_profile(sandbox, "nodes")
    )


def succeed(module, **options):
    result = run_module(module, **{"cluster_name": "prod", **options})
    assert not result["failed"], result["msg"]
    return result


def refusal(module, **options):
    result = run_module(module, **{"cluster_name": "prod", **options})
    assert result["failed"], result
    return result["msg"]


def install(mode="auto", **options):
    """What the role does, without the cost of Ansible."""
    succeed("asg_tags")
    access = succeed("aws_autoscaler_iam", mode=mode)
    identity = {"iam_mode": access["mode"], "role_arn": access["role_arn"], "host_network": access["host_network"]}
    succeed("cluster_autoscaler", provider="aws", **identity | options)
    return access


def foreign_autoscaler(name="ca-aws-cluster-autoscaler", *, flags=(), metadata=None, replicas=1, **spec):
    """A Deployment shaped as the Helm chart and kops shape it."""
    container = {
        "name": "aws-cluster-autoscaler",
        "image": "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.1",
        "command": ["./cluster-autoscaler", "--cloud-provider=aws", *flags],
        "env": [{"name": "AWS_REGION", "value": "us-east-1"}],
    }
    helm = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": "ca"}}
    pod = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **spec}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "kube-system", **(helm if metadata is None else metadata)},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod},
    }


def settle(sandbox):
    """Waits until each Deployment of kube-system has only new pods, all ready."""

    def rolled_out(deployment):
        status = deployment.get("status", {})
        counts = {status.get(count, 0) for count in ("replicas", "updatedReplicas", "readyReplicas")}
        seen = status.get("observedGeneration") == deployment["metadata"]["generation"]
        return seen and counts == {deployment["spec"]["replicas"]}

    sandbox.wait_until(lambda: all(map(rolled_out, sandbox.kube.items(DEPLOYMENTS))), what="the rollouts")


def cluster_contents(sandbox):
    return {
        (path, item["metadata"].get("namespace"), item["metadata"]["name"]): item["metadata"].get("generation")
        or item["metadata"]["resourceVersion"]
        for path in _LISTS
        for item in sandbox.kube.items(path)
        if "aggregationRule" not in item  # a controller fills these in, in its own time
    }


def account_contents(sandbox):
    iam, eks = sandbox.aws("iam"), sandbox.aws("eks")
    groups = sandbox.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    clusters = eks.list_clusters()["clusters"]
    return {
        "roles": {
            role["RoleName"]: (
                role["AssumeRolePolicyDocument"],
                iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"],
            )
            for role in iam.list_roles()["Roles"]
        },
        "policies": [found["PolicyName"] for found in iam.list_policies(Scope="Local")["Policies"]],
        "providers": iam.list_open_id_connect_providers()["OpenIDConnectProviderList"],
        "associations": [eks.list_pod_identity_associations(clusterName=name)["associations"] for name in clusters],
        "addons": [eks.list_addons(clusterName=name)["addons"] for name in clusters],
        "tags": {group["AutoScalingGroupName"]: sorted(map(str, group["Tags"])) for group in groups},
    }
