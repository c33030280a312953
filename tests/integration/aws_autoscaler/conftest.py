import functools

import botocore.loaders
import pytest

_one_loader = functools.cache(botocore.loaders.create_loader)


@pytest.fixture(autouse=True)
def _parse_service_models_once(monkeypatch):
    """Each run of a module makes its own session, and would spend most of its time parsing the same JSON."""
    monkeypatch.setattr("botocore.session.create_loader", _one_loader)
