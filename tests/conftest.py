import gc
import os
import signal
import sys
from pathlib import Path

import pytest

from support.browser import browser  # noqa: F401 (importing a fixture registers it)
from support.buckets import NO_METADATA, Store
from support.clock import midday  # noqa: F401 (importing a fixture registers it)
from support.prefect_server import prefect_server  # noqa: F401 (importing a fixture registers it)
from support.projects import Folder
from support.provider import Provider
from support.skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401 (hooks)

os.environ.update(NO_METADATA, HF_HUB_DISABLE_TELEMETRY="1", HF_UPDATE_DOWNLOAD_COUNTS="0")
os.environ["SAITEN_CACHE"] = str(Path(sys.prefix, "saiten-cache"))  # not the developer's own
# A shell starts a background job with Ctrl-C ignored, and the processes that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# No test may reach the developer's own Prefect server or profiles. An empty address overrides every settings file.
for _name in [name for name in os.environ if name.startswith(("PREFECT_API_", "PREFECT_PROFILE"))]:
    del os.environ[_name]
os.environ.update(PREFECT_API_URL="", PREFECT_PROFILES_PATH=str(Path(__file__).with_name("no-profiles.toml")))

_SLOW_FIXTURES = {"browser", "prefect_server", "store"}


def pytest_itemcollected(item):
    if _SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """The libraries are loaded by now. Walking their objects in every garbage collection costs a fifth of the time."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)  # as the command line does


def _hide_own_settings(patch):
    """No test may reach the developer's own warehouse."""
    for name in ("SAITEN_WAREHOUSE", "SAITEN_GIT_SHA"):
        patch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="module")
def _module_environment():
    """For a module's fixtures, which are made before a test's."""
    with pytest.MonkeyPatch.context() as patch:
        _hide_own_settings(patch)
        yield


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    _hide_own_settings(monkeypatch)
    monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.01")  # no test waits out real back-offs


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="session", params=["s3", "gs"])
def _emulator(request):
    emulator = Store(request.param)
    yield emulator
    emulator.close()


@pytest.fixture
def store(_emulator, monkeypatch, tmp_path):
    """An emulator of S3, and then one of Cloud Storage."""
    _emulator.use(monkeypatch, tmp_path)
    return _emulator
