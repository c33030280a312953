import pytest
import yaml
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import ServiceError
from ansible_collections.nodetide.autoscale.plugins.module_utils._kube import apply

from tests.integration.aws_autoscaler.clusters import (
    ACCOUNT,
    CONFIG_MAPS,
    DEPLOYMENT,
    cluster_contents,
    foreign_autoscaler,
    refusal,
    succeed,
)
from tests.support.running import run_module

ROLE = f"arn:aws:iam::{ACCOUNT}:role/autoscaler"
PRIORITIES = f"{CONFIG_MAPS}/cluster-autoscaler-priority-expander"


def deploy(**options):
    return succeed("cluster_autoscaler", **{"provider": "aws", **options})


def refuse(**options):
    return refusal("cluster_autoscaler", **{"provider": "aws", **options})


def pod_spec(sandbox):
    return sandbox.kube.get(DEPLOYMENT)["spec"]["template"]["spec"]


@pytest.fixture
def cluster(sandbox):
    sandbox.create_group("nodes", size=1)
    return sandbox


def test_life_cycle(cluster):
    bare = cluster_contents(cluster)
    planned = deploy(check_mode=True, diff=True)
    assert planned["changed"]
    assert cluster_contents(cluster) == bare
    assert [manifest["kind"] for manifest in planned["manifests"]] == [
        *("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
        *("ConfigMap", "PodDisruptionBudget", "Deployment"),
    ]

    first = deploy()
    assert (first["manifests"], first["changes"]) == (planned["manifests"], planned["changes"])
    assert first["image"].endswith("/cluster-autoscaler:v1.34.5")
    assert cluster.kube.get(DEPLOYMENT)["status"]["availableReplicas"] == 1
    assert {"name": "AWS_REGION", "value": "us-east-1"} in pod_spec(cluster)["containers"][0]["env"]
    assert not deploy()["changed"]

    tuned = deploy(extra_args={"expander": "random"}, diff=True)
    assert tuned["changes"] == [
        "apply Role kube-system/cluster-autoscaler",
        "apply Deployment kube-system/cluster-autoscaler",
        "delete ConfigMap kube-system/cluster-autoscaler-priority-expander",
    ]
    assert "--expander=random" in str(tuned["diff"]["after"])

    cluster.kube.post(CONFIG_MAPS, {"metadata": {"name": "cluster-autoscaler-status"}})
    assert deploy(state="absent", check_mode=True)["changed"]
    assert deploy(state="absent")["changed"]
    assert cluster_contents(cluster) == bare
    assert not deploy(state="absent")["changed"]


def test_options_reach_a_pod_that_passes_the_restricted_standard(cluster):
    strict = {"name": "scaling", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    cluster.kube.post("/api/v1/namespaces", {"metadata": strict})
    options = {
        "namespace": "scaling",
        "image": "mirror.example:5000/cluster-autoscaler",
        "image_pull_secrets": ["mirror"],
        "role_arn": ROLE,
        "http_proxy": "http://proxy.example:3128",
        "no_proxy": ["internal.example"],
        "node_selector": {"kubernetes.io/os": "linux"},
        "resources": {"requests": {"cpu": 0.5}},
        "priorities": {"50": [r".*-spot-\d+: '{{ x }}'"], "10": ".*"},
        "extra_args": {
            "--balancing-ignore-label": ['a "b" *', "{{ 1 + 1 }} $(HOME)"],
            "v": None,
            "scale-up-from-zero": False,
        },
    }
    deploy(**options)
    (pod,) = cluster.kube.items("/api/v1/namespaces/scaling/pods")
    (container,) = pod["spec"]["containers"]
    env = {variable["name"]: variable["value"] for variable in container["env"]}
    assert container["image"] == "mirror.example:5000/cluster-autoscaler:v1.34.5"
    assert container["args"][-3:] == [
        '--balancing-ignore-label=a "b" *',
        "--balancing-ignore-label={{ 1 + 1 }} $$(HOME)",
        "--scale-up-from-zero=false",
    ]
    assert (env["AWS_ROLE_ARN"], env["HTTPS_PROXY"]) == (ROLE, "http://proxy.example:3128")
    assert {"169.254.169.254", "$(KUBERNETES_SERVICE_HOST)", "internal.example"} <= set(env["NO_PROXY"].split(","))
    assert pod["spec"]["imagePullSecrets"] == [{"name": "mirror"}]
    assert pod["spec"]["dnsConfig"]["options"] == [{"name": "ndots", "value": "1"}]
    priorities = cluster.kube.get(PRIORITIES.replace("kube-system", "scaling"))["data"]["priorities"]
    assert yaml.safe_load(priorities) == {50: [r".*-spot-\d+: '{{ x }}'"], 10: [".*"]}
    assert not deploy(**options)["changed"]
    assert not deploy(state="absent")["changed"], "the cluster-wide objects belong to the one in the other namespace"


# What the program's listers, the scheduler's plugins and its writes call, by the release that first does.
INFORMERS = {
    30: "nodes pods namespaces services replicationcontrollers persistentvolumes persistentvolumeclaims "
    "daemonsets.apps replicasets.apps statefulsets.apps jobs.batch poddisruptionbudgets.policy "
    "storageclasses.storage.k8s.io csinodes.storage.k8s.io csidrivers.storage.k8s.io "
    "csistoragecapacities.storage.k8s.io",
    32: "volumeattachments.storage.k8s.io",
    35: "deviceclasses.resource.k8s.io resourceclaims.resource.k8s.io resourceslices.resource.k8s.io",
}
ANYWHERE = ["get nodes", "update nodes", "get pods", "create pods/eviction", "create events", "patch events"]
AT_HOME = [
    "create leases.coordination.k8s.io",
    *(f"{verb} leases.coordination.k8s.io cluster-autoscaler" for verb in ("get", "update")),
    *(f"{verb} configmaps" for verb in ("create", "list", "watch")),
    *(f"{verb} configmaps cluster-autoscaler-status" for verb in ("get", "update", "delete")),
]
NEVER = ["get secrets", "delete nodes", "delete pods", "create pods", "update configmaps coredns", "patch jobs.batch"]


def may(sandbox, right, namespace=""):
    verb, what, *name = right.split()
    resource, _, group = what.partition(".")
    resource, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
    attributes |= {"name": "".join(name), "namespace": namespace}
    spec = {"user": "system:serviceaccount:kube-system:cluster-autoscaler", "resourceAttributes": attributes}
    return sandbox.kube.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})["status"]["allowed"]


