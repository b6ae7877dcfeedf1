"""`check` and `run`."""

from contextlib import ExitStack
from typing import Annotated, Literal

from cyclopts import Parameter

from ...errors import InputError
from ..app import DEFAULT_CONFIG, Config, app

Kind = Literal["manual", "scheduled", "pr", "student"]
Stage = Literal["generate", "quality", "collect", "judge", "explain", "export"]
Date = Annotated[
    str | None,
    Parameter(help="YYYY-MM-DD: the day that the run stands for. With --kind scheduled, it backfills that night."),
]
Tags = Annotated[list[str] | None, Parameter(help="KEY=VALUE, stored with the run. May be repeated.")]


def parse_tags(tags: list[str] | None) -> dict[str, str]:
    bad = [tag for tag in tags or [] if "=" not in tag[1:]]
    if bad:
        raise InputError(f"--tag {bad[0]}: write it as KEY=VALUE.")
    return dict(tag.split("=", 1) for tag in tags or [])


def check_gate_flags(gate: str | None, tolerance: float | None, strict: bool) -> None:
    if gate is None and (tolerance is not None or strict):
        raise InputError("--tolerance and --strict are for a gate. Name its base with --gate BASE.")


@app.command
def check(
    *,
    config: Config = DEFAULT_CONFIG,
    kind: Kind | None = None,
    date: Date = None,
    fresh: bool = False,
    show: bool = False,
) -> None:
    """Validate the project, list where each column goes, and estimate a run's calls and cost. Calls no model.

    Parameters
    ----------
    kind
        The kind of run to estimate for, as in `run --kind`.
    fresh
        Estimate for `run --fresh` or, if the project has a schedule, for a scheduled run.
    show
        Also print the first item's requests, to each system and each judge.
    """
    from ...delivery.terminal.plan import describe_plan
    from ...delivery.terminal.requests import describe_requests
    from ...flows.rehearsal import plan_run
    from ...schemas.nightly import read_date

    plan = plan_run(config, kind, read_date(date), fresh, show)
    print(describe_plan(plan))
    if show:
        print(f"\n{describe_requests(plan.requests)}")


@app.command
def run(
    *,
    config: Config = DEFAULT_CONFIG,
    name: str | None = None,
    kind: Kind = "manual",
    date: Date = None,
    until: Stage | None = None,
    fresh: bool = False,
    tag: Tags = None,
    rejudge: str | None = None,
    gate: str | None = None,
    tolerance: float | None = None,
    strict: bool = False,
) -> int:
    """Run the evaluation, or resume it if it was left unfinished.

    Parameters
    ----------
    name
        A name for the run, which other commands accept in place of its id.
    kind
        What the run is for. Only manual and scheduled runs count as the latest run. A scheduled run implies --fresh.
    until
        Stop after this stage.
    fresh
        Ask the systems for new responses to the test items, instead of reusing cached ones.
    rejudge
        A baseline run. If it was judged differently from this run, score its responses again with today's judging.
        The rejudged run takes the baseline's name, so that the gate can compare the two.
    gate
        The id or name of a baseline run. Ask only as many items as it takes to settle the gate against it, and exit
        as `saiten gate` does.
    tolerance
        With --gate, the largest drop in score that is acceptable, as in `saiten gate`.
    strict
        With --gate, exit with 1 when the result is inconclusive, too.
    """
    from ...delivery.terminal.summary import summarise
    from ...flows.gated import GateOptions, run_gated
    from ...flows.pipeline import run_project
    from ...flows.rejudge import rejudge_base
    from ...schemas.nightly import read_date
    from ...tasks.run.lifecycle import Options

    check_gate_flags(gate, tolerance, strict)
    options = Options(name, kind, until, fresh, parse_tags(tag), date=read_date(date))
    with ExitStack() as command:
        if gate is not None:
            text, code = run_gated(config, options, GateOptions(gate, tolerance, strict, rejudge), command)
            print(text, flush=True)
            return code
        result = run_project(config, options, command=command)
        print(summarise(result), flush=True)
        base = rejudge_base(config, rejudge, result)
        if base:
            print(f"\n{summarise(base)}", flush=True)
    return int(bool(result.failed_check))


@app.command
def rejudge(run: str, /, *, config: Config = DEFAULT_CONFIG, name: str | None = None) -> int:
    """Score a stored run's responses under today's judging, in a new run. No system is asked.

    Parameters
    ----------
    run
        The id or name of the run whose items and responses are scored.
    name
        A name for the new run, which other commands accept in place of its id.
    """
    from ...delivery.terminal.summary import summarise
    from ...flows.rejudge import rejudge_run

    result = rejudge_run(config, run, name)
    print(summarise(result))
    return int(bool(result.failed_check))
