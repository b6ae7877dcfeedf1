"""A run in a notebook: a progress bar while it works, and its leaderboard when it is done."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from importlib import import_module

from ..log import Audience
from ..schemas.progress import Step
from ..warehouse.run import Run
from .blocks import Section
from .report.assets import render
from .sections.activity import headline, notices
from .sections.leaderboard import standings
from .terminal.progress import describe_step

_FIRST_DRAW_S = 1.0
_DRAW_EVERY_S = 0.25


class Notebook(Audience):
    """Shows a bar for each step that takes over a second, and no message."""

    @contextmanager
    def follow(self, step: Step) -> Iterator[Callable[[], None]]:
        bar = import_module("IPython.display").DisplayHandle()
        next_draw_at = time.monotonic() + _FIRST_DRAW_S
        is_shown = False

        def draw() -> None:
            text = describe_step(step)
            html = f'<progress max="{step.total}" value="{step.tally.done}"></progress> {escape(text)}'
            (bar.update if is_shown else bar.display)({"text/html": html, "text/plain": text}, raw=True)

        def draw_if_due() -> None:
            nonlocal next_draw_at, is_shown
            if time.monotonic() >= next_draw_at:
                draw()
                is_shown = True
                next_draw_at = time.monotonic() + _DRAW_EVERY_S

        try:
            yield draw_if_due
        finally:
            if is_shown:
                draw()


def describe_run(run: Run) -> Section:
    return Section("", run.drift_alarm, headline(run, run.manifest.status_detail), *standings(run), notices(run))


def render_run(run: Run) -> str:
    return str(render("notebook.html", blocks=describe_run(run).blocks))
