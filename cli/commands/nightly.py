"""`serve`, `deploy` and `trigger`."""

from typing import Annotated

from cyclopts import Parameter, validators

from ..app import DEFAULT_CONFIG, Config, app
from .run import Date, Kind, Stage, Tags, check_gate_flags, parse_tags

Deployment = Annotated[str | None, Parameter(help="The Prefect deployment's name. By default from the suite's name.")]
Port = Annotated[int | None, Parameter(validator=validators.Number(gt=0, lt=65536))]


@app.command
def serve(*, config: Config = DEFAULT_CONFIG, port: Port = None, deployment: Deployment = None) -> None:
    """Run the project on its schedule, until stopped. Starts a Prefect server if none is configured.

    Parameters
    ----------
    port
        The port of the Prefect server that it starts. By default 4200, or any free port if that is taken.
    """
    from ...flows.orchestration.nightly import serve_project

    serve_project(config, port, deployment)


@app.command
def deploy(*, pool: str, config: Config = DEFAULT_CONFIG, deployment: Deployment = None) -> None:
    """Register the project and its schedule with a work pool of your Prefect server.

    The server is the one that Prefect is set to use: by PREFECT_API_URL, a settings file or the active profile.

    Parameters
    ----------
    pool
        The work pool. If there is none of this name, a process pool is created.
    """
    from ...flows.orchestration.nightly import deploy_project

    print(deploy_project(config, pool, deployment))


@app.command
def trigger(
    *,
    config: Config = DEFAULT_CONFIG,
    commit: str | None = None,
    name: str | None = None,
    kind: Kind | None = None,
    date: Date = None,
    until: Stage | None = None,
    fresh: bool = False,
    tag: Tags = None,
    rejudge: str | None = None,
    gate: str | None = None,
    tolerance: float | None = None,
    strict: bool = False,
    deployment: Deployment = None,
) -> int:
    """Start a run of the served or deployed project, wait for it, and exit with its exit code.

    Parameters
    ----------
    commit
        Evaluate this commit of the project's repository, not the worker's own checkout.
    name
        A name for the run, which other commands accept in place of its id.
    kind
        By default manual, or pr with --commit.
    until
        Stop after this stage.
    fresh
        Ask the systems for new responses to the test items, instead of reusing cached ones.
    rejudge
        A baseline run. If it was judged differently from this run, score its responses again with today's judging.
        The rejudged run takes the baseline's name, so that the gate can compare the two.
    gate
        A baseline run. Ask only as many items as it takes to settle the gate against it, as in `run --gate`.
    tolerance
        With --gate, the largest drop in score that is acceptable.
    strict
        With --gate, exit with 1 when the result is inconclusive, too.
    """
    from ...flows.orchestration.nightly import trigger_project
    from ...schemas.nightly import read_date

    check_gate_flags(gate, tolerance, strict)
    wanted = None if gate is None else {"base": gate, "tolerance": tolerance, "strict": strict}
    day = read_date(date)
    optional = {"rejudge": rejudge, "gate": wanted, "date": day and day.isoformat(), "until": until, "fresh": fresh}
    summary, code = trigger_project(config, deployment, commit, name, kind, parse_tags(tag), **optional)
    print(summary)
    return code