def test_access_reviews_confirm_the_rights_of_each_release(cluster):
    for minor in range(30, 37):
        result = deploy(image=f"mirror.example/cluster-autoscaler:v1.{minor}.0", wait=False)
        assert bool(result["warnings"]) == (minor != 34)
        expected = dict.fromkeys(ANYWHERE, True) | {
            f"{verb} {resource}": minor >= since
            for since, resources in INFORMERS.items()
            for resource in resources.split()
            for verb in ("list", "watch")
        }
        cluster.wait_until(lambda expected=expected: {right: may(cluster, right) for right in expected} == expected)
    cluster.wait_until(lambda: all(may(cluster, right, "kube-system") for right in AT_HOME))
    assert not [right for right in AT_HOME if may(cluster, right, "default")]
    assert not [right for right in NEVER if may(cluster, right, "kube-system")]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"image": "mirror.example/missing/cluster-autoscaler"}, "is in ImagePullBackOff"),
        ({"node_selector": {"disk": "gold"}}, "cannot be scheduled: 0/1 nodes are available"),
        ({"priority_class": "unheard-of"}, "no PriorityClass with name unheard-of"),
    ],
)
def test_says_why_the_pod_does_not_run(cluster, options, reason):
    cluster.wait_until(lambda: reason in refuse(timeout=0, **options))


