import base64
import json

import pytest
import yaml
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError, ServiceError
from ansible_collections.nodetide.autoscale.plugins.module_utils._kube.client import Kube
from ansible_collections.nodetide.autoscale.plugins.module_utils._kube.connection import configure

from tests.support.running import run_module

EMPTY = (200, '{"items": [], "metadata": {}}')
TOKEN = "hunter2"


def kubeconfig(server="https://127.0.0.1:1", name="prod", user=None):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": user or {"token": TOKEN}}],
    }


def plugin(command, *arguments):
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": command, "args": list(arguments)}}


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else yaml.safe_dump(content).encode())
    return str(path)


def test_s18_another_servers_certificate_names_ndots(serve, certificate):
    kube = Kube({"host": serve(certificate=certificate).url, "api_key": TOKEN, "ca_cert": certificate})
    with pytest.raises(ServiceError, match="ndots:1"):
        kube.get("/version")


def test_of_several_files_the_first_chooses_the_cluster(tmp_path, monkeypatch):
    files = [saved(tmp_path / name, kubeconfig(f"https://{name}.example", name)) for name in ("staging", "prod")]
    monkeypatch.setenv("KUBECONFIG", ":".join([str(tmp_path / "absent"), *files]))
    assert configure({}).host == "https://staging.example"
    assert configure({"context": " prod "}).host == "https://prod.example"


def test_a_given_host_beats_the_kubeconfigs_on_every_request(serve):
    tunnel, server = serve(EMPTY), serve(EMPTY)
    kube = Kube({"kubeconfig": kubeconfig(server.url), "host": tunnel.url})
    kube.get("/version")
    kube.get("/version")
    assert (len(tunnel.heard), len(server.heard)) == (2, 0)


def test_a_host_with_no_scheme_gets_tls():
    assert configure({"host": "api.example:6443", "api_key": TOKEN}).host == "https://api.example:6443"


def test_a_tokens_file_may_end_in_a_newline(serve, tmp_path):
    server = serve(EMPTY)
    Kube({"kubeconfig": kubeconfig(server.url, user={"tokenFile": saved(tmp_path / "token", b"abc\n")})}).get(
        "/version"
    )
    assert server.heard[0]["Authorization"] == "Bearer abc"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_kubeconfig_from_windows(tmp_path, encoding):
    content = yaml.safe_dump(kubeconfig()).replace("\n", "\r\n").encode(encoding)
    assert configure({"kubeconfig": saved(tmp_path / "config", content)}).host == "https://127.0.0.1:1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (yaml.safe_dump(kubeconfig()).replace("    token", "\ttoken").encode(), "line 14 is not valid YAML"),
        (yaml.safe_dump(kubeconfig()).replace("    token", "  token").encode(), "Expected key user"),
        (yaml.safe_dump(kubeconfig()).encode("utf-16"), "Save it as UTF-8"),
        (b"", "is empty"),
        (b"#" * 5_000_001, "larger than 5000000 bytes"),
        (kubeconfig("api.example:6443"), "Start it with https://"),
        (kubeconfig(user=plugin("/no/such/aws")), "credential plugin failed.*/no/such/aws"),
        (kubeconfig(user=plugin("sh", "-c", "echo SSO has expired >&2; exit 1")), "plugin failed.*SSO has expired"),
    ],
    ids=["tab", "indent", "utf-16", "empty", "huge", "no scheme", "no plugin", "plugin fails"],
)
def test_a_bad_kubeconfig_is_explained_and_not_quoted(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        Kube({"kubeconfig": saved(tmp_path / "config", content)})
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kubeconfig": "/no/such/file"}, "there is no file /no/such/file"),
        ({"kubeconfig": "no-such-file"}, "there is no file no-such-file in /"),
        ({"kubeconfig": yaml.safe_dump(kubeconfig())}, "from_yaml"),
        ({"kubeconfig": json.dumps(kubeconfig())}, "from_yaml"),
        ({"kubeconfig": base64.b64encode(json.dumps(kubeconfig()).encode()).decode()}, "from_yaml"),
        ({"kubeconfig": kubeconfig(), "ca_cert": "/no/such/file"}, "ca_cert names no file"),
        ({"kubeconfig": kubeconfig("https://api.example"), "proxy": "proxy:3128", "no_proxy": "x"}, "http://proxy"),
    ],
    ids=["path", "relative", "yaml", "json", "base64", "ca_cert", "proxy"],
)
def test_a_bad_option_is_explained(options, cause):
    with pytest.raises(InputError, match=cause):
        Kube(options)


@pytest.mark.parametrize("body", ["<html>", "[]", '"ok"', "{}"])
def test_another_servers_answer_is_no_empty_list(serve, body):
    with pytest.raises(ServiceError, match="API server"):
        list(Kube({"host": serve((200, body)).url, "api_key": TOKEN}).items("/api/v1/pods"))


def test_an_inline_kubeconfig_hides_its_secrets_and_garbles_nothing(serve):
    server = serve((401, json.dumps({"message": f"The cluster prod does not know {TOKEN}"})))
    content = kubeconfig(server.url) | {"users": [*kubeconfig()["users"], {"name": "b", "user": plugin("x", "s3cret")}]}
    result = run_module("cluster_autoscaler", provider="aws", cluster_name="prod", kubernetes={"kubeconfig": content})
    assert "The cluster prod does not know ********" in result["msg"]
    assert TOKEN not in json.dumps(result)
    assert "s3cret" not in json.dumps(result)
