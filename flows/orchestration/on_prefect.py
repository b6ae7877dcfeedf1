"""Flows and tasks on a Prefect server. Importing Prefect takes two seconds, so import this only if there is one."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, Generic, TypeVar
from uuid import UUID

from prefect import flow, get_client, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.exceptions import TerminationSignal
from prefect.logging.handlers import APILogHandler

from ...errors import InputError, Interrupted, quieten_prefect
from ...log import LOG
from ...tasks.run.shards import Executor, Outcome, Pending, Shard
from .withholding import RunEnded, restoring_errors, withholding_errors

T = TypeVar("T")

MAIN_FLOW = "saiten"

_MOST_OPEN_SHARDS = 256

quieten_prefect()


def check_server() -> None:
    with get_client(sync_client=True) as client:
        try:
            client.read_flows(limit=1)
        except Exception as error:
            raise InputError(
                f"The Prefect server at {client.api_url.host} does not answer ({type(error).__name__}). It is set by "
                "PREFECT_API_URL or in Prefect's settings, which `prefect config view` shows.\n"
                "Start it, or check PREFECT_API_AUTH_STRING. To run without it, set PREFECT_API_URL to an empty value."
            ) from None


class _NotPickled(Generic[T]):
    """Keeps a flow's body, which holds files and locks, out of the copy that Prefect pickles for a Dask worker."""

    def __init__(self, body: Callable[[], T]) -> None:
        self.body = body

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()


@contextmanager
def _stopping_on_signals() -> Iterator[None]:
    """Prefect would show Ctrl-C or SIGTERM as a crash. Raise RunStopped instead: the run can be resumed."""
    try:
        yield
    except (KeyboardInterrupt, TerminationSignal):
        raise Interrupted() from None


class _FlowRunLog(APILogHandler):
    """It names its flow run, since a line may come from a thread that has no Prefect context."""

    def __init__(self, flow_run_id: UUID) -> None:
        super().__init__()
        self._flow_run_id = flow_run_id

    def emit(self, record: logging.LogRecord) -> None:
        record.flow_run_id = self._flow_run_id
        super().emit(record)


@contextmanager
def logging_to_flow_run() -> Iterator[None]:
    """Send what is said on stderr to the current flow run's log. A stage's lines go to its parent's log too."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    handler = _FlowRunLog(context.flow_run.id)
    LOG.addHandler(handler)
    try:
        yield
    except RunEnded as error:
        handler.handle(LOG.makeRecord(LOG.name, logging.ERROR, "", 0, str(error), (), None))
        raise
    finally:
        LOG.removeHandler(handler)
        if not LOG.handlers:
            handler.flush()


def call_as_flow(name: str, run_name: str, body: Callable[[], T]) -> T:
    """The flow takes no parameters, since Prefect would send them to the server."""
    context = FlowRunContext.get()
    if context and context.flow and context.flow.name == name:
        return body()  # a deployment has already started this flow
    held = _NotPickled(body)

    @flow(name=name, flow_run_name=run_name.replace("{", "{{").replace("}", "}}"), persist_result=False)
    def run_body() -> T:
        with logging_to_flow_run(), withholding_errors(), _stopping_on_signals():
            return held.body()

    with _stopping_on_signals(), restoring_errors():
        return run_body()


def publish_artifact(key: str, markdown: str) -> None:
    create_markdown_artifact(markdown, key=key)


class _AsTasks:
    """Shows each shard as a Prefect task. The task only waits, while `inner` does the work."""

    def __init__(self, inner: Executor, threads: ThreadPoolExecutor) -> None:
        self.window = inner.window
        self.workers = inner.workers
        self._threads = threads

        @task(name="shard", cache_policy=NO_CACHE, persist_result=False)
        def run_shard(shard: Shard) -> Outcome:
            with withholding_errors():
                return inner.submit(shard).result()

        self._task = run_shard

    def submit(self, shard: Shard) -> Pending:
        return self._threads.submit(copy_context().run, self._run, shard)

    def _run(self, shard: Shard) -> Outcome:
        with restoring_errors():
            return self._task(shard)


@contextmanager
def as_tasks(inner: Executor) -> Iterator[Executor]:
    threads = ThreadPoolExecutor(_MOST_OPEN_SHARDS)
    try:
        yield _AsTasks(inner, threads)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
