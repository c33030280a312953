"""The catalog, Nova's microversions, and what they mean for server groups and for Cluster API."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._core.findings import Finding, FindingKind
from ..._nova.policies import usable_policies
from ..._openstack.cloud import Cloud
from ..._openstack.nova import SOFT_POLICIES, Nova, Version, dotted
from ..common import command, script
from .commands import Commands, as_administrator

SERVICE_MISSING = FindingKind(
    "service_missing", "error", "The catalog lacks a service that the cluster needs in this region."
)
LEGACY_ENDPOINT = FindingKind("compute_endpoint_legacy", "error", "The catalog leads to Nova's legacy /v2 API.")
MICROVERSIONS = FindingKind("nova_microversions", "info", "Nova's microversions, and the policies that they allow.")
NO_SOFT_POLICIES = FindingKind(
    "soft_policies_unavailable", "warning", "Nova is too old for soft server group policies."
)
CAPO_RELEASES = FindingKind("capo_releases", "info", "The releases of Cluster API's OpenStack provider that work here.")
CAPO_UNSUPPORTED = FindingKind(
    "capo_unsupported", "warning", "No release of Cluster API's OpenStack provider works here."
)

CORE_SERVICES = {"compute": "Nova", "image": "Glance", "network": "Neutron"}

# Releases, the microversion that they send, and whether they first ask the catalog's URL for its range.
_CAPO = (("0.5 to 0.7", (2, 53), False), ("0.8 to 0.11", (2, 60), False), ("0.12 and newer", (2, 38), True))
_LEGACY = re.compile(r"/v2(/[^/]+)?/?$")
_NO_PROJECT_IN_URL = (2, 18)


def is_legacy(url: str) -> bool:
    return bool(_LEGACY.search(url))


@dataclass(frozen=True)
class Compute:
    registered: str
    url: str  # where the API with microversions is
    oldest: Version
    newest: Version
    legacy_endpoints: Sequence[tuple[str, str]] = ()  # the ID and URL of each in this region

    @property
    def legacy(self) -> bool:
        return is_legacy(self.registered)

    def url_to_register(self, legacy_url: str) -> str:
        return _LEGACY.sub("/v2.1", legacy_url) + ("" if self.newest >= _NO_PROJECT_IN_URL else "/%(project_id)s")


def read_compute(cloud: Cloud, nova: Nova) -> Compute:
    legacy = [(endpoint_id, url) for endpoint_id, url in cloud.catalog_entries("compute") if is_legacy(url)]
    return Compute(cloud.catalog_url("compute") or nova.url, nova.url, nova.oldest, nova.newest, legacy)


def check_services(cloud: Cloud, titles: Mapping[str, str], commands: Commands) -> Iterator[Finding]:
    for kind, title in titles.items():
        if not cloud.endpoint(kind):
            yield SERVICE_MISSING.about(title, cloud.why_missing(title, kind), commands.openstack("catalog", "list"))


def capo_releases(newest: Version, legacy: bool) -> list[str]:
    """The legacy API ignores the microversion that it is sent, so it lets through the releases that do not ask."""
    return [name for name, needed, asks in _CAPO if (not asks if legacy else newest >= needed)]


def registration_fix(compute: Compute) -> str:
    changes = (
        command("openstack", "endpoint", "set", "--url", compute.url_to_register(url), endpoint_id)
        for endpoint_id, url in compute.legacy_endpoints
    )
    return as_administrator(script(*changes))


def check_compute(compute: Compute, commands: Commands) -> Iterator[Finding]:
    versions = commands.openstack("versions", "show", "--service", "compute")
    span = f"{dotted(compute.oldest)} to {dotted(compute.newest)}"
    policies = ", ".join(usable_policies(compute.newest))
    cause = f"Nova at {compute.url} takes the microversions {span}, and so the server group policies {policies}."
    if compute.newest >= SOFT_POLICIES:
        yield MICROVERSIONS.about("Nova", cause, versions)
    else:
        cure = f"Soft ones need {dotted(SOFT_POLICIES)}: until Nova is upgraded, give nova_server_group a fallback."
        yield NO_SOFT_POLICIES.about("Nova", f"{cause} {cure}", versions)

    working = capo_releases(compute.newest, compute.legacy)
    floors = "; ".join(f"{name} need {dotted(needed)}" for name, needed, _ in _CAPO)
    if working:
        limit = ", without server tags or multiattach volumes" if compute.legacy else ""
        yield CAPO_RELEASES.about("Cluster API", f"CAPO {' and '.join(working)} work here{limit} ({floors}).", versions)
    else:
        yield CAPO_UNSUPPORTED.about(
            "Cluster API", f"Nova stops at {dotted(compute.newest)}, and CAPO {floors}.", versions
        )

    if compute.legacy_endpoints:
        yield LEGACY_ENDPOINT.about("Nova", _legacy_cause(compute), registration_fix(compute))


def _legacy_cause(compute: Compute) -> str:
    url = compute.legacy_endpoints[0][1]
    after = capo_releases(compute.newest, legacy=False)
    lost = [name for name in capo_releases(compute.newest, legacy=True) if name not in after]
    return (
        f"The catalog has {url}, the legacy API, which ignores microversions although this Nova goes up to "
        f"{dotted(compute.newest)}. That breaks soft server group policies for Magnum and other clients, and CAPO 0.12 "
        'and newer, which stop with a 404 and "unable to verify compatible server version". '
        f"Register {compute.url_to_register(url)} in its place."
        + (f" Mind that CAPO {' and '.join(lost)} then stop working: they need a newer Nova." if lost else "")
    )
