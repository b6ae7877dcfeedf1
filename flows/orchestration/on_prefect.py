"""Flows and tasks on a Prefect server. Importing Prefect takes two seconds, so it waits until there is a server."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, Generic, TypeVar

from prefect import flow, get_client, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.exceptions import CancelledRun, FailedRun, TerminationSignal

from ...errors import InputError, RunStopped
from ...tasks.run.shards import Executor, Outcome, Pending, Shard

T = TypeVar("T")

CHAIN = "saiten"

_MOST_OPEN_SHARDS = 256


def _is_news(record: logging.LogRecord) -> bool:
    """An error reaches our caller, who reports it once, and the run's state holds it. Prefect would repeat it."""
    error = record.exc_info[1] if record.exc_info else None
    is_ours = type(error).__module__.partition(".")[0] == "saiten" or isinstance(error, FailedRun | CancelledRun)
    return not is_ours and not record.getMessage().startswith("Finished in state")


logging.getLogger("prefect.flow_runs").addFilter(_is_news)
logging.getLogger("prefect.task_runs").addFilter(_is_news)


def check_server(place: str) -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_flows(limit=1)
        except Exception as error:
            raise InputError(
                f"The Prefect server set in {place} does not answer ({type(error).__name__}).\n"
                "Start it, or check PREFECT_API_AUTH_STRING. To run without it, set PREFECT_API_URL to an empty value."
            ) from None


class _StaysHere(Generic[T]):
    """Prefect pickles a task's flow for a Dask worker, which never calls it. The body holds open files and locks."""

    def __init__(self, body: Callable[[], T]) -> None:
        self.body = body

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Prefect would show Ctrl-C or SIGTERM as a crash. It is a stop, which the same command resumes."""
    try:
        yield
    except (KeyboardInterrupt, TerminationSignal):
        raise RunStopped("Interrupted.") from None


def call_as_flow(name: str, run_name: str | None, body: Callable[[], T]) -> T:
    """The flow takes no parameters, since Prefect would send them to the server."""
    if (context := FlowRunContext.get()) and context.flow and context.flow.name == name:
        return body()  # a deployment's flow run is the chain
    held = _StaysHere(body)

    @flow(name=name, flow_run_name=run_name and run_name.replace("{", "{{").replace("}", "}}"), persist_result=False)
    def run_body() -> T:
        with _stopping_on_signals():
            return held.body()

    with _stopping_on_signals():
        return run_body()


def publish_artifact(key: str, markdown: str) -> None:
    create_markdown_artifact(markdown, key=key)


class _AsTasks:
    """Each shard is a task, whose thread only waits for another executor."""

    def __init__(self, inner: Executor, threads: ThreadPoolExecutor) -> None:
        self.window, self.workers, self._threads = inner.window, inner.workers, threads

        @task(name="shard", cache_policy=NO_CACHE, persist_result=False)
        def run_shard(shard: Shard) -> Outcome:
            return inner.submit(shard).result()

        self._task = run_shard

    def submit(self, shard: Shard) -> Pending:
        return self._threads.submit(copy_context().run, self._task, shard)


@contextmanager
def as_tasks(inner: Executor) -> Iterator[Executor]:
    threads = ThreadPoolExecutor(_MOST_OPEN_SHARDS)
    try:
        yield _AsTasks(inner, threads)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
