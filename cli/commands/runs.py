"""`runs` and `show`."""

import sys
from datetime import date
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from ..app import DEFAULT_CONFIG, Config, RunName, app
from .run import parse_tags


@app.command
def runs(
    *,
    config: Config = DEFAULT_CONFIG,
    name: str | None = None,
    kind: Literal["manual", "scheduled", "pr", "student", "rejudge"] | None = None,
    status: Literal["running", "stopped", "failed", "partial", "complete", "damaged"] | None = None,
    since: date | None = None,
    until: date | None = None,
    tag: list[str] | None = None,
    last: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    format: Literal["table", "csv", "tsv", "json"] = "table",
) -> None:
    """List the stored runs, the newest first, with their status, date, cost, size and scores.

    Parameters
    ----------
    name
        Only runs with this name.
    kind
        Only runs of this kind.
    status
        Only runs with this status.
    since
        Only runs whose date is this day (YYYY-MM-DD) or later.
    until
        Only runs whose date is this day or earlier.
    tag
        Only runs with this KEY=VALUE. Can be repeated.
    last
        Only this many of the newest runs that match.
    format
        table is for reading. The others hold every system's score, and why a run stopped or failed.
    """
    from ...delivery.run_list import ListedRun, RunFilter, list_runs
    from ...delivery.terminal.query_output import write_result
    from ...delivery.terminal.runs import describe_runs
    from ...readers.project import locate_warehouse
    from ...warehouse.store import Warehouse

    tags = parse_tags(tag)
    found = list_runs(Warehouse(locate_warehouse(config)), RunFilter(name, kind, status, since, until, tags, last))
    if format == "table":
        print(describe_runs(found))
    else:
        write_result(list(ListedRun._fields), found, format, sys.stdout)


@app.command
def show(
    item: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    config: Config = DEFAULT_CONFIG,
    run: RunName = None,
) -> None:
    """Print one item of a run in full, with every response, score and reason.

    Parameters
    ----------
    item
        The item's id.
    """
    from ...delivery.terminal.item import describe_item
    from ...tasks.run.finding import find_run

    print(describe_item(find_run(config, run), item))
