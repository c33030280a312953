"""One project in one region, and its services, spoken to in plain JSON.

The SDK supplies settings, tokens and TLS. Its resource classes are left out: they have no node groups, and choose
microversions by rules of their own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import urlsplit

from .._core.errors import InputError, ServiceError
from .._core.network import tls_hint
from .._core.runner import Params
from .._core.sdk import import_sdk
from .._core.secrets import leaves
from .settings import load_settings

Json = dict[str, Any]

_QUOTA = re.compile(r"quota|maximum clusters|limit exceeded", re.IGNORECASE)


class Cloud:
    def __init__(self, params: Params) -> None:
        self.settings = load_settings(params)
        self.session = self.settings.get_session()
        self.region: str = self.settings.region_name or ""
        self.errors = import_sdk("keystoneauth1.exceptions", "openstacksdk")
        self._refusals = (self.errors.Unauthorized, self.errors.BadRequest, self.errors.NotFound)
        self.access = self._log_in()
        self.project_id: str = self.access.project_id

    def endpoint(self, service_type: str) -> str | None:
        """The URL that clouds.yaml sets for the service, or else the catalog's."""
        url: str | None = self.settings.get_endpoint(service_type) or self.catalog_url(service_type)
        return url.rstrip("/") if url else None

    def catalog_url(self, service_type: str) -> str | None:
        url: str | None = self.settings.get_endpoint_from_catalog(service_type)
        return url

    def catalog_entries(self, service_type: str) -> list[tuple[str, str]]:
        """The ID and URL of the service's endpoints in this region, for every interface."""
        catalog = self.access.service_catalog
        entries = catalog.get_endpoints_data(service_type=service_type, region_name=self.region or None)
        return [(entry.endpoint_id, entry.catalog_url) for found in entries.values() for entry in found]

    def is_keystone(self, url: str) -> bool:
        known = [self.settings.get_auth_args()["auth_url"], *(url for _, url in self.catalog_entries("identity"))]
        return url.rstrip("/").removesuffix("/v3") in [one.rstrip("/").removesuffix("/v3") for one in known]

    def accepts(self, auth: Mapping[str, str]) -> bool:
        """Whether our Keystone lets someone else log in with these arguments of a password login."""
        url = self.settings.get_auth_args()["auth_url"]
        login = import_sdk("keystoneauth1.identity", "openstacksdk").Password(auth_url=url, **auth)
        with self.reaching("Keystone", url):
            try:
                login.get_access(self.session)
            except self._refusals:
                return False
        return True

    def regions_with(self, service_type: str) -> list[str]:
        """Where the catalog has the service, each as "region (interface)"."""
        entries = self.access.service_catalog.get_endpoints_data(service_type=service_type)
        return sorted({f"{entry.region_name} ({entry.interface})" for found in entries.values() for entry in found})

    def required_endpoint(self, title: str, service_type: str) -> str:
        if url := self.endpoint(service_type):
            return url
        raise InputError(self.why_missing(title, service_type))

    def why_missing(self, title: str, service_type: str) -> str:
        elsewhere = ", ".join(self.regions_with(service_type))
        return (
            f"This cloud has no {title}: the catalog lists no {self.settings.get_interface(service_type)} "
            f"{service_type} endpoint{f' in region {self.region}' if self.region else ''}."
            + (f" It has one in: {elsewhere}. Check region_name and interface." if elsewhere else "")
        )

    def service(self, title: str, service_type: str, version: str, **headers: str) -> Service:
        """For the services whose catalog URL may or may not end in their only version."""
        root = self.required_endpoint(title, service_type).removesuffix(f"/{version}")
        return Service(self, title, f"{root}/{version}", headers)

    @contextmanager
    def reaching(self, title: str, url: str) -> Iterator[None]:
        try:
            yield
        except self.errors.SSLError as error:
            raise ServiceError(f"TLS to {title} at {url} failed: {error}. {tls_hint(str(error))}") from error
        except self.errors.ConnectTimeout as error:
            raise ServiceError(f"{title} at {url} did not answer in time. Check it, or raise api_timeout.") from error
        except (self.errors.ConnectionError, self.errors.DiscoveryFailure) as error:
            raise ServiceError(f"{title} does not answer at {url}. Check that URL, and the network.") from error
        except self.errors.HttpError as error:
            status = error.http_status
            raise ServiceError(f"{title} at {url} turned the request down: {error}.", status=status) from error
        except (self.errors.ClientException, OSError) as error:
            raise InputError(f"Cannot talk to {title} at {url}: {str(error).rstrip('.')}.") from error

    def _log_in(self) -> Any:
        auth = self.settings.get_auth_args()
        url = auth.get("auth_url", "")
        if not url:
            raise InputError("The OpenStack settings have no auth_url. Give the URL of Keystone.")
        with self.reaching("Keystone", url):
            try:
                access = self.session.auth.get_access(self.session)
            except self._refusals as error:
                who = (
                    auth.get("username") or auth.get("user_id") or auth.get("application_credential_id") or "the token"
                )
                raise InputError(
                    f"Keystone at {url} refused the credentials of {who}. Check the password (in quotes, in YAML), "
                    "the user's name and domain, and the project's name and domain."
                ) from error
        if not access.project_id:
            raise InputError("The OpenStack credentials name no project. Add project_name or project_id to them.")
        return access


