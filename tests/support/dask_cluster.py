"""A real Dask scheduler on loopback, and worker processes that each have a cache folder of their own."""

import json
import os
import subprocess
import sys

from support.waiting import wait_for

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    """`workers` holds the live worker processes by name. Leaving the block kills every process."""

    def __init__(self, home):
        self.home, self.workers, self._processes = home, {}, []

    def __enter__(self):
        card = self.home / "scheduler.json"
        self._start("scheduler", ["scheduler", "--port", "0", "--scheduler-file", str(card)], {})
        try:
            wait_for(lambda: card.exists() and card.read_text(encoding="utf-8").rstrip().endswith("}"))
        except BaseException:
            self.__exit__()
            raise
        self.address = json.loads(card.read_text(encoding="utf-8"))["address"]
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def add_workers(self, **env_by_name):
        """Start one-thread workers, and wait until the scheduler has them."""
        for name, env in env_by_name.items():
            own = {"SAITEN_CACHE": str(self.home / name), "SAITEN_RETRY_BASE_S": "0.01"}
            options = ["--no-nanny", "--nthreads", "1", "--local-directory", str(self.home / name)]
            self.workers[name] = self._start(name, ["worker", self.address, *options], own | env)
        wait_for(lambda: all("Registered to" in self.read_log(name) for name in env_by_name))

    def kill(self, name):
        process = self.workers.pop(name)
        process.kill()
        process.wait()

    def read_log(self, name):
        return (self.home / f"{name}.log").read_text(encoding="utf-8")

    def journals(self):
        """Those of the live workers."""
        return [path for name in self.workers for path in (self.home / name).glob("journals/*.sqlite")]

    def _start(self, name, arguments, env):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PREFECT_", "DASK_"))}
        with (self.home / f"{name}.log").open("wb") as log:
            command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
            process = subprocess.Popen(command, cwd=self.home, env=inherited | env, stdout=log, stderr=log)
        self._processes.append(process)
        return process
