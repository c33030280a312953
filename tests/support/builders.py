"""Makes groups and workloads in the sandbox, through the public APIs. These are methods of `Sandbox`."""

import re

from tests.sandbox.kube.api import GROUP_LABEL, group_label

IMAGE = "ami-0123456789abcdef0"
_CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
_AUTOSCALER = "k8s.io/cluster-autoscaler/"


def create_group(
    sandbox,
    name,
    *,
    kind="template",
    size=2,
    min_size=0,
    max_size=None,
    instance_type="m5.large",
    zones="ab",
    region=None,
    cluster="prod",
    tags=None,
    autoscaled=False,
    labels=None,
    taints=None,
    distribution=None,
    overrides=None,
    launch=None,
    wait=True,
    **request,
):
    """Returns the group as AWS describes it. Its template or launch configuration has the group's name.

    kind          "template", "mixed" or "configuration"; `distribution` or `overrides` implies "mixed"
    max_size      size + 3 unless given
    zones         letters, or a list of whole names
    cluster       the KubernetesCluster tag; None for no such tag
    autoscaled    adds the autoscaler's discovery tags, and the template's tag for the label `sandbox/group`
    labels        its nodes' labels, as node-template tags
    taints        its nodes' taints, as node-template tags, such as {"gpu": "yes:NoSchedule"}
    distribution  the policy's InstancesDistribution
    overrides     a list of types, {type: weight}, or a list as AWS takes it
    launch        more LaunchTemplateData or launch configuration fields, such as {"SpotPrice": "0.05"}
    request       more CreateAutoScalingGroup fields
    """
    autoscaling = sandbox.aws("autoscaling", region)
    data = {"ImageId": IMAGE, "InstanceType": instance_type, **(launch or {})}
    if kind == "configuration":
        autoscaling.create_launch_configuration(LaunchConfigurationName=name, **data)
        request["LaunchConfigurationName"] = name
    else:
        template = {"LaunchTemplateName": re.sub(r"[^\w()./-]", "-", name, flags=re.ASCII).ljust(3, "_")}  # EC2's rule
        sandbox.aws("ec2", region).create_launch_template(**template, LaunchTemplateData=data)
        template["Version"] = "$Latest"
        if kind == "mixed" or distribution or overrides:
            request["MixedInstancesPolicy"] = {
                "LaunchTemplate": {
                    "LaunchTemplateSpecification": template,
                    "Overrides": _overrides(overrides or [instance_type]),
                },
                "InstancesDistribution": distribution or {},
            }
        else:
            request["LaunchTemplate"] = template
    if "VPCZoneIdentifier" not in request:
        request["AvailabilityZones"] = [autoscaling.meta.region_name + z if len(z) == 1 else z for z in zones]
    all_tags = ({"KubernetesCluster": cluster} if cluster else {}) | (tags or {})
    if autoscaled:
        all_tags |= {f"{_AUTOSCALER}enabled": "true", f"{_AUTOSCALER}{cluster}": "owned"}
        labels = {GROUP_LABEL: group_label(name)} | (labels or {})
    for part, given in (("label", labels), ("taint", taints)):
        all_tags |= {f"{_AUTOSCALER}node-template/{part}/{key}": value for key, value in (given or {}).items()}
    autoscaling.create_auto_scaling_group(
        AutoScalingGroupName=name,
        MinSize=min_size,
        MaxSize=size + 3 if max_size is None else max_size,
        DesiredCapacity=size,
        Tags=[{"Key": key, "Value": value, "PropagateAtLaunch": True} for key, value in all_tags.items()],
        **request,
    )
    return sandbox.wait_for_group(name, region) if wait else sandbox.group(name, region)


def _overrides(given):
    if isinstance(given, dict):
        return [{"InstanceType": name, "WeightedCapacity": str(weight)} for name, weight in given.items()]
    return [{"InstanceType": entry} if isinstance(entry, str) else entry for entry in given]


def create_deployment(
    sandbox,
    name,
    *,
    group=None,
    replicas=2,
    requests=None,
    budget=None,
    namespace="default",
    annotations=None,
    spec=None,
    volume_zones=None,
    wait=True,
):
    """Its pods have the label app=`name`, and spread over the group's nodes.

    requests     of each pod, such as {"cpu": "1500m"}; an m5.large has 1930m for pods
    budget       a PodDisruptionBudget of the same name, such as {"minAvailable": 1} or {"maxUnavailable": 0}
    annotations  the pods'
    spec         more fields of the pods' spec
    volume_zones a zone for each replica: it makes a StatefulSet instead, whose pods each have a volume there
    """
    kube, metadata = sandbox.kube, {"name": name, "namespace": namespace}
    selector = {"matchLabels": {"app": name}}
    # Kubernetes wants a limit on an extended resource, such as a GPU.
    resources = (
        {"requests": requests, "limits": {key: n for key, n in requests.items() if "/" in key}} if requests else {}
    )
    spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
    pod = {
        "metadata": {"labels": {"app": name}, "annotations": annotations or {}},
        "spec": {
            "containers": [{"name": "main", "image": "example.invalid/app:1", "resources": resources}],
            "nodeSelector": {GROUP_LABEL: group_label(group)} if group else {},
            "topologySpreadConstraints": [spread | {"labelSelector": selector}],
            **(spec or {}),
        },
    }
    if namespace != "default":
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    deployment = {"replicas": replicas, "selector": selector, "template": pod}
    if volume_zones:
        for ordinal, zone in enumerate(volume_zones):
            create_volume(sandbox, f"data-{name}-{ordinal}", zone, namespace)
        replicas = len(volume_zones)
        deployment |= {"replicas": replicas, "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": _CLAIM}]}
    paths = {
        "readyReplicas": f"/apis/apps/v1/namespaces/{namespace}/{'statefulsets' if volume_zones else 'deployments'}"
    }
    kube.post(paths["readyReplicas"], {"metadata": metadata, "spec": deployment})
    if budget:
        paths["currentHealthy"] = f"/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets"
        kube.post(paths["currentHealthy"], {"metadata": metadata, "spec": {"selector": selector, **budget}})
    if wait:
        sandbox.wait_until(
            lambda: all(kube.get(f"{path}/{name}")["status"].get(key, 0) == replicas for key, path in paths.items()),
            what=f"the pods of {name}",
        )


def scale_deployment(sandbox, name, replicas, namespace="default"):
    sandbox.kube.patch(f"/apis/apps/v1/namespaces/{namespace}/deployments/{name}", {"spec": {"replicas": replicas}})


def create_volume(sandbox, claim, zone, namespace="default"):
    """A claim that is bound to an EBS volume in that zone. The sandbox has no provisioner and no binder."""
    name, claims = f"{namespace}-{claim}", f"/api/v1/namespaces/{namespace}/persistentvolumeclaims"
    metadata = {"name": claim, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    made = sandbox.kube.post(claims, {"metadata": metadata, "spec": _CLAIM | {"volumeName": name}})
    in_zone = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}
    volume = {
        "accessModes": _CLAIM["accessModes"],
        "capacity": _CLAIM["resources"]["requests"],
        "claimRef": {key: made["metadata"][key] for key in ("namespace", "name", "uid")},
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": f"vol-{name}"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [in_zone]}]}},
    }
    sandbox.kube.post("/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": volume})
    for path in (f"{claims}/{claim}", f"/api/v1/persistentvolumes/{name}"):
        sandbox.kube.patch(f"{path}/status", {"status": {"phase": "Bound"}})
