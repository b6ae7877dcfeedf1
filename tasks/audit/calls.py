"""The calls that the audits make."""

from dataclasses import replace
from typing import Any

from ...errors import RunStopped
from ...llm.caller import Caller, gather_all
from ...llm.types import CallFailed, Request
from ...parsing.reply_json import Unreadable, read_fields
from ...prompts.pairwise import pad, pair_prompt, pair_schema
from ...readers.project import Project
from ...schemas.column_names import plain_name
from ...schemas.records import Case
from ...scorers.base import Scorer
from ...scorers.checklist import criteria_of
from ...scorers.llm_judge import ATTEMPTS
from ..judge.scoring import RubricScores, drop_failures
from ..run.shards import Work

_WIN_FOR_FIRST = {"a": 1.0, "responsea": 1.0, "tie": 0.5, "b": 0.0, "responseb": 0.0}
_LOCAL_REASON_LENGTH = 160


async def until_stopped(work: Work, caller: Caller, unit: Any) -> tuple[Any, RunStopped | None]:
    """The result of the work, or what stopped it. An exception that is returned bare would be raised."""
    try:
        return await work(caller, unit), None
    except RunStopped as stop:
        caller.tally.done -= 1  # the shard counts every unit that returns
        return None, stop


async def score_repeats(caller: Caller, unit: tuple[Scorer, Case]) -> list[RubricScores]:
    """Each repeat's scores. The requests are the judge stage's, so the journal answers those it made."""
    judge, case = unit
    return [drop_failures(verdict.scores) for verdict in await judge.score(case, caller.for_step("audit/"))]


async def score_padded(caller: Caller, unit: tuple[Scorer, Case]) -> list[RubricScores]:
    judge, case = unit
    text = pad(case.response or "", case.item.language)
    padded = replace(case, text=text)
    if case.ending and case.messages:
        padded.messages = list(case.messages)
        for index in reversed(range(len(case.messages))):
            if case.messages[index].role == "assistant" and case.messages[index].text:
                padded.messages[index] = case.messages[index].with_text(text or "")
                break
    elif case.messages and case.before_response != case.messages:  # the trace ends in the response
        padded.messages = [*case.before_response, case.messages[-1].with_text(text or "")]
    padded.response_id = padded.make_id()
    return await score_repeats(caller, (judge, padded))


async def compare_both_ways(
    project: Project, caller: Caller, unit: tuple[Scorer, tuple[Case, Case]]
) -> list[float | None]:
    """For each order, 1 if the response shown first won, 0.5 for a tie, 0 if it lost, and None for no verdict."""
    judge, pair = unit
    wins = await gather_all([_compare(project, caller, judge, *order) for order in (pair, pair[::-1])])
    caller.tally.failed += None in wins
    return wins


async def _compare(project: Project, caller: Caller, judge: Scorer, first: Case, second: Case) -> float | None:
    model_name = judge.model_name or ""
    model = project.settings.model(model_name)
    schema = pair_schema(_LOCAL_REASON_LENGTH if model.is_local else None)
    requested_by = f"audit/{judge.name}/{first.item.item_id}/{first.response_id}/{second.response_id}"
    criteria = criteria_of(project.suite, "judge", first.item)
    for attempt in range(ATTEMPTS):
        messages = [{"role": "user", "content": pair_prompt(project.suite, first, second, attempt + 1, criteria)}]
        try:
            reply = await caller.ask(
                Request(model, messages, requested_by, schema, attempt=attempt, model_name=model_name)
            )
            winner = plain_name(read_fields(reply.content, reply.finish_reason, ["winner"])["winner"])
        except CallFailed:
            return None
        except Unreadable:
            continue
        if winner in _WIN_FOR_FIRST:
            return _WIN_FOR_FIRST[winner]
    return None
