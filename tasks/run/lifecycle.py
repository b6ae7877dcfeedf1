"""Starting or resuming a run, and recording how it ended."""

import atexit
import datetime as dt
import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from ...errors import InputError, RunStopped, suggest
from ...llm.client import Client, ClientSettings
from ...log import say
from ...readers.project import Project
from ...schemas.base import KINDS, REJUDGE, STAGES, hash_text
from ...schemas.project import Settings
from ...schemas.state import ItemColumns, RunState
from ...schemas.suite import Suite
from ...warehouse import catalog
from ...warehouse.bucket import StorageError
from ...warehouse.locks import try_lock
from ...warehouse.manifest import Manifest
from ...warehouse.run import Run
from ...warehouse.spending import read_cost
from ...warehouse.store import JOURNAL, SEGMENTS, Warehouse
from ...warehouse.writer import remove_leftovers, update_run
from ..evaluation import Evaluation
from .hashes import episode_parts, library_versions, prompt_hashes, resume_key
from .outcome import explain_failure
from .project_files import watching_files
from .repository import read_commit
from .resuming import RunRequest, delivering
from .reuse import import_replies
from .shards import Executor, Job
from .stage import ActiveRun
from .stops import as_stop

OpenExecutor = Callable[[Job, Client], AbstractContextManager[Executor]]

_stale_catalogs: dict[str, Warehouse] = {}  # by location


@dataclass(frozen=True)
class Options:
    """What `saiten run` takes beside the project file."""

    name: str | None = None
    kind: str = "manual"
    until: str | None = None
    fresh: bool = False
    tags: dict[str, str] = field(default_factory=dict)
    slot: datetime | None = None  # when a schedule was due to start it
    source: Manifest | None = None  # the run whose responses are rejudged
    date: dt.date | None = None  # the day that it stands for, if that is not the slot's or today
    gate_base: str | None = None  # the id of the run that `--gate` names
    function_state: str | None = None  # names what the functions that were passed from Python read

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f'There is no kind of run "{self.kind}". {suggest(self.kind, KINDS)}')
        if self.until and self.until not in STAGES:
            raise InputError(f'There is no stage "{self.until}". {suggest(self.until, STAGES)}')

    @property
    def is_fresh(self) -> bool:
        return self.fresh or self.kind == "scheduled"

    @property
    def is_from_python(self) -> bool:
        """Such a run may be one of hundreds in a test suite, so it writes no report, and the catalog only at exit."""
        return self.function_state is not None

    @property
    def when(self) -> dt.date | datetime | None:
        """What gives the run its date. None if that is left to the clock."""
        return self.date or self.slot

    def list_stages(self, settings: Settings) -> list[str]:
        """The project's stages, as far as `until`."""
        wanted = STAGES[: STAGES.index(self.until or STAGES[-1]) + 1]
        return [stage for stage in settings.stages if stage in wanted]


def _name_slot(project: Project, options: Options) -> list[str]:
    """Each date and each slot is a new run. A scheduled run started by hand takes the last slot due, on its date."""
    if options.kind != "scheduled":
        return [options.date.isoformat()] if options.date else []
    schedule = project.settings.schedule
    if options.date:
        slot = schedule and schedule.slot_on(options.date, datetime.now(UTC))
    else:
        slot = options.slot or (schedule and schedule.last_slot())
    return [(slot.astimezone(UTC) if slot else options.date or dt.date.today()).isoformat()]


def client_settings(project: Project, warehouse: Warehouse, run_id: str) -> ClientSettings:
    journal = warehouse.local_dir / JOURNAL
    return ClientSettings(run_id, journal, warehouse.url(SEGMENTS), project.base_dir, project.settings.budget_usd)


def _describe_rubrics(suite: Suite) -> list[dict[str, Any]]:
    return [
        {
            "stage": stage,
            "rubric": code,
            "kind": "check" if rubric.check else "checklist" if rubric.checklist else "judged",
            "scale_min": suite.scale_of(rubric).min,
            "scale_max": suite.scale_of(rubric).max,
            "is_pass_fail": suite.scale_of(rubric).is_pass_fail,
            "weight": rubric.weight,
            "is_required": rubric.required,
            "has_own_scale": rubric.own_scale is not None,
        }
        for stage in ("judge", "quality")
        for code, rubric in suite.all_rubrics(stage).items()
    ]