def test_never_touches_what_others_own(cluster):
    cluster.kube.apply(foreign_autoscaler())
    cluster.kube.apply(foreign_autoscaler("cluster-autoscaler", replicas=0))
    before = cluster_contents(cluster)
    assert "already installed as Deployment kube-system/ca-aws-cluster-autoscaler, by the Helm release ca" in refuse()
    assert not deploy(state="absent")["changed"]
    assert cluster_contents(cluster) == before

    cluster.kube.apply(foreign_autoscaler(replicas=0))
    before = cluster_contents(cluster)
    assert "Deployment kube-system/cluster-autoscaler exists and belongs to the Helm release ca" in refuse()
    assert cluster_contents(cluster) == before


def test_keeps_the_owners_priorities_and_notices_the_wrong_context(cluster):
    theirs = {"metadata": {"name": "cluster-autoscaler-priority-expander"}, "data": {"priorities": "1: [x]"}}
    cluster.kube.post(CONFIG_MAPS, theirs)
    deploy(wait=False)
    assert "belongs to someone else" in refuse(priorities={1: "y"})
    assert "scales the cluster 'prod', not 'staging'" in refuse(cluster_name="staging", state="absent")
    deploy(state="absent")
    assert cluster.kube.get(PRIORITIES)["data"] == theirs["data"]


def test_check_mode_needs_no_right_to_write(cluster):
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader"}}
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    binding = {"roleRef": {"kind": "ClusterRole", "name": "reader"}, "subjects": [{"kind": "User", "name": "reader"}]}
    cluster.kube.apply(rbac | {"kind": "ClusterRole", "rules": rules})
    cluster.kube.apply(rbac | {"kind": "ClusterRoleBinding", **binding})
    deploy(role_arn=ROLE)
    as_reader = {"check_mode": True, "kubernetes": {"impersonate_user": "reader"}, "role_arn": ROLE}
    assert not deploy(**as_reader)["changed"]
    assert deploy(**as_reader, replicas=2)["changes"] == ["apply Deployment kube-system/cluster-autoscaler"]


def test_bad_input_is_refused_before_any_write(cluster):
    bare = cluster_contents(cluster)
    for options, message in [
        ({"cluster_name": "prod,other"}, "use up to 100 letters"),
        ({"namespace": "../secrets"}, "letters, digits and hyphens"),
        ({"namespace": "nowhere"}, 'namespaces "nowhere" not found'),
        ({"extra_args": {"cloud-provider": "gce"}}, "Use the option provider"),
        ({"extra_args": ["scan-interval=5s"]}, "which is no flag"),
        ({"extra_args": {"v=4 --x": 1}}, "the name of one flag"),
        ({"priorities": {"high": [".*"]}}, "whole number"),
        ({"priorities": {1: ["*spot*"]}}, "regular expression"),
        ({"node_selector": {"version": 1.30}}, "Put it in quotes"),
        ({"tolerations": [{"kee": "x"}]}, "kee"),
        ({"resources": {"requests": {"cpu": "lots"}}}, "quantities must match"),
        ({"iam_mode": "irsa"}, "Give an ARN"),
        ({"image": "a b"}, "Use an image"),
        ({"http_proxy": "http://me:hunter2@proxy"}, "holds a password"),
    ]:
        said = refuse(**options)
        assert message in said
        assert "hunter2" not in said
    assert cluster_contents(cluster) == bare


@pytest.mark.parametrize(
    ("module", "options"), [("cluster_autoscaler", {"provider": "aws"}), ("spot_cronjob", {"image": "nodetide"})]
)
def test_a_failure_part_way_tells_what_was_written_and_no_more(sandbox, monkeypatch, module, options):
    write = apply.write

    def only_accounts(kube, change):
        if not change.subject.startswith("ServiceAccount"):
            raise ServiceError("The API server went away.")
        write(kube, change)

    monkeypatch.setattr(apply, "write", only_accounts)
    result = run_module(module, cluster_name="prod", region="us-east-1", name="ours", **options)
    assert (result["failed"], result["changed"]) == (True, True)
    assert result["changes"] == ["apply ServiceAccount kube-system/ours"]
