"""Replies that the real services give only behind a proxy, under a policy or in a race."""

import io
import json
from types import SimpleNamespace

import pytest
import requests
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import ServiceError
from ansible_collections.nodetide.autoscale.plugins.module_utils._openstack.nova import Nova
from ansible_collections.nodetide.autoscale.plugins.module_utils._openstack.service import Service
from keystoneauth1 import session, token_endpoint

URL = "http://127.0.0.1/v2"


def test_an_upload_that_outlives_its_token_is_not_sent_again_empty(monkeypatch):
    bodies = []

    def glance(method, url, data, **rest):
        bodies.append(data.read())
        reply = requests.Response()
        reply.status_code, reply.reason = (204, "No Content") if bodies[1:] else (401, "Unauthorized")
        return reply

    client = session.Session(auth=token_endpoint.Token(URL, "token"))
    monkeypatch.setattr(client.auth, "invalidate", lambda: True)  # as a password login does
    monkeypatch.setattr(client.session, "request", glance)
    with pytest.raises(ServiceError, match="Unauthorized"):
        Service(client, "Glance", URL).upload("/images/1/file", "store the image", io.BytesIO(b"disk"))
    assert bodies == [b"disk"]


def answering(*documents, status=200):
    queue = list(documents)

    def request(url, method, **rest):
        reply = requests.Response()
        reply.status_code, reply.reason, reply._content = status, "Reason", json.dumps(queue.pop(0)).encode()
        return reply

    return Service(SimpleNamespace(request=request), "Neutron", URL)


def page(*networks, marker):
    return {"networks": list(networks), "networks_links": [{"rel": "next", "href": f"{URL}?marker={marker}"}]}


def test_an_empty_page_need_not_be_the_last():
    api = answering(page("a", marker=1), page(marker=2), {"networks": ["b"]})
    assert api.items("/networks", "networks") == ["a", "b"]


@pytest.mark.parametrize(
    ("pages", "message"), [([page("a", marker=1)] * 2, "repeats a page"), ([{"versions": []}], "with no networks")]
)
def test_a_list_that_cannot_be_read_whole_is_an_error(pages, message):
    with pytest.raises(ServiceError, match=message):
        answering(*pages).items("/networks", "networks")


@pytest.mark.parametrize(("pages", "found"), [(["ab", "c", ""], "abc"), (["ab", "ab"], "ab"), ([""], "")])
def test_server_groups_are_read_once_each_even_where_the_offset_is_ignored(pages, found):
    def groups(names):
        return {"server_groups": [{"id": name, "name": name, "policy": "affinity", "members": []} for name in names]}

    nova = SimpleNamespace(_api=answering(*map(groups, pages)))
    assert "".join(group.id for group in Nova.server_groups(nova)) == found


def test_only_what_has_gone_counts_as_deleted():
    answering({}, status=404).delete("/networks/1", "delete it")
    with pytest.raises(ServiceError, match="refused to delete it"):
        answering({}, status=409).delete("/networks/1", "delete it")


@pytest.mark.parametrize(
    ("status", "reason", "full"),
    [
        (409, "Quota exceeded for resources: ['network'].", True),
        (413, "Image exceeds the storage quota: 1 GB", True),
        (403, "Policy doesn't allow quota:get to be performed", False),
        (409, "Flavor with name quota-test already exists.", False),
        (429, "Rate limit exceeded", False),
    ],
)
def test_only_a_full_quota_is_called_one(status, reason, full):
    with pytest.raises(ServiceError) as refusal:
        answering({"NeutronError": {"message": reason, "detail": ""}}, status=status).write("POST", "/", "create it")
    assert reason.rstrip(".") in str(refusal.value)
    assert ("quota is full" in str(refusal.value)) == full
