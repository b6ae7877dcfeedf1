"""The flow that a deployment runs, in a process of its own. Deployments store its module path: never move it."""

import datetime as dt
import logging
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal

from prefect import flow, get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Cancelled, Completed, Failed

from .. import log
from ..delivery.terminal.progress import Stderr
from ..errors import InputError, RunStopped
from ..log import LOG
from ..masking import mask
from ..sharing import shared_error
from .orchestration.flow_runs import EXIT_CODE, is_superseded, mark_others_crashed, name_flow_run
from .orchestration.on_prefect import MAIN_FLOW, logging_to_flow_run
from .orchestration.withholding import RunEnded

_SKIPPED = "A later scheduled run is already due. To backfill this one: saiten trigger --kind scheduled --date {day}"


def _post_crash(flow: Any, flow_run: FlowRun, state: State) -> None:
    """The worker calls this when the run's process died without reporting, as when memory runs out."""
    from ..delivery.notify import prepare_notice

    given = flow_run.parameters
    kind = "scheduled" if flow_run.auto_scheduled else given["kind"]
    prepare_notice(given["config"], given.get("name"), kind, given.get("webhook_env")).post("crashed", state.message)


@flow(name=MAIN_FLOW, persist_result=False, on_crashed=[_post_crash])
def run_deployed(
    config: str,
    kind: str = "manual",
    name: str | None = None,
    tags: dict[str, str] | None = None,
    commit: str | None = None,
    webhook_env: str | None = None,
    rejudge: str | None = None,
    gate: dict[str, Any] | None = None,
    date: dt.date | None = None,
    until: Literal["generate", "quality", "collect", "judge", "explain", "export"] | None = None,
    fresh: bool = False,
) -> State:
    """Evaluate a Saiten project. To backfill a night, set `kind` to scheduled and give its `date`.

    `webhook_env` is used only if the project file can no longer be read.
    """
    context = FlowRunContext.get()
    assert context and context.flow_run
    flow_run = context.flow_run
    log.audience = Stderr()
    with get_client(sync_client=True) as client, logging_to_flow_run():
        day = name_flow_run(client, flow_run, name, date)
        mark_others_crashed(client, flow_run)
        if is_superseded(client, flow_run):
            return Cancelled(name="Skipped", message=_SKIPPED.format(day=day))
        due_at = flow_run.expected_start_time if flow_run.auto_scheduled else None
        options = {"name": name, "kind": "scheduled" if due_at else kind, "until": until, "fresh": fresh}
        options |= {"tags": tags or {}, "slot": due_at, "date": date}
        try:
            with _interrupted_once():
                message, code = _run(Path(config), options, commit, webhook_env, rejudge, gate)
        except (InputError, RunStopped) as error:
            print(error, file=sys.stderr, flush=True)  # in full, since this output stays on the worker's machine
            message = shared_error(error)
            code = 2 if isinstance(error, InputError) else 3
        except KeyboardInterrupt:
            message = "Interrupted."
            code = 3
        except Exception as error:
            print(mask(traceback.format_exc()), file=sys.stderr, flush=True)
            raise RunEnded(f"Saiten crashed: {shared_error(error)}") from None
        LOG.log(logging.ERROR if code else logging.INFO, message)
        client.update_flow_run_labels(flow_run.id, {EXIT_CODE: code})
    print(message, flush=True)
    return (Failed if code else Completed)(message=message)


@contextmanager
def _interrupted_once() -> Iterator[None]:
    """Ctrl-C on `serve` arrives twice, from the terminal and as SIGTERM. The second must not cut the clean-up short."""
    is_stopping = False

    def interrupt(*_: object) -> None:
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        is_stopping = True  # all that is left is to tell the server


def _run(
    config: Path,
    given: dict[str, Any],
    commit: str | None,
    webhook_env: str | None,
    rejudge: str | None,
    gate: dict[str, Any] | None,
) -> tuple[str, int]:
    from ..delivery.terminal.summary import summarise_for_sharing
    from ..readers.project import locate_warehouse
    from ..tasks.run.checkout import checked_out
    from ..tasks.run.lifecycle import Options
    from .gated import GateOptions, run_gated
    from .pipeline import run_project
    from .rejudge import rejudge_base

    options = Options(**given)
    if config.parent.is_dir():
        os.chdir(config.parent)  # a worker starts us in a temporary folder, where a relative warehouse would be lost
    with ExitStack() as held:
        if commit:
            os.environ["SAITEN_WAREHOUSE"] = locate_warehouse(config)
            config = held.enter_context(checked_out(config, commit))
        if gate:
            wanted = GateOptions(**gate, rejudge=rejudge)
            return run_gated(config, options, wanted, held, webhook_env, summarise_for_sharing)
        run = run_project(config, options, webhook_env, command=held)
        base = rejudge_base(config, rejudge, run)
        if run.failed_check:
            print(run.failed_check, file=sys.stderr, flush=True)
        summaries = map(summarise_for_sharing, filter(None, [run, base]))
        return "\n\n".join(summaries), int(bool(run.failed_check))
