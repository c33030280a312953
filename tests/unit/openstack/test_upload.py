import io
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import requests
from ansible_collections.nodetide.autoscale.plugins.module_utils._core.errors import ServiceError
from ansible_collections.nodetide.autoscale.plugins.module_utils._openstack.cloud import Service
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
    cloud = SimpleNamespace(session=client, reaching=lambda title, url: nullcontext())
    with pytest.raises(ServiceError, match="Unauthorized"):
        Service(cloud, "Glance", URL).upload("/images/1/file", "store the image", io.BytesIO(b"disk"))
    assert bodies == [b"disk"]
