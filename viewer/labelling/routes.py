"""The labelling page, and the requests that it and a response's own view make."""

import getpass
from contextlib import suppress
from dataclasses import asdict
from functools import cache, cached_property, partial
from typing import Any
from weakref import WeakKeyDictionary

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from ...delivery.report.assets import render_frame
from ...delivery.report.reading.item import render_blind
from ...delivery.report.response_list import ResponseList
from ...errors import InputError
from ...parsing.values import as_id
from ...prompts.suite import find_suite
from ...readers.project import Project, load_project
from ...schemas.base import Scale
from ...schemas.labels import RANDOM, text_key
from ...scorers.checklist import criteria_of
from ...tasks.review.cells import TextToLabel
from ...tasks.review.run_labels import RunLabels
from ...tasks.review.texts import unknown_scenario
from ..site import Site
from .agreement import measure_agreement
from .form import LabelChange, LabelQuery, asked_scales, describe_rubrics, validate
from .label_file import VIEWED, LabelFile, LabelId, SavedLabel
from .page import WEB, describe_file, macros
from .queue import LabelQueue, QueueEntry
from .stored_project import restore_project

_LOADED_AHEAD = 100
_MOST_BODY_BYTES = 2**18
_queues: WeakKeyDictionary[ResponseList, LabelQueue] = WeakKeyDictionary()
_readers: WeakKeyDictionary[ResponseList, RunLabels] = WeakKeyDictionary()
_projects: WeakKeyDictionary[Site, tuple[Project, list[bytes]]] = WeakKeyDictionary()


def labelling_routes(site: Site) -> list[Route]:
    return [
        Route("/runs/{run_id}/label", partial(_page, site)),
        Route("/runs/{run_id}/label/response", partial(_response, site)),
        Route("/runs/{run_id}/label/response", partial(_save, site), methods=["POST"]),
        Route("/runs/{run_id}/label/agreement", partial(_agreement, site)),
    ]


def label_assets(script: str) -> dict[str, str]:
    """The `script` and the `style` of a page that takes labels."""
    paths = [*sorted(WEB.glob("label-form*.js")), WEB / script, WEB / "label.css"]
    *scripts, style = (path.read_text(encoding="utf-8") for path in paths)
    return {"script": "\n".join(["{", *scripts, "}"]), "style": style}  # in a block, apart from the report's names


class _Labelling:
    """One request's run, project, rater and file."""

    def __init__(self, site: Site, request: Request) -> None:
        self.query = query = validate(LabelQuery.model_validate, dict(request.query_params))
        self.run = site.find_run(request.path_params["run_id"])
        responses = site.responses(self.run)
        self.db = responses.db
        self._queue = _queues.setdefault(responses, LabelQueue(self.run))
        self.selection = RANDOM if query.item is None else VIEWED
        if self.selection == VIEWED and query.mode == "pairs":
            raise InputError("Pairs are labelled in the queue, and not in a response's own view.")
        try:
            has_file = site.config.exists() and not self.run.manifest.inline_suite
            self.project = (
                _current_project(site) if has_file else restore_project(self.run, site.config.absolute().parent)
            )
        except InputError as error:
            raise InputError(f"Labelling needs the project file, for its rubrics.\n{error}") from None
        name = self.project.suite.name
        if name and name != self.run.manifest.suite:
            raise InputError(
                f'This run has the suite "{self.run.manifest.suite}", and the project now has "{name}", so its rubrics '
                "are unknown. Label a newer run, or name that run's project file with -c FILE."
            )
        self._asked_in = cache(self.asked)
        self.file = LabelFile(site.labels_path, self.project)

    @cached_property
    def labels(self) -> dict[LabelId, SavedLabel]:
        return self.file.read()

    @cached_property
    def rater(self) -> str:
        """As the file spells the name, if only its case differs."""
        typed = as_id(self.query.rater) or _login_name()
        _ = self.labels  # reading them finds the raters
        alike = sorted(name for name in self.file.raters if name.casefold() == typed.casefold())
        return alike[0] if alike and typed not in alike else typed

    @property
    def queue(self) -> list[QueueEntry]:
        return self._queue.entries(self.query.mode == "pairs")

    def texts_at(self, at: int | None) -> list[TextToLabel]:
        """What is at a place in the queue, which is nothing past its end, or else the response that the query names."""
        if self.query.item is not None:
            found = self._queue.find_text(self.query.item, self.query.system, self.query.trial)
            if not found:
                raise HTTPException(404, "The system gave no response to this item, so there is nothing to label.")
            return [found]
        if at is None or at > len(self.queue):
            return []
        texts = self._queue.texts_of(*(later.item_id for later in self.queue[at - 1 : at + _LOADED_AHEAD]))
        return [texts[text] for text in self.queue[at - 1].texts]

    def label_id(self, texts: list[TextToLabel]) -> LabelId:
        return LabelId(self.rater, self.selection, tuple(text_key(text.case) for text in texts))

    def asked(self, scenario: str) -> dict[str, Scale]:
        if scenario not in self.project.suite.scenarios:
            raise unknown_scenario(self.run, scenario)
        return asked_scales(self.project, scenario, self.query.mode)

    def _is_finished(self, entry: QueueEntry, label: SavedLabel) -> bool:
        asked = self._asked_in(entry.scenario)
        return bool(label.winner or (asked and label.scores.keys() >= asked.keys()))

    def next_place(self, labels: dict[LabelId, SavedLabel]) -> int:
        """The first after `after` that the rater has not finished, or the place past the end."""
        for at, entry in enumerate(self.queue[self.query.after :], self.query.after + 1):
            if not self._is_finished(entry, labels.get(LabelId(self.rater, RANDOM, entry.texts), SavedLabel())):
                return at
        return len(self.queue) + 1

    def progress(self, labels: dict[LabelId, SavedLabel]) -> dict[str, Any]:
        """How many entries of this run's queue the rater has finished, and where they are saved."""
        own = {texts: label for (*whose, texts), label in labels.items() if whose == [self.rater, RANDOM]}
        begun = [entry for entry in self.queue if entry.texts in own] if own and self.selection == RANDOM else []
        n_labelled = sum(self._is_finished(entry, own[entry.texts]) for entry in begun)
        return {"n_labelled": n_labelled, "file": describe_file(self.file, self.project)}


