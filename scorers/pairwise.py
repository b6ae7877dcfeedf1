"""A model as a judge of which of two responses is better."""

from typing import NamedTuple

from ..llm.caller import Caller, gather_all
from ..llm.types import CallFailed, Request
from ..parsing.reply_json import Unreadable, pick_fields, read_fields, read_json
from ..prompts.pairwise import pair_prompt, pair_schema
from ..schemas.column_names import plain_name
from ..schemas.model import Model
from ..schemas.records import Case
from ..schemas.suite import Suite
from .checklist import criteria_of
from .llm_judge import ATTEMPTS

WIN_FOR_FIRST = {"a": 1.0, "tie": 0.5, "b": 0.0}
_LOCAL_REASON_LENGTH = 160
_GUESSED_TOKENS = 80


class PairVerdict(NamedTuple):
    """`winner` is a, b or tie. Without one, `reason` explains the `failure`."""

    winner: str | None
    reason: str | None = None
    failure: str | None = None


class PairJudge(NamedTuple):
    suite: Suite
    model_name: str
    model: Model

    async def compare_both_ways(self, caller: Caller, pair: tuple[Case, Case]) -> list[PairVerdict]:
        """The verdict on the pair as it is given, and then with the two swapped."""
        verdicts = await gather_all([self._compare(caller, *order) for order in (pair, pair[::-1])])
        caller.tally.failed += any(verdict.failure for verdict in verdicts)
        return verdicts

    async def _compare(self, caller: Caller, first: Case, second: Case) -> PairVerdict:
        criteria = criteria_of(self.suite, "judge", first.item)
        # Other systems and trials may have the same two texts, and only one of them is charged for the reply.
        sides = "/".join(f"{case.system}/{case.trial}/{case.response_id}" for case in (first, second))
        verdict = PairVerdict(None)
        for attempt in range(ATTEMPTS):
            request = Request(
                self.model,
                [{"role": "user", "content": pair_prompt(self.suite, first, second, attempt + 1, criteria)}],
                f"{self.model_name}/{first.item.item_id}/{sides}",
                pair_schema(_LOCAL_REASON_LENGTH if self.model.is_local else None),
                attempt=attempt,
                model_name=self.model_name,
                guessed_output_tokens=_GUESSED_TOKENS,
            )
            try:
                reply = await caller.ask(request)
                return _read_verdict(reply.content, reply.finish_reason)
            except CallFailed as failure:
                return PairVerdict(None, failure.detail, failure.kind)
            except Unreadable as error:
                verdict = PairVerdict(None, error.detail, error.kind)
                if error.kind == "filtered":
                    break
        return verdict


def _read_verdict(content: str | None, finish_reason: str | None) -> PairVerdict:
    winner = plain_name(read_fields(content, finish_reason, ["winner"])["winner"]).removeprefix("response")
    if winner not in WIN_FOR_FIRST:
        raise Unreadable("unreadable", "The winner is not A, B or tie.")
    reason = pick_fields(read_json(content, finish_reason)[1], ["winner", "reason"]).get("reason")
    return PairVerdict(winner, reason.strip() if isinstance(reason, str) else None)


def share_won(verdicts: list[PairVerdict]) -> float:
    """What the first response gets from `compare_both_ways`. One order alone is no verdict, and gives NaN."""
    given, swapped = (WIN_FOR_FIRST.get(verdict.winner or "", float("nan")) for verdict in verdicts)
    return (given + 1 - swapped) / 2