def _describe_new_run(evaluation: Evaluation, options: Options) -> Manifest:
    project = evaluation.project
    inputs = evaluation.inputs
    now = datetime.now(UTC)
    (git_sha, is_dirty) = read_commit(project.base_dir)
    key_parts = (options.kind, options.is_fresh, git_sha, options.function_state, *_name_slot(project, options))
    new = Manifest(
        run_id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        resume_key=resume_key(evaluation, options.name, *key_parts),
        rubrics=_describe_rubrics(project.suite),
        inline_suite=project.suite_arguments and project.suite.model_dump(mode="json", exclude_unset=True),
        name=options.name,
        kind=options.kind,
        suite=project.suite.name,
        started_at=now,
        date=inputs.today,
        due_at=None if options.date else options.slot,
        is_dated=options.when is not None,
        git_sha=git_sha,
        is_dirty=is_dirty,
        tags=options.tags,
        scale_min=project.suite.scale.min,
        scale_max=project.suite.scale.max,
        config=project.settings.model_dump(mode="json", exclude_defaults=True),
        prompt_hashes=prompt_hashes(evaluation),
        versions=library_versions(),
        state=RunState(item_columns=ItemColumns(withheld=inputs.withheld), episode_parts=episode_parts(evaluation)),
    )
    if options.kind == "scheduled":
        new.state.night_key = resume_key(evaluation, None, *key_parts) if options.name else new.resume_key
    return _as_rejudged(new, options.source) if options.source else new


def _as_rejudged(new: Manifest, source: Manifest) -> Manifest:
    """Its commit, tags, items and systems are those that made the responses."""
    config = new.config | {key: source.config[key] for key in ("items", "systems") if key in source.config}
    config["models"] = source.config.get("models", {}) | new.config.get("models", {})
    changes = source.model_dump(include={"git_sha", "is_dirty", "tags"}) | {
        "kind": REJUDGE,
        "rejudged_from": source.run_id,
        "resume_key": hash_text(new.resume_key, source.run_id),
        "state": new.state.changed(original_kind=source.original_kind, episode_parts=source.state.episode_parts),
        "config": config,
    }
    return new.model_copy(update=changes)


def request_run(evaluation: Evaluation, options: Options) -> RunRequest:
    project = evaluation.project
    new = _describe_new_run(evaluation, options)
    stages = options.list_stages(project.settings)
    return RunRequest(Warehouse(project.warehouse), project, new, stages, options.gate_base)


def wait_for_night(evaluation: Evaluation, options: Options, command: ExitStack) -> Run | None:
    """Scheduled runs of one night take turns. Returns the run of a process that did the night while this one waited."""
    if options.kind != "scheduled":
        return None
    request = request_run(evaluation, options)
    with _reaching(request.warehouse):
        done = request.wait_for_night(command)
    if done is None:
        return None
    say(
        f"Run {done.title} has just finished for this date, so no system is asked. To run it again, repeat the command."
    )
    return Run(request.warehouse, done)


@contextmanager
def open_run(
    evaluation: Evaluation, options: Options, open_executor: OpenExecutor, command: ExitStack
) -> Iterator[ActiveRun]:
    """Work on a new or resumed run. However the block ends, the run's status says how.

    The run stays locked until `command` closes. Unless that closes without an error, the same command resumes the run.
    """
    project = evaluation.project
    request = request_run(evaluation, options)
    warehouse = request.warehouse
    with _reaching(warehouse), ExitStack() as held:
        manifest = request.claim(command)
        run_id = manifest.run_id
        held.callback(_refresh_catalog_at_exit if options.is_from_python else _refresh_catalog, warehouse)
        job = Job(project, client_settings(project, warehouse, run_id))
        client = None
        try:
            with as_stop(warehouse.location), ExitStack() as working:
                if request.has_programs:
                    working.enter_context(watching_files(warehouse, run_id, project, run_id == request.new.run_id))
                client = working.enter_context(closing(Client(job.calls)))
                working.push(partial(_note_calls_on_error, client))
                warehouse.on_lapse = client.stop
                import_replies(client)
                executor = working.enter_context(open_executor(job, client))
                run = ActiveRun(evaluation, warehouse, manifest, client, executor, options.is_fresh)
                yield run
        except BaseException as error:
            with suppress(OSError, StorageError):
                detail = str(error) if isinstance(error, RunStopped | InputError) else f"It crashed: {error!r}"
                _end(warehouse, run_id, client, "stopped", detail)
            raise
        detail = explain_failure(run)
        is_whole = set(project.settings.stages) <= set(run.manifest.whole_stages)
        status = "failed" if detail else "complete" if is_whole else "partial"
        command.enter_context(delivering(warehouse, run_id, is_partial=status == "partial"))
        run.manifest = _end(warehouse, run_id, client, status, detail)


