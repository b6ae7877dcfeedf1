"""The requests about one item, for `saiten check --show`."""

from collections.abc import Iterator
from itertools import chain, combinations
from typing import Any

from ...llm.types import Request
from ...masking import mask_settings
from ...schemas.plan import ShownRequest
from ...schemas.records import Case, Item
from ...scorers.pairwise import PairJudge
from ..collect.responses import collect
from ..generate.items import generation_request, list_seeds
from ..judge.scoring import score
from ..run.stage import ActiveRun, Stage
from .recording import Recording


def list_requests(run: ActiveRun, recording: Recording) -> list[ShownRequest]:
    """Put the first item to every system, and it and their responses to every candidate judge."""
    scratch = run.inputs.scratch
    item = next(chain(scratch.all_items("test"), scratch.all_items("train")), None)
    if item is None:
        return []
    with run.stage("collect") as stage:
        return [_show(item, *found) for found in _ask_about(item, stage, recording)]


def _ask_about(item: Item, stage: Stage, recording: Recording) -> Iterator[tuple[str, Request | dict[str, Any]]]:
    sent = recording.kept = []

    def ask_judges(kind: str, case: Case) -> Iterator[tuple[str, Request]]:
        for judge in stage.run.judges(kind):
            sent.clear()
            list(score(stage, [judge], [case], 1))
            if sent and isinstance(sent[0], Request):
                yield judge.name, sent[0]

    generate = stage.project.settings.items.generate
    if generate:
        seed = list_seeds(stage, generate)[0]
        yield f"the generator {generate.model}", generation_request(stage.project, seed, 0)
    for judge, request in ask_judges("quality", Case(item)):
        yield f"the quality judge {judge}", request
    answers = []
    for system in stage.evaluation.systems:
        sent.clear()
        answers += collect(stage, [(item, system, 0)], 1, stage.run.is_fresh)
        for turn, request in enumerate(sent, 1):
            if isinstance(request, Request) and request.requested_by.startswith("user/"):
                yield f"the simulated user of {system}", request
            else:
                yield f"the system {system}" + (f", turn {turn}" if item.n_turns else ""), request
    for _, system, answer in answers:
        for judge, request in () if answer.failure else ask_judges("judge", Case.of(item, system, answer)):
            yield f"the judge {judge}, about the response of {system}", request
    pairwise = stage.project.settings.judging.pairwise
    if pairwise and pairwise.judge:
        pair_judge = PairJudge(stage.suite, pairwise.judge, stage.project.settings.model(pairwise.judge))
        cases = {system: Case.of(item, system, answer) for _, system, answer in answers if not answer.failure}
        for first, second in [pair for pair in combinations(cases, 2) if pairwise.against in (None, *pair)][:1]:
            sent.clear()
            list(stage.map("pairwise", pair_judge.compare_both_ways, [(cases[first], cases[second])], 1))
            for request in sent[:1]:
                yield f"the pairwise judge {pairwise.judge}, about {first} and {second}", request


def _show(item: Item, receiver: str, request: Request | dict[str, Any]) -> ShownRequest:
    if isinstance(request, dict):
        return ShownRequest(item.item_id, receiver, request)
    values = {
        "model": request.model.model or request.model_name,
        "params": mask_settings(request.model.params, "params"),
        "tools": request.tools,
        "reply schema": request.schema,
    }
    return ShownRequest(item.item_id, receiver, values, request.messages)
