"""The viewer's own pages: the list of runs, and the one that explains an error."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..delivery.report.assets import templates
from ..delivery.report.page import render_frame
from ..delivery.run_list import DAMAGED, ListedRun, list_runs
from ..delivery.wording import count, dollars, figure, on_scale
from ..schemas.base import PASS_FAIL
from .site import Site

_FOLDER = Path(__file__).with_name("web")


def render_runs(site: Site) -> bytes:
    listed = list_runs(site.warehouse)
    pruned = {run.run_id for run in site.warehouse.runs() if run.pruned_at}
    rows = [_describe(run, is_pruned=run.run_id in pruned) for run in listed]
    costs = [run.cost_usd for run in listed if run.cost_usd is not None]
    summary = count(len(listed), "run")
    if costs:
        summary += f", {'' if len(costs) == len(listed) else 'at least '}{dollars(sum(costs))} in all"
    body = _macros().runs(site.warehouse.location, summary, rows)
    script, style = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("runs.js", "runs.css"))
    return render_frame("Runs", Markup(body), script=script, style=style)


def render_problem(message: str) -> bytes:
    style = (_FOLDER / "runs.css").read_text(encoding="utf-8")
    return render_frame("Cannot be shown", Markup(_macros().problem(message)), style=style)


def _describe(run: ListedRun, *, is_pruned: bool) -> dict[str, Any]:
    scores = [
        (system, on_scale(PASS_FAIL, score) if run.is_pass_rate else figure(score))
        for system, score in run.scores.items()
    ]
    is_readable = run.status != DAMAGED and not is_pruned
    return run._asdict() | {
        "scores": scores,
        "cost": "-" if run.cost_usd is None else dollars(run.cost_usd),
        "is_pruned": is_pruned,
        "is_readable": is_readable,
    }


@cache
def _macros() -> Any:
    return templates().overlay(loader=jinja2.FileSystemLoader(_FOLDER)).get_template("runs.html").module
