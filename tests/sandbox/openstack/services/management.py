"""The management cluster's API, and what installing Cluster API puts there: its kinds, and its rules for upgrades."""

import json
import time

import pykube

CORE, INFRASTRUCTURE = "cluster.x-k8s.io/v1beta1", "infrastructure.cluster.x-k8s.io/v1beta1"
KINDS = {
    CORE: ("Cluster", "ClusterClass", "MachineDeployment", "MachineSet", "Machine", "MachinePool"),
    INFRASTRUCTURE: ("OpenStackCluster", "OpenStackClusterTemplate", "OpenStackMachine", "OpenStackMachineTemplate"),
    "controlplane.cluster.x-k8s.io/v1beta1": ("KubeadmControlPlane", "KubeadmControlPlaneTemplate"),
    "bootstrap.cluster.x-k8s.io/v1beta1": ("KubeadmConfigTemplate",),
    "addons.cluster.x-k8s.io/v1beta1": ("ClusterResourceSet",),
}
API_VERSION = {kind: version for version, kinds in KINDS.items() for kind in kinds} | {
    "Secret": "v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "ValidatingAdmissionPolicy": "admissionregistration.k8s.io/v1",
    "ValidatingAdmissionPolicyBinding": "admissionregistration.k8s.io/v1",
}
IRREGULAR = {"ClusterClass": "clusterclasses", "ValidatingAdmissionPolicy": "validatingadmissionpolicies"}
client = pykube.HTTPClient(pykube.KubeConfig.from_env())


def plural(kind):
    return IRREGULAR.get(kind, f"{kind.lower()}s")


def url(kind, namespace=None, name=None):
    root = "api" if API_VERSION[kind] == "v1" else "apis"
    parts = (
        client.url.rstrip("/"),
        root,
        API_VERSION[kind],
        namespace and f"namespaces/{namespace}",
        plural(kind),
        name,
    )
    return "/".join(filter(None, parts))


def request(method, address, body=None):
    content = "application/merge-patch+json" if method == "PATCH" else "application/json"
    reply = client.session.request(method, address, data=body and json.dumps(body), headers={"Content-Type": content})
    client.raise_for_status(reply)
    return reply.json()


def create(kind, manifest):
    body = {"apiVersion": API_VERSION[kind], "kind": kind, **manifest}
    return request("POST", url(kind, manifest["metadata"].get("namespace")), body)


def install():
    for version, kinds in KINDS.items():
        for kind in kinds:
            define(kind, *version.split("/"))
    for kind in (kind for kinds in KINDS.values() for kind in kinds):
        while not client.session.get(url(kind)).ok:
            time.sleep(0.1)
    limit_upgrades("Cluster", "spec.?topology.?version", downgrades=False)
    limit_upgrades("KubeadmControlPlane", "spec.?version", downgrades=True)


def define(kind, group, version):
    """No package has Cluster API's schemas, so any field is taken."""
    subresources = {"status": {}}
    if kind in ("MachineDeployment", "MachineSet"):
        subresources["scale"] = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural(kind)},
        "versions": [
            {"name": version, "served": True, "storage": True, "schema": schema, "subresources": subresources}
        ],
    }
    create("CustomResourceDefinition", {"metadata": {"name": f"{plural(kind)}.{group}"}, "spec": spec})


def limit_upgrades(kind, field, downgrades):
    """As Cluster API's webhooks do. The one for a control plane lets a downgrade through."""
    rules = {
        "semver(variables.new, true).minor() <= semver(variables.old, true).minor() + 1": "increased",
        "!oldObject.metadata.?annotations[?'sandbox/refuse-upgrade'].hasValue()": "changed",
    }
    if not downgrades:
        rules["!semver(variables.new, true).isLessThan(semver(variables.old, true))"] = "decreased"
    group = API_VERSION[kind].split("/")[0]
    updates = {"apiGroups": [group], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [plural(kind)]}
    policy = {
        "matchConstraints": {"resourceRules": [updates]},
        "variables": [
            {"name": "old", "expression": f"string(oldObject.{field}.orValue(''))"},
            {"name": "new", "expression": f"string(object.{field}.orValue(''))"},
        ],
        "validations": [
            {
                "expression": f"variables.old == variables.new || {rule}",
                "messageExpression": f"'version cannot be {verb} from ' + variables.old + ' to ' + variables.new",
            }
            for rule, verb in rules.items()
        ],
    }
    metadata = {"name": f"upgrades-of-{plural(kind)}"}
    create("ValidatingAdmissionPolicy", {"metadata": metadata, "spec": policy})
    binding = {"policyName": metadata["name"], "validationActions": ["Deny"]}
    create("ValidatingAdmissionPolicyBinding", {"metadata": metadata, "spec": binding})
