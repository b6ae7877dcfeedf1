"""A real Prefect server on loopback, with a home of its own."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

_START_S = 180


class PrefectServer:
    """`env` is what a process needs to run on this server."""

    def __init__(self, home):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.env = {
            "PREFECT_API_URL": self.url,
            "PREFECT_HOME": str(home),
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "DO_NOT_TRACK": "1",
        }

    def find(self, kind, **filters):
        """The server's flows, flow_runs, task_runs or artifacts."""
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/{kind}/filter", json.dumps(filters).encode(), headers)
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)

    def is_up(self):
        try:
            self.find("flows")
        except OSError:
            return False
        return True


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("prefect")
    server, log = PrefectServer(home), home / "server.log"
    # The developer's own settings may name a real database.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | server.env
    command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(server.port)]
    with (
        log.open("wb") as output,
        subprocess.Popen([*command, "--no-ui"], cwd=home, env=env, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + _START_S
            while not server.is_up():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text(encoding="utf-8")
                time.sleep(0.25)
            yield server
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
