"""tests/installation runs these on the oldest and the newest ansible-core too, which mask in different ways."""

import contextlib
import importlib
import json
from unittest import mock

import pytest
from ansible.module_utils import basic
from ansible_collections.nodetide.autoscale.plugins.module_utils._core import runner
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import InputError

from tests.support.running import CHECKOUT, run_module

MODULES = sorted(path.stem for path in (CHECKOUT / "plugins/modules").glob("*.py"))
PROXY = "http://me:hunter2-proxy@proxy:3128"
KUBECONFIG = {"users": [{"name": "harmless", "user": {"token": "hunter2-token", "client-key-data": "hunter2-key"}}]}
SECRETS = {
    "aws_secret_key": "hunter2-aws\n",
    "session_token": "hunter2-'session\\",
    "aws_config": {"proxies": {"https": PROXY}},
    "endpoint_url": "http://me:hunter2-endpoint@127.0.0.1:1",
    "kubernetes": {
        "kubeconfig": KUBECONFIG,
        "api_key": "hunter2-api",
        "password": "hunter2-basic",
        "proxy": PROXY,
        "proxy_headers": {"proxy_basic_auth": "me:hunter2-header"},
    },
    "cloud": {"auth": {"username": "harmless", "password": "hunter2-cloud"}},
    "auth": {"application_credential_secret": "hunter2-credential"},
    "env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": "hunter2-env"}, {"name": "MODE", "value": "harmless"}],
    "labels": {"grafana_admin_passwd": "hunter2-label", "pool": "harmless"},
    "http_proxy": PROXY,
    "https_proxy": PROXY,
}


@pytest.fixture
def said(monkeypatch):
    """Runs a module with another action, and returns its result and its lines in the system log as one text."""

    def run(module, action, **options):
        def replaced(_, spec, **constraints):
            runner.run_module(action, {name: option | {"required": False} for name, option in spec.items()})

        monkeypatch.setattr(plugin(module), "run_module", replaced)
        with mock.patch.object(basic.AnsibleModule, "log") as log:
            result = run_module(module, diff=True, **options)
        return json.dumps(result) + str(log.call_args_list)

    return run


def plugin(module):
    return importlib.import_module(f"ansible_collections.nodetide.autoscale.plugins.modules.{module}")


def spec_of(module):
    with mock.patch.object(plugin(module), "run_module") as called:
        plugin(module).main()
    return called.call_args.args[1]


def secrets_for(module):
    known = {spelling for name, option in spec_of(module).items() for spelling in (name, *option.get("aliases", ()))}
    return {name: value for name, value in SECRETS.items() if name in known}


def tells_all(request):
    told = f"prod {dict(request.params)}"
    request.warn(told)
    return runner.Outcome({"echo": [dict(request.params)]}, True, {"old": told}, {"new": told})


def refuses(request):
    raise InputError(f"prod {dict(request.params)}")


def crashes(request):
    raise KeyError(f"prod {dict(request.params) | {'session_token': None}}")


@pytest.mark.parametrize("action", [tells_all, refuses, crashes])
@pytest.mark.parametrize("module", [module for module in MODULES if secrets_for(module)])
def test_no_secret_reaches_a_result_a_diff_a_warning_or_the_log(said, module, action):
    text = said(module, action, **secrets_for(module))
    assert "prod {" in text
    assert "hunter2" not in text


@pytest.mark.parametrize("module", MODULES)
def test_nor_does_one_that_ansible_refuses_or_that_is_in_the_wrong_place(said, module):
    text = said(module, tells_all, **SECRETS, kubeconfig=KUBECONFIG, secretkey="hunter2")
    assert "Unsupported parameters" in text
    assert "hunter2" not in text


def test_nor_does_a_files_text_in_place_of_a_dict(said):
    assert "hunter2" not in said("aws_doctor_info", tells_all, kubernetes="users:\n- user:\n    token: hunter2\n")


def test_nor_does_the_old_value_of_a_variable(said):
    old = {"env": [{"name": "API_TOKEN", "value": "hunter2"}, {"name": "HTTPS_PROXY", "value": PROXY}]}
    text = said("spot_cronjob", lambda request: runner.Outcome(before=old))
    assert "http://me:********@proxy:3128" in text
    assert "hunter2" not in text


def test_a_harmless_value_beside_a_secret_stays_here_and_for_the_rest_of_the_play(said):
    options = secrets_for("cluster_autoscaler") | {"machine_deployments": [{"name": "a", "max_size": 1, "labels": {}}]}
    assert '"msg": "harmless"' in said("cluster_autoscaler", lambda _: runner.Outcome(failure="harmless"), **options)
    with contextlib.suppress(ImportError):  # the registry of ansible-core 2.22, which goes on to the controller
        assert importlib.import_module("ansible.module_utils.secrets").mask_secrets("harmless") == "harmless"
