"""The calls that the audits make."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...errors import RunStopped
from ...llm.types import CallFailed, Request
from ...parsing.reply_json import Unreadable, fold, read_fields
from ...prompts.pairwise import pad, pair_prompt, pair_schema
from ...readers.inputs import Candidate
from ...schemas.records import Case, response_id_of
from ..judge.scoring import ATTEMPTS, ask_verdict, find_asker
from ..run.shards import Caller, Work, gather_all
from ..run.stage import Stage

_WIN_FOR_FIRST = {"a": 1.0, "responsea": 1.0, "tie": 0.5, "b": 0.0, "responseb": 0.0}
_LOCAL_REASON_LENGTH = 160


@dataclass
class Questioner:
    """Puts questions to judges. A stop is kept, not raised, so that the calls paid for before it are recorded."""

    stage: Stage
    stop: RunStopped | None = None
    unfinished: set[tuple[str, str]] = field(default_factory=set)  # steps and judges

    def ask(self, step: str, work: Work, units: list[tuple[Candidate, Any]]) -> dict[str, list[tuple[Any, Any]]]:
        """By judge, each question with its answer. A judge cut short has none: what it finished is no fair sample."""
        answers = defaultdict(list)
        for (judge, question), (answer, stop) in self.stage.map(step, partial(_until_stopped, work), units, len(units)):
            if stop:
                self.stop = self.stop or stop
                self.unfinished.add((step, judge.name))
            answers[judge.name].append((question, answer))
        return {name: found for name, found in answers.items() if (step, name) not in self.unfinished}


async def _until_stopped(work: Work, caller: Caller, unit: Any) -> tuple[Any, RunStopped | None]:
    try:
        return await work(caller, unit), None
    except RunStopped as stop:
        caller.tally.done -= 1  # the shard counts every unit that returns
        return None, stop


async def score_repeats(caller: Caller, unit: tuple[Candidate, Case]) -> list[dict[str, float]]:
    """Each repeat's scores by rubric. The requests are the judge stage's, so the journal answers those it made."""
    judge, case = unit
    asker, repeats = find_asker(caller, "judge", judge), range(caller.project.settings.judging.repeats)
    verdicts = await gather_all(
        ask_verdict(caller, asker, case, asker.request(case, "audit", repeat)) for repeat in repeats
    )
    caller.tally.failed += any(cell.failure for verdict in verdicts for cell in verdict.cells.values())
    return [{code: cell.score for code, cell in one.cells.items() if cell.score is not None} for one in verdicts]


async def score_padded(caller: Caller, unit: tuple[Candidate, Case]) -> list[dict[str, float]]:
    judge, case = unit
    text = pad(case.response or "", case.item.language)
    padded = replace(case, response=text, response_id=response_id_of(case.item.input, text, case.tool_calls))
    return await score_repeats(caller, (judge, padded))


async def compare_both_ways(caller: Caller, unit: tuple[Candidate, tuple[Case, Case]]) -> list[float | None]:
    """For each order, 1 if the response shown first won, 0.5 for a tie, 0 if it lost, and None for no verdict."""
    judge, (one, other) = unit
    wins = await gather_all([_compare(caller, judge, one, other), _compare(caller, judge, other, one)])
    caller.tally.failed += None in wins
    return wins


async def _compare(caller: Caller, judge: Candidate, first: Case, second: Case) -> float | None:
    asker = find_asker(caller, "judge", judge)
    schema = pair_schema(_LOCAL_REASON_LENGTH if asker.model.is_local else None)
    requested_by = f"audit/{judge.name}/{first.item.item_id}/{first.response_id}/{second.response_id}"
    for attempt in range(ATTEMPTS):
        messages = [{"role": "user", "content": pair_prompt(caller.project.suite, first, second, attempt + 1)}]
        try:
            reply = await caller.ask(
                asker.model_name, Request(asker.model, messages, requested_by, schema, attempt=attempt)
            )
            winner = fold(read_fields(reply.content, reply.finish_reason, ["winner"])["winner"])
        except CallFailed:
            return None
        except Unreadable:
            continue
        if winner in _WIN_FOR_FIRST:
            return _WIN_FOR_FIRST[winner]
    return None
