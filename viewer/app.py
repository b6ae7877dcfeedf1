"""The viewer's routes, and what a browser is told when one fails."""

from collections.abc import Awaitable, Callable
from functools import partial

import anyio
import duckdb
import orjson
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..delivery.cases import read_cases
from ..delivery.report.page import render_page
from ..delivery.report.reading.item import render_case
from ..errors import InputError
from ..flows.reporting import find_suite
from ..schemas.comparison import GateResult
from ..warehouse.bucket import StorageError
from ..warehouse.damage import DamagedFile
from ..warehouse.run import Run
from ..wording import printable
from .guard import Guard
from .labelling.routes import label_assets, labelling_routes
from .runs_page import render_problem, render_runs
from .site import Site


def make_app(site: Site, labelling_site: Site, token: str, opening_token: str) -> ASGIApp:
    """Labels have a site of their own, so that a slow request never holds one up."""
    reading = _serve_site(site)
    labelling = _serve_site(labelling_site)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        app = labelling if scope["path"].endswith(("/label", "/label/response")) else reading
        await app(scope, receive, send)

    return Guard(dispatch, token, opening_token)


def _serve_site(site: Site) -> ASGIApp:
    routes = [
        Route("/", partial(_runs, site)),
        Route("/runs/{run_id}", partial(_run, site)),
        Route("/runs/{run_id}/responses", partial(_responses, site)),
        Route("/runs/{run_id}/item", partial(_item, site)),
        *labelling_routes(site),
    ]
    expected = (HTTPException, InputError, duckdb.Error, OSError)
    handlers = dict.fromkeys(expected, partial(_explain, site)) | {Exception: _admit_bug}
    return _one_at_a_time(Starlette(routes=routes, exception_handlers=handlers))


def _one_at_a_time(app: ASGIApp) -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    """A DuckDB connection serves one query at a time."""
    lock = anyio.Lock()

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async with lock:
            await app(scope, receive, send)

    return serve


def _runs(site: Site, request: Request) -> Response:
    site.reread_manifests()
    return HTMLResponse(render_runs(site))


def _run(site: Site, request: Request) -> Response:
    run, base = _find_runs(site, request)
    run.manifest.require_texts("read in the viewer")
    gate = _compare(site, base, run, request.query_params.get("tolerance", "")) if base else None
    return HTMLResponse(
        render_page(run, find_suite(site.config, run), gate, is_served=True, **label_assets("label-here.js"))
    )


def _responses(site: Site, request: Request) -> Response:
    page = site.responses(*_find_runs(site, request)).page(request.query_params)
    return Response(orjson.dumps(page), media_type="application/json")


def _item(site: Site, request: Request) -> Response:
    run, base = _find_runs(site, request)
    item_id = request.query_params.get("id", "")
    case = next(read_cases(site.responses(run, base).db, run, [item_id], find_suite(site.config, run), base), None)
    if not case:
        raise HTTPException(404, f'Run {run.manifest.title} has no item "{item_id}".')
    # Only a part of a page, so it has no policy of its own for when its address is opened.
    return HTMLResponse(render_case(case), headers={"Content-Security-Policy": "default-src 'none'"})


def _find_runs(site: Site, request: Request) -> tuple[Run, Run | None]:
    base = request.query_params.get("base")
    return site.find_run(request.path_params["run_id"]), site.find_run(base) if base else None


def _compare(site: Site, base: Run, run: Run, tolerance: str) -> GateResult | str:
    """The comparison, or why there can be none."""
    try:
        drop = float(tolerance) if tolerance else None
    except ValueError:
        raise InputError(f'The tolerance "{tolerance}" is not a number. Give a drop in points, such as 0.2.') from None
    return site.compare(base, run, drop)


def _explain(site: Site, request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _problem(request, error.detail, error.status_code)
    if isinstance(error, InputError) and not isinstance(error, DamagedFile):
        return _problem(request, str(error), 503 if isinstance(error, StorageError) else 400)
    try:
        if not isinstance(error, DamagedFile):  # DuckDB's own message names neither the run nor the fix
            site.check_last_used()
    except (DamagedFile, StorageError) as damage:
        error = damage
    finally:
        site.close()  # so that a restored file is read again
    if isinstance(error, duckdb.Error):
        raise error
    return _problem(request, str(error), 503)


def _admit_bug(request: Request, error: Exception) -> Response:
    return _problem(request, "Saiten crashed. This is a bug: report it with the lines in the viewer's terminal.", 500)


def _problem(request: Request, message: str, status: int) -> Response:
    """A page where an address was opened, and plain text where a script asked."""
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(render_problem(printable(message)), status)
    return PlainTextResponse(printable(message), status)
