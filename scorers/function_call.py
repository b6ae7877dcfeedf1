"""Calling a user's function on a case, and reading what it returns as a score."""

import json
import math
from pathlib import Path
from typing import Any

from ..llm.caller import Caller, Connection
from ..llm.client import Client
from ..llm.types import CallFailed, Reply
from ..masking import mask_messages
from ..parsing.verdicts import Score
from ..prompts.question_parts import QUESTION_PARTS
from ..schemas.base import Scale, hash_value
from ..schemas.changes import is_whole_state
from ..schemas.given import Given
from ..schemas.messages import to_chat
from ..schemas.records import Case
from ..systems.environments.base import EnvironmentSource
from ..systems.environments.states import States
from ..systems.function import connect_function, hash_function

_TIMEOUT_S = 120


class FunctionCall:
    """One process imports the function and keeps it for the run. `concurrency` is how many calls it makes at a time.

    Making one imports the function once, and raises KeyProblem if that fails. It can be pickled.
    """

    def __init__(
        self,
        folder: Path,
        target: str,
        timeout_s: float | None = None,
        concurrency: int | None = None,
        environment: EnvironmentSource | None = None,
    ) -> None:
        self.target = target
        self._place = target.place if isinstance(target, Given) else None  # two lambdas have one name
        self._folder = folder
        self._environment = environment
        self._timeout_s = timeout_s or _TIMEOUT_S
        self._concurrency = concurrency or 1
        self.code_hash = hash_function(target, folder, self._timeout_s)

    async def call(self, case: Case, caller: Caller) -> Any:
        """What the function returns, as JSON values. Raises CallFailed if it raises, crashes or takes too long.

        A result is kept for a resume of the run. Other runs call again.
        """
        argument = describe_case(case)
        name = f"scorer/{self._place or self.target}/{self._timeout_s}/{self._concurrency}"
        changes = json.loads(case.state or "[]")
        if case.state is None or caller.is_rehearsal or not (self._environment or is_whole_state(changes)):
            return await self._ask(name, hash_value([name, self.code_hash, argument]), argument, caller)
        key = hash_value([name, self.code_hash, argument, case.state])
        states = States.of(self._environment, caller.client)
        async with states.slots:
            state = await states.rebuild(case.item, changes)
            return await self._ask(name, key, argument | {"state": state}, caller)

    async def _ask(self, name: str, key: str, argument: dict[str, Any], caller: Caller) -> Any:
        reply = await caller.ask_program(name, self._start, f"scorer/{key}", {"item_id": key, "_case": argument})
        return json.loads(reply.content or "null")

    def _start(self, client: Client) -> Connection:
        return connect_function(self.target, self._folder, self._concurrency, self._timeout_s, client, _read_answer)


def _read_answer(data: dict[str, Any], line: bytes, item: dict[str, Any], measured_ms: float) -> Reply:
    if "error" in data:
        raise CallFailed("function_error", data["error"][-4000:])
    return as_reply(json.loads(data["response"] or "null"), measured_ms)


def as_reply(returned: Any, measured_ms: float) -> Reply:
    """What a scorer's code returned, as the journal keeps it. It is masked, since a reason may quote an error."""
    return Reply(json.dumps(mask_messages(returned)), latency_ms=measured_ms)


def describe_case(case: Case) -> dict[str, Any]:
    """The function's argument: the item's columns, but for those read as a response, label or score, and the rest."""
    item = case.item
    hidden = {QUESTION_PARTS, *item.withheld}
    columns = {name: value for name, value in item.context.items() if name not in hidden}
    reported = {"metadata": case.metadata, "cost_usd": case.cost_usd, "latency_ms": case.latency_ms}
    if case.ending:
        reported |= {"ending": case.ending, "n_steps": case.n_steps}
    return columns | {
        "item_id": item.item_id,
        "scenario": item.scenario,
        "language": item.language,
        "input": item.input_value,
        "reference": item.reference,
        "contexts": case.passages,
        "system": case.system,
        "response": case.response or "",
        "tool_calls": json.loads(case.tool_calls) if case.tool_calls else [],
        "messages": to_chat(case.trace),
        **{name: columns.get(name) if value is None else value for name, value in reported.items()},
    }


def read_returned(value: Any, scale: Scale) -> Score:
    """A number on the scale, or `{score, reason}`. True and False are 1 and 0, but only where those are its ends."""
    reason = None
    if isinstance(value, dict) and "score" in value:
        reason = None if value.get("reason") is None else str(value["reason"])
        value = value["score"]
    if not isinstance(value, int | float) or (isinstance(value, float) and math.isnan(value)):
        kind = "missing" if value is None else "unreadable"
        return Score(None, reason, kind, f"The function returned {value!r:.80}, which is no score ({scale}).")
    if not scale.allows(value) or (isinstance(value, bool) and scale.ends != (0, 1)):
        return Score(None, reason, "off_scale", f"The function returned {value!r:.40}, off the scale of {scale}.")
    return Score(float(value), reason)
