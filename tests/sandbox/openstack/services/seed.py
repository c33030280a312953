"""Fills the catalog, adds what each cloud starts with, and writes clouds.yaml. A call waits until its API is up."""

import openstack
import yaml
from layout import CLOUDS, PASSWORD, REGION, STATE, URL, auth

NAMES = {
    "compute": "nova",
    "placement": "placement",
    "image": "glance",
    "network": "neutron",
    "container-infra": "magnum",
}
IMAGES = {"kube": "fedora-coreos", "kube-capi": "ubuntu"}


def connect():
    return openstack.connect(
        auth=auth("admin"), region_name=REGION, api_timeout=600, load_yaml_config=False, load_envvars=False
    )


def catalog(identity):
    ids = {kind: identity.create_service(type=kind, name=name).id for kind, name in NAMES.items()}
    ids["identity"] = identity.find_service("keystone").id
    for region, compute, has_magnum in CLOUDS.values():
        urls = {kind: URL[NAMES[kind]] for kind in ("placement", "image", "network")} | {"compute": compute}
        if has_magnum:
            urls["container-infra"] = URL["magnum"] + "/v1"
        if region != REGION:  # bootstrap made that one
            identity.create_region(id=region)
            urls["identity"] = URL["keystone"] + "/v3"
        for kind, url in urls.items():
            identity.create_endpoint(service_id=ids[kind], region_id=region, interface="public", url=url)


def accounts(identity):
    project = identity.create_project(name="demo", domain_id="default")
    user = identity.create_user(name="demo", password=PASSWORD, domain_id="default")
    identity.assign_project_role_to_user(project, user, identity.find_role("member"))
    trustees = identity.create_domain(name="magnum")
    identity.assign_domain_role_to_user(trustees, identity.find_user("admin"), identity.find_role("admin"))


def resources(admin):
    for name, distro in IMAGES.items():
        properties = {"os_distro": distro, "visibility": "public", "disk_format": "raw", "container_format": "bare"}
        image = admin.image.post("/images", raise_exc=True, json={"name": name, **properties}).json()
        binary = {"Content-Type": "application/octet-stream"}
        admin.image.put(f"/images/{image['id']}/file", raise_exc=True, data=bytes(1024), headers=binary)
    admin.network.create_network(name="public", is_router_external=True)
    private = admin.network.create_network(name="private", is_shared=True)
    admin.network.create_subnet(
        name="private-subnet", network_id=private.id, ip_version=4, cidr="10.0.0.0/24", is_dhcp_enabled=False
    )
    admin.compute.create_flavor(name="m1.small", ram=2048, vcpus=1, disk=20)
    admin.compute.create_flavor(name="m1.medium", ram=4096, vcpus=2, disk=40)


if __name__ == "__main__":
    keystone = connect().identity
    catalog(keystone)
    accounts(keystone)
    operator = connect()  # a new token, with the whole catalog
    resources(operator)
    for api in URL.keys() - {"cluster-api"}:
        operator.session.get(URL[api], authenticated=False)
    clouds = {name: {"auth": auth("demo"), "region_name": region} for name, (region, *_) in CLOUDS.items()}
    clouds["admin"] = {"auth": auth("admin"), "region_name": REGION}
    (STATE / "clouds.yaml").write_text(yaml.safe_dump({"clouds": clouds}))
