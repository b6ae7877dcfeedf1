"""The services of docker-compose.yml as plain processes on loopback: its commands and settings, with no Docker."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from support.data import ROOT
from support.prefect_server import PrefectServer, free_port
from support.waiting import wait_for

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)

_SHORTER_WAITS = {"PREFECT_WORKER_QUERY_SECONDS": "1", "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "3"}


def read_compose(**variables):
    """What `docker-compose config` makes of the file."""
    command = ["docker-compose", "--env-file", os.devnull, "config", "--no-env-resolution", "--format", "json"]
    env = {"PATH": os.environ["PATH"]} | variables
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


class Stack(ExitStack):
    """Only what a container would give is replaced: host names, ports and folders."""

    def __init__(self, path, repository, **variables):
        super().__init__()
        done = read_compose(SAITEN_REPOSITORY=str(repository), **variables)
        assert done.returncode == 0, done.stderr
        self.services, self.path, self.repository = json.loads(done.stdout)["services"], path, repository
        self.server, self.database_port = PrefectServer(path / "client"), free_port()
        self.server.auth = self.services["worker"]["environment"]["PREFECT_API_AUTH_STRING"]
        self.client_env = self.server.env | {"PREFECT_API_AUTH_STRING": self.server.auth}

    def up(self):
        self._start_database()
        server = self.start("server")
        wait_for(lambda: self.server.is_up() or server.poll() is not None, self.logs)
        assert self.start("deploy").wait() == 0, self.logs()
        self.worker = self.start("worker")

    def logs(self):
        return "\n".join(log.read_text(encoding="utf-8") for log in self.path.glob("*.log"))

    def start(self, name):
        service, home = self.services[name], self.path / name
        home.mkdir(exist_ok=True)
        here = {
            "http://server:4200/api": self.server.url,
            "0.0.0.0": "127.0.0.1",
            "4200": str(self.server.port),
            "database": "127.0.0.1",
            "5432": str(self.database_port),
            "/home/saiten/ui": str(home / "ui"),
        }
        env = {key: here.get(value, value) for key, value in service["environment"].items()}
        env |= {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        env |= {"DO_NOT_TRACK": "1"} | _SHORTER_WAITS
        folder = self.repository if service.get("working_dir") == "/project" else home
        return self._spawn(name, service["command"], cwd=folder, env=env)

    def _start_database(self):
        given = self.services["database"]["environment"]
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))  # pytest's own is closed to other users
        (folder / "password").write_text(given["POSTGRES_PASSWORD"])
        options = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        user = ["--username", given["POSTGRES_USER"]]
        initdb = [POSTGRES / "initdb", "data", *user, "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        assert self._spawn("initdb", [*initdb, "--no-sync", "--no-locale"], **options).wait() == 0, self.logs()
        address = ["-h", "127.0.0.1", "-p", str(self.database_port)]
        self._spawn("database", [POSTGRES / "postgres", "-D", "data", *address, "-k", "", "-F"], **options)
        self._connection = [*address, *user], os.environ | {"PGPASSWORD": given["POSTGRES_PASSWORD"]}
        wait_for(lambda: self._call("createdb", given["POSTGRES_DB"]).returncode == 0, self.logs)

    def ask_database(self, query):
        return self._call(
            "psql", "-XAtc", query, self.services["database"]["environment"]["POSTGRES_DB"]
        ).stdout.strip()

    def _call(self, program, *arguments):
        connection, env = self._connection
        return subprocess.run([POSTGRES / program, *connection, *arguments], env=env, capture_output=True, text=True)

    def _spawn(self, name, command, **options):
        with (self.path / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True, **options)
        self.callback(_stop, process)
        return process


def _stop(process):
    process.terminate()
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
