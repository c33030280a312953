"""Each way of docs/installation.md. Fixtures install before `sandbox` confines Python processes to loopback."""

import pytest

from tests.installation.environments import INSTALLED, PINNED, Environment, succeed
from tests.support.running import CHECKOUT

PROD = {"cluster_name": "prod", "region": "us-east-1"}


def by_tarball(environment, request):
    by_galaxy(environment, request.getfixturevalue("tarball"))


def by_galaxy_from_git(environment, request):
    by_galaxy(environment, f"git+{request.getfixturevalue('clone').as_uri()}")


def by_galaxy(environment, source):
    environment.install(*PINNED, "ansible-core")
    succeed(environment.run("ansible-galaxy", "collection", "install", source))
    collection = environment.folder / "ansible/collections" / INSTALLED
    environment.install(*PINNED, "--requirements", collection / "meta/ee-requirements.txt")


def by_wheel(environment, request):
    environment.install(*PINNED, f"{request.getfixturevalue('wheel')}[aws]")
    assert "openstacksdk" not in environment.versions()


def by_pip_from_git(environment, request):
    environment.install("pip")
    source = f"nodetide-autoscale[aws] @ git+{request.getfixturevalue('clone').as_uri()}"
    succeed(environment.run("pip", "install", "--no-compile", *PINNED, source))


@pytest.fixture(scope="module")
def installed(request, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("environment"))
    request.param(environment, request)
    return environment


@pytest.mark.parametrize("installed", [by_tarball, by_galaxy_from_git, by_pip_from_git, by_wheel], indirect=True)
def test_the_switch_playbook_moves_a_group_to_spot(installed, sandbox):
    sandbox.create_group("web", size=1, zones="a", tags={"nodetide/market": "auto"})
    assert "on-demand -> spot" in succeed(installed.playbook("switch", **PROD))
    assert sandbox.markets("web") == {"spot": 1}


@pytest.mark.parametrize("installed", [by_wheel], indirect=True)
def test_without_openstacksdk_the_docs_open_and_its_install_command_is_given(installed, sandbox):
    filters = {f"nodetide.autoscale.{path.stem}" for path in CHECKOUT.glob("plugins/filter/*.py")}
    shown = succeed(installed.run("ansible-doc", "--type", "filter", *filters))
    assert {name for name in filters if f"> FILTER {name} " in shown} == filters

    run = installed.playbook("doctor", cloud="mycloud")
    assert f"Run: {installed.programs}/python -m pip install openstacksdk." in run.stdout
    assert "Traceback" not in run.stdout


@pytest.fixture(scope="module")
def without_boto3(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("environment"))
    environment.install(*PINNED, f"{wheel}[openstack]")
    assert not environment.versions().keys() & {"boto3", "botocore"}
    return environment


def test_without_boto3_its_install_command_is_given(without_boto3, sandbox):
    run = without_boto3.playbook("switch", **PROD)
    assert f"Run: {without_boto3.programs}/python -m pip install boto3." in run.stdout
    assert "Traceback" not in run.stdout


def test_without_boto3_the_doctor_works_on_openstack(without_boto3, openstack_variables, sandbox, monkeypatch):
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", openstack_variables["OS_CLIENT_CONFIG_FILE"])
    assert "compute_endpoint_legacy" in succeed(
        without_boto3.playbook("doctor", cloud="legacy-url", fail_on_error=False)
    )
