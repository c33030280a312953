import json

from tests.integration.spot.helpers import AUTO, only_group, switch, writes


def test_we_do_not_act_while_it_runs(sandbox):
    sandbox.create_group("web", size=0, tags=AUTO)
    container = {"name": "main", "image": "argoproj/minion-manager:v1", "args": ["--cluster-name", "prod"]}
    sandbox.create_deployment("mm", replicas=1, spec={"containers": [container]}, wait=False)

    group = only_group(switch())

    assert (group["status"], group["reason"], writes(sandbox)) == ("blocked", "minion_manager_running", [])
    assert "kubectl --namespace default scale deployment mm --replicas=0" in group["message"]
    path = "/apis/apps/v1/namespaces/default/deployments/mm"
    sandbox.kube.patch(path, {"spec": {"replicas": 0}})
    sandbox.wait_until(lambda: not sandbox.kube.get(path)["status"].get("replicas"))
    assert only_group(switch())["market"] == "spot"


def test_recommendations_can_be_written_as_its_events(sandbox, monkeypatch):
    sandbox.create_group("advised", size=0, tags={"k8s-minion-manager": "use-spot"})
    sandbox.create_group("untagged", size=0)
    monkeypatch.setenv("EVENT_NAMESPACE", "kube-public")
    switch(recommend_only=True, write_events=True, check_mode=True)

    assert not switch(recommend_only=True, write_events=True)["changed"]

    path = "/api/v1/namespaces/kube-public/events"
    (event,) = sandbox.kube.items(path, fieldSelector="reason=SpotRecommendationGiven")
    assert event["involvedObject"] == {"kind": "SpotPriceInfo", "name": "advised", "namespace": "kube-public"}
    assert json.loads(event["message"]) == {
        "apiVersion": "v1alpha1",
        "spotPrice": "0.0288",
        "useSpot": True,
        "group": "advised",
        "region": "us-east-1",
    }
    assert writes(sandbox) == []
