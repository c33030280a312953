"""The API server's answers, as a status and a body: nodes, pods, eviction, budgets, one Lease and one ConfigMap."""

from datetime import UTC, datetime

from tests.chaos import books

NO_SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
_BUDGET = {
    "metadata": {"name": "strict"},
    "spec": {"selector": {"matchLabels": {"held": "budget"}}},
    "status": {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1},
}
_MISSING, _CONFLICT = (404, {"message": "not found"}), (409, {"message": "the object has been modified"})


def answer(world, method, path, body, query):
    world.require(method == "GET" or not world.clock.process.check_mode, f"rule 7: {method} {path} in check mode")
    nodes = {each.id: each for each in world.instances.values() if each.joined}
    match method, path.split("/")[1:]:
        case _, ["apis", "coordination.k8s.io", *_]:
            return _lease(world, method, body)
        case _, ["api", "v1", "namespaces", _, "configmaps", *_]:
            return _ledger(world, method, body)
        case "GET", [*_, "deployments"]:
            return _listed([])
        case "GET", [*_, "poddisruptionbudgets"]:
            return _listed([_BUDGET])
        case "GET", [*_, "nodes"]:
            name = query.get("fieldSelector", "").partition("=")[2]
            return _listed([_node(each) for each in nodes.values() if name in ("", each.id)])
        case "GET", [*_, "pods"]:
            node = nodes.get(query["fieldSelector"].partition("=")[2])
            return _listed([_pod(node, name) for name in node.pods] if node else [])
        case "PATCH", [*_, "nodes", name]:
            return _patch(world, nodes[name], body) if name in nodes else _MISSING
        case "POST", [*_, name, "eviction"]:
            return _evict(world, next((each for each in nodes.values() if name in each.pods), None), name)
    raise NotImplementedError(f"{method} {path}")


def _listed(items):
    return 200, {"metadata": {}, "items": items}


def _node(each):
    marks = {"annotations": dict(each.annotations), "labels": dict(each.labels)}
    return {
        "metadata": {"name": each.id, "resourceVersion": str(each.version), **marks},
        "spec": {"providerID": f"aws:///{each.zone}/{each.id}", "unschedulable": each.unschedulable},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }


def _pod(node, name):
    metadata = {"namespace": "shop", "name": name, "uid": name, "labels": {"held": node.held_by}}
    metadata["ownerReferences"] = [{"kind": "ReplicaSet", "uid": "shop"}]
    if node.pods[name]:
        metadata["deletionTimestamp"] = datetime.fromtimestamp(node.pods[name], UTC).isoformat()
    return {"metadata": metadata, "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def _patch(world, node, changes):
    if changes["metadata"].get("resourceVersion", str(node.version)) != str(node.version):
        return _CONFLICT
    for kind in ("annotations", "labels"):
        merged = getattr(node, kind) | changes["metadata"].get(kind, {})
        setattr(node, kind, {key: value for key, value in merged.items() if value is not None})
    node.unschedulable = bool(changes.get("spec", {}).get("unschedulable", node.unschedulable))
    node.version += 1
    kept = {"cordon": node.unschedulable, "annotation": NO_SCALE_DOWN in node.annotations}
    for mark in sorted(node.owners_marks & kept.keys()):
        world.require(kept[mark], f"rule 3: the owner's {mark} of {node.id} was lifted")
    return 200, _node(node)


def _evict(world, node, name):
    if node is None:
        return _MISSING
    if node.held_by:
        return 429, {"message": f"a {node.held_by} refuses the eviction"}
    node.pods[name] = node.pods[name] or world.now + world.dice.choice([1, 5, 20])
    return 201, {}


def _lease(world, method, body):
    status, reply = _stored(world, "lease", method, body)
    if body and status == 200:
        world.lease_holder = world.clock.process if body["spec"] else None
    return status, reply


def _ledger(world, method, body):
    status, reply = _stored(world, "ledger", method, body)
    if body and status == 200:
        world.faults["ledger entries"] += 1
        books.audit(world, reply)
    return status, reply


def _stored(world, name, method, body):
    held = world.objects.get(name)
    if method == "GET":
        return (200, held) if held else _MISSING
    if body["metadata"].get("resourceVersion") != (held and held["metadata"]["resourceVersion"]):
        return _CONFLICT
    world.objects[name] = body | {"metadata": body["metadata"] | {"resourceVersion": str(next(world.ids))}}
    return 200, world.objects[name]
