"""What EKS does to its node groups by itself: drain a held instance, rebalance spot, upgrade, and delete."""

import contextlib

from tests.sandbox.aws import safety, scaling, templates
from tests.sandbox.kube.api import KubeError, path_of

DRAIN_SECONDS = 900
_CORDON = {
    "metadata": {"labels": {"node.kubernetes.io/exclude-from-external-load-balancers": "true"}},
    "spec": {"unschedulable": True},
}


def tick(cloud):
    with cloud.lock:
        for region in cloud.regions.values():
            for nodegroup in list(region.nodegroups.values()):
                _advance(cloud, nodegroup)


def _advance(cloud, nodegroup):
    group, fields = nodegroup.group, nodegroup.fields
    for instance in group.instances:
        if instance.held:
            _drain_held(cloud, instance)
        elif instance.retiring and instance.is_live and (instance.reclaim_at or _is_whole(cloud, group)):
            _retire(cloud, instance)
    if nodegroup.upgrade:
        _upgrade(cloud, nodegroup)
    elif fields["status"] == "CREATING":
        if cloud.now() >= fields["createdAt"] + cloud.settings.boot_seconds and _is_whole(cloud, group):
            fields["status"] = "ACTIVE"
    elif fields["status"] == "DELETING" and not group.instances:
        region = group.region
        region.groups.pop(group.name, None)
        if template := templates.find(region, nodegroup.template):
            del region.templates[template["LaunchTemplateId"]]
        del region.nodegroups[nodegroup.key]


def _is_whole(cloud, group):
    return sum(not instance.retiring for instance in safety.ready(cloud, group)) >= group.desired


def _retire(cloud, instance):
    cause = "an instance was taken out of service in response to an EC2 instance rebalance recommendation."
    scaling.terminate(cloud, instance, cause)


def _drain_held(cloud, instance):
    """The lifecycle hook's drain, which deletes pods whatever their budgets say."""
    pods, now = _cordon(cloud, instance), cloud.now()
    for pod in pods:
        with contextlib.suppress(KubeError):
            cloud.cluster.api.delete(path_of("pods", pod))
    if now >= instance.ended + (DRAIN_SECONDS if pods else cloud.settings.hook_seconds):
        instance.held, instance.ended = False, now


def _cordon(cloud, instance):
    """Returns the pods that a drain still has to move."""
    if not cloud.cluster:
        return []
    if not instance.cordoned_by_eks:
        instance.cordoned_by_eks = True
        with contextlib.suppress(KubeError):
            cloud.cluster.api.patch(f"/api/v1/nodes/{instance.host_name}", _CORDON)
    return cloud.cluster.pods_to_drain(instance)


def _upgrade(cloud, nodegroup):
    group, upgrade, now = nodegroup.group, nodegroup.upgrade, cloud.now()
    if now < upgrade.update["createdAt"] + cloud.settings.upgrade_seconds:
        return
    old = [instance for instance in group.live if nodegroup.is_outdated(instance)]
    if not old:
        _finish_upgrade(cloud, nodegroup)
    elif _is_whole(cloud, group):
        pods, *_ = [_cordon(cloud, instance) for instance in old]
        upgrade.draining_since = upgrade.draining_since or now
        overdue = now >= upgrade.draining_since + DRAIN_SECONDS
        if not pods or (overdue and upgrade.force):
            upgrade.draining_since = None
            if len(old) <= upgrade.extra:
                _give_back(nodegroup, 1)
            scaling.terminate(cloud, old[0], f"instance {old[0].id} was taken out of service in response to a request.")
        elif overdue:
            _finish_upgrade(cloud, nodegroup, "PodEvictionFailure")
        else:
            _evict(cloud, pods)


def _evict(cloud, pods):
    for pod in pods:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}}
        with contextlib.suppress(KubeError):
            cloud.cluster.api.post(f"{path_of('pods', pod)}/eviction", eviction)


def _give_back(nodegroup, count):
    group = nodegroup.group
    nodegroup.upgrade.extra -= count
    group.config["DesiredCapacity"] = max(group.config["MinSize"], group.desired - count)


def _finish_upgrade(cloud, nodegroup, error=None):
    group, upgrade = nodegroup.group, nodegroup.upgrade
    _give_back(nodegroup, upgrade.extra)
    group.config["MaxSize"] = max(group.config["MaxSize"] - upgrade.surge, group.desired)
    for instance in group.live[group.desired :]:
        scaling.terminate(cloud, instance, "an instance was taken out of service at the end of an update.")
    errors = [{"errorCode": error, "errorMessage": "Reached max retries while trying to evict pods."}] if error else []
    upgrade.update.update(status="Failed" if error else "Successful", errors=errors)
    nodegroup.upgrade, nodegroup.fields["status"] = None, "ACTIVE"
