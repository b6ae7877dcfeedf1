"""Erasing what the server of `saiten serve` keeps about runs. A failure's cause may quote an item or a response."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from ...errors import RunStopped
from ...llm.journal.database import overwrite_deleted

_OVERLAPPING = """
insert or ignore into erased
select id from flow_run where start_time <= :end and coalesce(end_time, updated) >= :start
"""
_OF_ERASED = "flow_run_id in (select id from erased)"
_EVENTS = """
create temp table erased_events as
select event_id from event_resources where resource_id in (select 'prefect.flow-run.' || id from erased)
"""
# Prefect's API can neither clear a state's message nor delete an event, and its server need not be running.
_STATEMENTS = (
    f"delete from log where {_OF_ERASED}",
    f"delete from artifact_collection where {_OF_ERASED}",
    f"update artifact set data = null, description = null where {_OF_ERASED}",
    f"update flow_run_state set message = null, data = null where {_OF_ERASED}",
    "update task_run_state set message = null, data = null "
    f"where task_run_id in (select id from task_run where {_OF_ERASED})",
    _EVENTS,
    "delete from events where id in (select event_id from erased_events)",
    "delete from event_resources where event_id in (select event_id from erased_events)",
)


def erase_history(home: Path, periods: Sequence[tuple[datetime, datetime]]) -> None:
    """Erase the logs, messages, artifacts and events of the flow runs in these periods. Their states and times stay."""
    path = home / "prefect.db"
    if not path.is_file():
        return
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as db:
            with db:
                db.execute("begin immediate")
                db.execute("create temp table erased (id text primary key)")
                db.executemany(
                    _OVERLAPPING, [{"start": _as_stored(start), "end": _as_stored(end)} for start, end in periods]
                )
                for statement in _STATEMENTS:
                    db.execute(statement)
            overwrite_deleted(db)
    except sqlite3.Error as error:
        raise RunStopped(
            f"Prefect's history, {path}, could not be cleared: {error}. Stop `saiten serve` first. If that is not "
            f"enough, delete {home}, which holds no results."
        ) from None
    if (home / "server.log").is_file():
        (home / "server.log").write_bytes(b"")  # it quotes any request that the server failed on


def _as_stored(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"
