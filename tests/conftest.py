import os

import pytest

from support.projects import Folder
from support.provider import Provider


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """No test may reach the developer's own warehouse or Prefect server, or wait out real back-offs."""
    for name in list(os.environ):
        if name.startswith("PREFECT_API_") or name in ("SAITEN_WAREHOUSE", "SAITEN_GIT_SHA"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.01")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture
def provider():
    with Provider() as running:
        yield running