@dataclass(frozen=True)
class Service:
    """`doing` completes the sentence "Nova refused to ..."."""

    cloud: Cloud
    title: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)

    def get(self, path: str, doing: str, **query: Any) -> Json:
        return self._request("GET", path, doing, params=query, connect_retries=1, status_code_retries=2)

    def find(self, path: str, doing: str) -> Json | None:
        try:
            return self.get(path, doing)
        except ServiceError as error:
            if error.status == 404:
                return None
            raise

    def items(self, path: str, key: str, **query: Any) -> list[Json]:
        """The whole list. Only the query of a link to the next page is used: behind a proxy, its host may be wrong."""
        doing = f"list its {key.replace('_', ' ')}"
        page = self.get(path, doing, **query)
        found: list[Json] = list(page[key])
        while page[key] and (link := _next_link(page, key)):
            page = self.get(f"{path}?{urlsplit(link).query}", doing)
            found += page[key]
        return found

    def write(self, method: str, path: str, doing: str, body: Any = None) -> Json:
        return self._request(method, path, doing, json=body)

    def upload(self, path: str, doing: str, content: IO[bytes]) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        # After a 401 the SDK would log in and send the spent stream again, which stores an empty image.
        self._request("PUT", path, doing, headers, data=content, timeout=3600, allow_reauth=False)

    def _request(self, method: str, path: str, doing: str, headers: Json | None = None, **how: Any) -> Json:
        sent = {"Accept": "application/json", **self.headers, **(headers or {})}
        with self.cloud.reaching(self.title, self.url):
            reply = self.cloud.session.request(self.url + path, method, headers=sent, raise_exc=False, **how)
        try:
            document: Json = reply.json() if reply.content else {}
        except ValueError as error:
            if reply.ok:
                message = f"{self.title} at {self.url} answered with no JSON. Check that URL in the catalog."
                raise ServiceError(message, status=reply.status_code) from error
            document = {}
        if not reply.ok:
            raise _refusal(self.title, doing, reply.status_code, _reason(document) or reply.reason)
        return document


def _next_link(page: Json, key: str) -> str | None:
    links = [link["href"] for link in page.get(f"{key}_links", ()) if link["rel"] == "next"]
    return links[0] if links else page.get("next")


def _reason(document: Json) -> str:
    """Each service wraps its reason in another way."""
    said = dict(leaves(document))
    text = said.get("detail") or said.get("message") or said.get("faultstring") or ""
    return " ".join(re.sub(r"<br />|\(HTTP \d+\)|\(Request-ID: \S+\)", " ", text).split())


def _refusal(title: str, doing: str, status: int, reason: str) -> ServiceError:
    full = bool(_QUOTA.search(reason))
    denied = status in (401, 403) and not full
    if full:
        cure = " The project's quota is full: delete what is no longer needed, or have an operator raise it."
    elif denied:
        cure = " This account lacks that right."
    else:
        cure = f" The fault is on the cloud's side: see {title}'s log." if status >= 500 else ""
    return ServiceError(f"{title} refused to {doing}: {reason.rstrip('.')}.{cure}", status=status, denied=denied)
