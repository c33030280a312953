"""One service's API in plain JSON: its lists, and its ways to say no."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import urlsplit

from .._core.errors import InputError, ServiceError
from .._core.network import tls_hint
from .._core.sdk import import_sdk
from .._core.secrets import leaves

Json = dict[str, Any]

_QUOTA = re.compile(r"(quota|limit) exceeded|storage quota|quota threshold", re.IGNORECASE)


def keystoneauth_errors() -> Any:
    return import_sdk("keystoneauth1.exceptions", "openstacksdk")


@contextmanager
def reaching(title: str, url: str) -> Iterator[None]:
    errors = keystoneauth_errors()
    try:
        yield
    except errors.SSLError as error:
        raise ServiceError(f"TLS to {title} at {url} failed: {error}. {tls_hint(str(error))}") from error
    except errors.ConnectTimeout as error:
        raise ServiceError(f"{title} at {url} did not answer in time. Check it, or raise api_timeout.") from error
    except (errors.ConnectionError, errors.DiscoveryFailure) as error:
        raise ServiceError(f"{title} does not answer at {url}. Check that URL, and the network.") from error
    except errors.HttpError as error:
        status = error.http_status
        raise ServiceError(f"{title} at {url} turned the request down: {error}.", status=status) from error
    except (errors.ClientException, OSError) as error:
        raise InputError(f"Cannot talk to {title} at {url}: {str(error).rstrip('.')}.") from error


@dataclass(frozen=True)
class Service:
    """`doing` completes the sentence "Nova refused to ..."."""

    session: Any
    title: str
    url: str
    headers: Mapping[str, str] = field(default_factory=dict)

    def get(self, path: str, doing: str, **query: Any) -> Json:
        return self._request("GET", path, doing, params=query, connect_retries=1, status_code_retries=2)

    def find(self, path: str, doing: str) -> Json | None:
        with _unless_missing():
            return self.get(path, doing)
        return None

    def items(self, path: str, key: str, **query: Any) -> list[Json]:
        """The whole list. Only the query of a link to the next page is used: behind a proxy, its host may be wrong."""
        doing = f"list its {key.replace('_', ' ')}"
        page = self.get(path, doing, **query)
        found: list[Json] = []
        followed = set()
        while True:
            if key not in page:
                raise ServiceError(f"{self.title} at {self.url} answered with no {key}. Check that URL in the catalog.")
            found += page[key]
            # A page may be empty and not the last: Neutron takes out what its policy hides after it has cut the page.
            if not (link := _next_link(page, key)):
                return found
            if link in followed:
                raise ServiceError(f"{self.title} at {self.url} repeats a page of {key}. A proxy may drop the query.")
            followed.add(link)
            page = self.get(f"{path}?{urlsplit(link).query}", doing)

    def write(self, method: str, path: str, doing: str, body: Any = None) -> Json:
        return self._request(method, path, doing, json=body)

    def delete(self, path: str, doing: str) -> None:
        """What has gone meanwhile is a deletion done."""
        with _unless_missing():
            self._request("DELETE", path, doing)

    def upload(self, path: str, doing: str, content: IO[bytes]) -> None:
        headers = {"Content-Type": "application/octet-stream"}
        # After a 401 the SDK would log in and send the spent stream again, which stores an empty image.
        self._request("PUT", path, doing, headers, data=content, timeout=3600, allow_reauth=False)

    def _request(self, method: str, path: str, doing: str, headers: Json | None = None, **how: Any) -> Json:
        sent = {"Accept": "application/json", **self.headers, **(headers or {})}
        with reaching(self.title, self.url):
            reply = self.session.request(self.url + path, method, headers=sent, raise_exc=False, **how)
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


@contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except ServiceError as error:
        if error.status != 404:
            raise


def _next_link(page: Json, key: str) -> str | None:
    links = [link["href"] for link in page.get(f"{key}_links", ()) if link["rel"] == "next"]
    return links[0] if links else page.get("next")


def _reason(document: Json) -> str:
    """Each service wraps its reason in another way."""
    said = dict(leaves(document))
    text = said.get("detail") or said.get("message") or said.get("faultstring") or ""
    return " ".join(re.sub(r"<br />|\(HTTP \d+\)|\(Request-ID: \S+\)", " ", text).split())


def _refusal(title: str, doing: str, status: int, reason: str) -> ServiceError:
    full = status in (403, 409, 413) and bool(_QUOTA.search(reason))
    denied = status in (401, 403) and not full
    if full:
        cure = " The project's quota is full: delete what is no longer needed, or have an operator raise it."
    elif denied:
        cure = " This account lacks that right."
    else:
        cure = f" The fault is on the cloud's side: see {title}'s log." if status >= 500 else ""
    return ServiceError(f"{title} refused to {doing}: {reason.rstrip('.')}.{cure}", status=status, denied=denied)
