"""The calls that the audits make."""

from dataclasses import replace
from typing import Any

from ...errors import RunStopped
from ...llm.caller import Caller
from ...prompts.pairwise import pad
from ...readers.project import Project
from ...schemas.records import Case
from ...scorers.base import Scorer
from ...scorers.pairwise import PairJudge, PairVerdict
from ..judge.scoring import RubricScores, drop_failures
from ..run.shards import Work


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
) -> list[PairVerdict]:
    judge, pair = unit
    name = judge.model_name or ""
    pair_judge = PairJudge(project.suite, name, project.settings.model(name))
    return await pair_judge.compare_both_ways(caller.for_step("audit/"), pair)
