import pytest
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.secrets import secrets_in
from ansible_collections.nodetide.autoscale.plugins.module_utils._magnum.labels import read_labels


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ({"a": True, " b ": 7, "c": "1.30"}, {"a": "true", "b": "7", "c": "1.30"}),
        ("\ufeff a = 1.30 ,\r\n b=,", {"a": "1.30", "b": ""}),
        ("list=A,B,url=http://x:1/?q", {"list": "A,B", "url": "http://x:1/?q"}),
        ("kubelet_options=--a=1,--b=2", {"kubelet_options": "--a=1,--b=2"}),
        ("a:b,c:d", {"a": "b", "c": "d"}),
        ("", {}),
    ],
)
def test_o7_labels_become_the_right_strings(given, labels):
    assert read_labels(given) == labels


@pytest.mark.parametrize("given", [{"a": 1.3}, {"a": None}, {"a": [1]}, "just words", ["a=b"], "a=1,a=2"])
def test_o7_ambiguous_labels_are_refused(given):
    with pytest.raises(InputError, match="label"):
        read_labels(given)


def test_only_secrets_are_masked():
    arguments = {
        "cloud": {"auth": {"password": 1234, "username": "admin"}, "identity_api_version": 3},
        "auth": {"application_credential_secret": "b", "token": "c", "auth_url": "https://keystone:5000/v3"},
        "labels": "kube_tag=v1,grafana_admin_passwd=d",
        "http_proxy": "http://me:e@proxy:3128",
        "image_pull_secrets": ["registry"],
    }
    assert secrets_in(arguments) == {"1234", "b", "c", "d", "e"}
