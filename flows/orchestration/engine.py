"""With a Prefect server, flows and shards run as its flows and tasks. With none, they are plain function calls.

Prefect's temporary server is not used: it costs 16 CPU seconds a run, and its UI is gone when the run ends.
"""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TypeVar

from ...errors import InputError, import_extra
from ...llm import loop
from ...llm.client import Client
from ...log import say
from ...readers.project import Project, locate_warehouse
from ...schemas.base import hash_text
from ...schemas.project import Settings
from ...sharing import AlreadyShared, shared_failure
from ...tasks.run.outcome import explain_failure
from ...tasks.run.shards import Executor, Job, Outcome, Pending, Shard, find_window, work_through
from ...tasks.run.stage import ActiveRun
from .own_server import find_home, log_in
from .server_setting import find_server_url

T = TypeVar("T")

_GRACE_S = 5


class StageFailed(AlreadyShared):
    """Raised so that Prefect shows the stage's flow run as failed. The run goes on, to store what can be scored."""


def has_server() -> bool:
    return bool(find_server_url())


def check_server(config: str | Path) -> None:
    """Raise InputError if a Prefect server is configured and does not answer. `config` is the project file."""
    if has_server():
        with suppress(InputError):  # the run reports a mistake in the project file
            log_in(find_home(locate_warehouse(config)), find_server_url())
        from . import on_prefect

        on_prefect.check_server()


def check_cluster(settings: Settings) -> None:
    """Raise InputError if the project names a cluster that cannot take a run."""
    if settings.executor is None:
        return
    if not has_server():
        raise InputError(
            "`executor: {dask: ...}` needs a Prefect server that the workers can reach, and none is configured.\n"
            "Run `prefect server start` and set PREFECT_API_URL to its address, or remove `executor`."
        )
    import_extra("prefect_dask", "dask", "`executor: {dask: ...}`")
    from ..cluster import driver

    driver.check_cluster(settings.executor.dask)


def call_as_flow(name: str, run_name: str, body: Callable[[], T]) -> T:
    if not has_server():
        return body()
    from . import on_prefect

    return on_prefect.call_as_flow(name, run_name, body)


def stage_flow(name: str) -> Callable[[Callable[[ActiveRun], None]], Callable[[ActiveRun], None]]:
    """Make a stage a flow. A stage that the run has committed already is skipped."""

    def decorate(body: Callable[[ActiveRun], None]) -> Callable[[ActiveRun], None]:
        def checked(run: ActiveRun) -> None:
            body(run)
            cause = has_server() and explain_failure(run, name)
            if cause:
                raise StageFailed(shared_failure(cause))

        @wraps(body)
        def flow(run: ActiveRun) -> None:
            if run.is_rehearsal:
                body(run)
            elif name not in run.manifest.stages:
                with suppress(StageFailed):
                    call_as_flow(name, f"{run.project.name} {run.manifest.date} {name}", lambda: checked(run))

        return flow

    return decorate


def publish_artifact(project: Project, subject: str, markdown: Callable[[], str]) -> None:
    """A key may hold only a-z, 0-9 and "-". Its hash tells apart two projects of one name."""
    if has_server():
        from . import on_prefect

        words = re.findall("[a-z0-9]+", project.name.lower()[:100])
        key = "-".join([subject, *words, hash_text(project.name, project.warehouse)[:8]])
        on_prefect.publish_artifact(key, markdown())


class InProcess:
    """Runs shards on this process's one event loop."""

    def __init__(self, job: Job, client: Client) -> None:
        self._client = client
        self._running = set[Future[Outcome]]()
        self.window = find_window(job.project)
        self.workers = 1

    def submit(self, shard: Shard) -> Pending:
        future = loop.submit(work_through(self._client, shard))
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def drain(self) -> None:
        """After an interruption, give the calls in flight a moment: they are paid for either way."""
        running = set(self._running)
        if running:
            self._client.stop("Interrupted.")
            with suppress(KeyboardInterrupt):
                if wait(running, 0.3).not_done:
                    say(f"Waiting up to {_GRACE_S} s for the calls in flight. Press Ctrl-C again to stop now.")
                    wait(running, _GRACE_S)


@contextmanager
def open_executor(job: Job, client: Client) -> Iterator[Executor]:
    cluster = job.project.settings.executor
    if cluster:
        from ..cluster import driver

        with driver.open_cluster(cluster.dask, job, client) as executor:
            yield executor
        return
    here = InProcess(job, client)
    try:
        if has_server():
            from . import on_prefect

            with on_prefect.as_tasks(here) as executor:
                yield executor
        else:
            yield here
    finally:
        here.drain()
        left_running = client.batches.describe_left_running()
        if left_running:
            say(left_running)
