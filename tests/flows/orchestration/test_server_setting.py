"""Saiten finds the server that Prefect itself would use."""

import base64
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from filelock import FileLock

from saiten.errors import InputError
from saiten.flows.orchestration import server_setting
from support.prefect_server import free_port

URL = "http://127.0.0.1:9/api"  # only ever read as a setting
PROFILES = f'active = "{{}}"\n[profiles.team]\nPREFECT_API_URL = "{URL}"\n[profiles.alone]\n'
ACTIVE, INACTIVE = PROFILES.format("team"), PROFILES.format("alone")
HOME_FILE = ".prefect/profiles.toml"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, which is also the working folder, and no Prefect variable."""
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    server_setting._ask_prefect.cache_clear()
    yield tmp_path
    server_setting._ask_prefect.cache_clear()


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "variables", "url"),
    [
        ({"pyproject.toml": '[project]\ndependencies = ["prefect"]', ".env/bin/python": ""}, {}, ""),
        ({}, {"PREFECT_API_URL": URL}, URL),
        ({HOME_FILE: ACTIVE}, {}, URL),
        ({HOME_FILE: ACTIVE}, {"PREFECT_API_URL": ""}, ""),
        ({HOME_FILE: ACTIVE}, {"PREFECT_PROFILE": "alone"}, ""),
        ({"p.toml": ACTIVE}, {"PREFECT_PROFILES_PATH": "p.toml"}, URL),
        ({".env": f"export PREFECT_API_URL='{URL}' # ours\r\n"}, {}, URL),
        ({"prefect.toml": f'api.url = "{URL}"'}, {}, URL),
        ({"pyproject.toml": f'[tool.prefect.api]\nurl = "{URL}"'}, {}, URL),
    ],
)
def test_the_server_is_found_wherever_prefect_looks(home, monkeypatch, files, variables, url):
    write(home, files)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert server_setting.find_server_url() == url


@pytest.mark.slow
def test_broken_settings_are_refused(home):
    write(home, {"prefect.toml": "[api"})
    with pytest.raises(InputError, match="Prefect cannot read its settings"):
        server_setting.find_server_url()


@pytest.mark.slow
def test_a_run_uses_a_profile_and_with_no_settings_does_not_import_prefect(home, folder):
    folder.write_items(1)
    folder.configure()
    process = folder.start("run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()}
    assert (process.returncode, "cyclopts" in imported, "prefect" in imported) == (0, True, False)

    write(home, {HOME_FILE: INACTIVE.replace(":9/", f":{free_port()}/")})
    process = folder.start("run", env={"PREFECT_PROFILE": "team", "PREFECT_CLIENT_MAX_RETRIES": "0"})
    assert "The Prefect server at 127.0.0.1 does not answer" in process.communicate()[1]
    assert process.returncode == 2


class WantsLogin(BaseHTTPRequestHandler):
    """A server with no flows, for the login saiten:secret alone."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'saiten:secret').decode()}"
        self.send_response(200 if is_known else 401)
        self.end_headers()
        self.wfile.write(b"[]")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["audit", "explain"])
def test_a_command_on_a_stored_run_reads_the_login_that_serve_wrote(home, folder, command):
    folder.write_items(1)
    folder.configure()
    served = folder.results / "prefect"
    with HTTPServer(("127.0.0.1", 0), WantsLogin) as server, FileLock(served / "serve.lock"):
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/api"
        write(served, {"address": url, "login": "saiten:secret"})
        process = folder.start(command, env={"PREFECT_API_URL": url, "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false"})
        error = process.communicate()[1]
        server.shutdown()
    assert "holds no run yet" in error
