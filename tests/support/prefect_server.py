"""A real Prefect server on loopback, with a home of its own."""

import base64
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from datetime import UTC, datetime
from functools import partial

import pytest

from support.waiting import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class PrefectServer:
    """`env` is what a process needs to run on this server."""

    def __init__(self, home):
        self.port, self.auth = free_port(), None
        self.url = f"http://127.0.0.1:{self.port}/api"
        self.env = {
            "PREFECT_API_URL": self.url,
            "PREFECT_HOME": str(home),
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "DO_NOT_TRACK": "1",
        }

    def post(self, path, method="POST", **body):
        headers = {"Content-Type": "application/json"}
        if self.auth:
            headers["Authorization"] = f"Basic {base64.b64encode(self.auth.encode()).decode()}"
        request = urllib.request.Request(f"{self.url}/{path}", json.dumps(body).encode(), headers, method=method)
        deadline = time.monotonic() + 30
        while True:
            try:
                with urllib.request.urlopen(request, timeout=30) as response:
                    return json.loads(response.read() or "null")
            except urllib.error.HTTPError as error:
                # Prefect answers 503 while its SQLite file is locked, and its own client retries too.
                if error.code != 503 or time.monotonic() > deadline:
                    raise
                time.sleep(0.25)

    def find(self, kind, **filters):
        """The server's flows, flow_runs, task_runs, deployments, artifacts or logs."""
        return self.post(f"{kind}/filter", **filters)

    def named(self, name):
        """The flow runs of this name, the oldest first."""
        return self.find("flow_runs", flow_runs={"name": {"any_": [name]}}, sort="EXPECTED_START_TIME_ASC")

    def stages(self, run):
        """A flow run's subflow runs, in order."""
        return self.find("flow_runs", flow_runs={"parent_flow_run_id": {"any_": [run["id"]]}}, sort="START_TIME_ASC")

    def log_of(self, run, level=0):
        lines = self.find("logs", logs={"flow_run_id": {"any_": [run["id"]]}, "level": {"ge_": level}})
        return "\n".join(line["message"] for line in lines)

    def slots(self):
        """The runs that a schedule has planned, the next first."""
        waiting = {"state": {"type": {"any_": ["SCHEDULED"]}}}
        runs = self.find("flow_runs", flow_runs=waiting, sort="EXPECTED_START_TIME_ASC")
        return [run for run in runs if run["auto_scheduled"]]

    def make_due(self, slot):
        """In place of waiting for its time to come."""
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": datetime.now(UTC).isoformat()}}
        self.post(f"flow_runs/{slot['id']}/set_state", state=state, force=True)

    def ended(self, run):
        """The run's state, if that is final."""
        (found,) = self.find("flow_runs", flow_runs={"id": {"any_": [run["id"]]}})
        return found["state"] if found["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") else None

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
            explain = partial(log.read_text, encoding="utf-8")
            wait_for(lambda: server.is_up() or process.poll() is not None, explain)
            assert process.poll() is None, explain()
            yield server
        finally:
            process.terminate()
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