def _current_project(site: Site) -> Project:
    """Parsing a large suite takes a tenth of a second, which is too long for each key that is pressed."""

    def contents(project: Project) -> list[bytes]:
        suite = find_suite(project.settings.suite, project.base_dir)
        return [path.read_bytes() for path in (site.config, suite, *map(project.base_dir.joinpath, project.prompts))]

    with suppress(LookupError, OSError):
        project, known = _projects[site]
        if contents(project) == known:
            return project
    project = load_project(site.config, asks_systems=False)
    _projects[site] = project, contents(project)
    return project


def _login_name() -> str:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "me"


def _page(site: Site, request: Request) -> Response:
    labelling = _Labelling(site, request)
    labelling.file.read()  # which refuses a file that takes no labels
    body = macros().page(labelling.run.manifest)
    return HTMLResponse(render_frame("Label", body, is_served=True, **label_assets("label.js")))


def _response(site: Site, request: Request) -> Response:
    labelling = _Labelling(site, request)
    project = labelling.project
    labels = labelling.labels
    reply = {"rater": labelling.rater, "raters": sorted(labelling.file.raters)} | labelling.progress(labels)
    at = labelling.query.at
    if labelling.selection == RANDOM:
        at = min(at or labelling.next_place(labels), len(labelling.queue) + 1)
        reply.update(at=at, total=len(labelling.queue))
    texts = labelling.texts_at(at)
    if texts:
        item = texts[0].case.item
        label_id = labelling.label_id(texts)
        reply.update(
            seen=label_id.texts,
            language=item.language,
            rubrics=describe_rubrics(project, item, labelling.asked(item.scenario)),
            label=asdict(labels.get(label_id, SavedLabel())),
        )
        if labelling.selection == RANDOM:
            shown = [(text.systems[0], text.case.trial) for text in texts]
            briefings = [project.brief("judge", text.case) for text in texts]
            reply["html"] = render_blind(labelling.run, item.item_id, shown, briefings, db=labelling.db)
    return JSONResponse(reply)


async def _save(site: Site, request: Request) -> Response:
    body = b""
    async for piece in request.stream():
        body += piece
        if len(body) > _MOST_BODY_BYTES:
            raise HTTPException(413, f"A label may take at most {_MOST_BODY_BYTES // 1024} KiB. Shorten the comment.")
    return await run_in_threadpool(_apply, site, request, validate(LabelChange.model_validate_json, body))


def _apply(site: Site, request: Request, change: LabelChange) -> Response:
    labelling = _Labelling(site, request)
    texts = labelling.texts_at(labelling.query.at)
    label_id = labelling.label_id(texts)
    if not texts or list(label_id.texts) != change.seen:
        raise HTTPException(409, "The run has changed, and this is no longer the text that you read. Reload the page.")
    item = texts[0].case.item
    scales = labelling.asked(item.scenario)
    checked = change.checked(scales, criteria_of(labelling.project.suite, "judge", item))
    label = labelling.file.save(label_id, texts, checked, list(scales))
    before = labelling.labels.get(label_id, SavedLabel())  # another window may have saved it
    reply = {"label": asdict(label), "before": asdict(before)}
    return JSONResponse(reply | labelling.progress(labelling.labels | {label_id: label}))


def _agreement(site: Site, request: Request) -> Response:
    labelling = _Labelling(site, request)
    shown = [text_key(text.case) for text in labelling.texts_at(labelling.query.at)]
    responses = site.responses(labelling.run)
    if responses not in _readers or _readers[responses].project != labelling.project:
        _readers[responses] = RunLabels(labelling.project, "judge")
    found = measure_agreement(_readers[responses], labelling.run, labelling.db, labelling.file.path, shown)
    return JSONResponse(found | {"html": macros().agreement(**found)})