def _reaching(warehouse: Warehouse) -> AbstractContextManager[None]:
    """A bucket that cannot be used is bad input. Losing it inside the block is a stop."""
    if warehouse.bucket:
        warehouse.bucket.check()
    return as_stop(warehouse.location)


@contextmanager
def hold_run(warehouse: Warehouse, run_id: str) -> Iterator[Manifest]:
    """Hold a stored run, to add to it. Its status stays as it is."""
    with as_stop(warehouse.location), try_lock(warehouse, run_id, say) as is_held:
        if not is_held:
            raise InputError(f"Run {run_id} is in use by another process. Wait for it, or name another with --run.")
        run = warehouse.find_run(run_id)  # again, since it may have changed before it was held
        remove_leftovers(warehouse, run)
        try:
            yield run
        finally:
            _refresh_catalog(warehouse)


@contextmanager
def open_stored(
    evaluation: Evaluation, run_id: str, name_attempt: Callable[[Manifest], str], open_executor: OpenExecutor
) -> Iterator[ActiveRun]:
    """Hold a stored run, and make calls for it. The attempt has its own name in the journal, and so its own budget."""
    project = evaluation.project
    warehouse = Warehouse(project.warehouse)
    with hold_run(warehouse, run_id) as manifest:
        job = Job(project, client_settings(project, warehouse, f"{run_id}-{name_attempt(manifest)}"))
        try:
            with closing(Client(job.calls)) as client, open_executor(job, client) as executor:
                yield ActiveRun(evaluation, warehouse, manifest, client, executor, is_fresh=False)
        finally:
            run = warehouse.find_run(run_id)
            cost_usd = _find_cost(warehouse, run)
            if cost_usd != run.cost_usd:
                update_run(warehouse, run, cost_usd=cost_usd)


def _note_calls_on_error(client: Client, error_type: type[BaseException] | None, *_: object) -> None:
    """Keep what the rows of the stage that stopped would have said."""
    if error_type:
        with suppress(RunStopped):
            client.note_reused()


def _find_cost(warehouse: Warehouse, run: Manifest) -> float | None:
    """A journal that was deleted does not lower it."""
    cost_usd = read_cost(warehouse.local_dir / JOURNAL, run.run_id)
    if cost_usd is None or any(row["cost_usd"] is None for row in warehouse.rows(run, "stages")):
        return None
    return max(cost_usd, run.cost_usd or 0.0)


def _end(warehouse: Warehouse, run_id: str, client: Client | None, status: str, detail: str | None) -> Manifest:
    run = warehouse.find_run(run_id)
    cost_usd = _find_cost(warehouse, run) if client else run.cost_usd
    return update_run(
        warehouse, run, status=status, status_detail=detail, finished_at=datetime.now(UTC), cost_usd=cost_usd
    )


def _refresh_catalog(warehouse: Warehouse) -> None:
    if warehouse.bucket:  # it would download every run, on a machine that may never be asked a query
        return
    try:
        catalog.rebuild(warehouse)
    except (OSError, InputError) as error:
        say(f"{catalog.FILE_NAME} could not be brought up to date ({error}). `saiten sql` tries again.")


def _refresh_catalog_at_exit(warehouse: Warehouse) -> None:
    """A query through Saiten does not wait for this, but a program that opens the file itself does."""
    _stale_catalogs[warehouse.location] = warehouse


@atexit.register
def _refresh_stale_catalogs() -> None:
    for warehouse in _stale_catalogs.values():
        if warehouse.local_dir.is_dir():
            _refresh_catalog(warehouse)
