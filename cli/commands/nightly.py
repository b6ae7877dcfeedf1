"""`serve`, `deploy` and `trigger`."""

from typing import Annotated, Literal

from cyclopts import Parameter, validators

from ..app import DEFAULT_CONFIG, Config, app
from .run import Tags, parse_tags

Deployment = Annotated[str | None, Parameter(help="The project's name on the Prefect server. By default its suite's.")]
Port = Annotated[int | None, Parameter(validator=validators.Number(gt=0, lt=65536))]


@app.command
def serve(*, config: Config = DEFAULT_CONFIG, port: Port = None, deployment: Deployment = None) -> None:
    """Run the project on its schedule, until stopped. Starts a Prefect server if none is configured.

    Parameters
    ----------
    port
        For the server that it starts. By default 4200, or any free port if that is taken.
    """
    from ...flows.orchestration.nightly import serve_project

    serve_project(config, port, deployment)


@app.command
def deploy(*, pool: str, config: Config = DEFAULT_CONFIG, deployment: Deployment = None) -> None:
    """Register the project and its schedule with a work pool of the Prefect server at PREFECT_API_URL.

    Parameters
    ----------
    pool
        The work pool. If there is none of this name, a process pool is made.
    """
    from ...flows.orchestration.nightly import deploy_project

    print(deploy_project(config, pool, deployment))


@app.command
def trigger(
    *,
    config: Config = DEFAULT_CONFIG,
    commit: str | None = None,
    name: str | None = None,
    kind: Literal["manual", "scheduled", "pr", "student"] | None = None,
    tag: Tags = None,
    deployment: Deployment = None,
) -> int:
    """Start a run of the served or deployed project, wait for it, and exit as it did.

    Parameters
    ----------
    commit
        Evaluate this commit of the project's repository, not the worker's own checkout.
    name
        A name to find the run by.
    kind
        By default manual, or pr with --commit.
    """
    from ...flows.orchestration.nightly import trigger_project

    summary, code = trigger_project(config, deployment, commit, name, kind, parse_tags(tag))
    print(summary)
    return code
