"""From end to end: the pod's settings, a token from the real API server, the SDK, the provider and the trust."""

import pytest

from tests.integration.aws_autoscaler.clusters import bare_kops, succeed
from tests.support.running import run_module

INSTALLERS = {
    "autoscaler": ("cluster_autoscaler", {"provider": "aws", "wait": False}),
    "spot_switch": ("spot_cronjob", {"mode": "watch", "image": "example.invalid/nodetide", "suspend": True}),
}


@pytest.mark.parametrize(("purpose", "audience"), [("autoscaler", "amazonaws.com"), ("spot_switch", None)])
def test_the_pod_gets_its_role_and_no_other_pod_does(sandbox, monkeypatch, tmp_path, purpose, audience):
    bare_kops(sandbox)
    if audience:  # as kops registers it
        sandbox.aws("iam").create_open_id_connect_provider(Url="https://oidc.sandbox.example", ClientIDList=[audience])
    access = succeed("aws_autoscaler_iam", mode="irsa", purpose=purpose)
    module, options = INSTALLERS[purpose]
    installed = succeed(module, role_arn=access["role_arn"], token_audience=access["token_audience"], **options)
    pod = installed["manifests"][-1]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (volume,) = [volume for volume in pod["volumes"] if "projected" in volume]
    (mount,) = [mount["mountPath"] for mount in container["volumeMounts"] if mount["name"] == volume["name"]]
    projection = volume["projected"]["sources"][0]["serviceAccountToken"]
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for variable in container["env"]:
        if variable["name"].startswith("AWS_"):
            monkeypatch.setenv(variable["name"], variable["value"].replace(mount, str(tmp_path)))

    def call_aws_as(account, audience=projection["audience"]):
        path = f"/api/v1/namespaces/kube-system/serviceaccounts/{account}/token"
        token = sandbox.kube.post(path, {"spec": {"audiences": [audience]}})["status"]["token"]
        (tmp_path / projection["path"]).write_text(token)
        return run_module("asg_tags", cluster_name="prod", check_mode=True).get("msg", "")

    assert call_aws_as(pod["serviceAccountName"]) == ""
    (assumed,) = sandbox.calls(action="AssumeRoleWithWebIdentity")
    assert assumed["params"]["RoleArn"] == access["role_arn"]
    assert "Incorrect token audience" in call_aws_as(pod["serviceAccountName"], "vault")
    sandbox.kube.post("/api/v1/namespaces/kube-system/serviceaccounts", {"metadata": {"name": "other"}})
    assert "Check the role's ARN and its trust policy" in call_aws_as("other")
