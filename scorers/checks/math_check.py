"""The check `math`: whether the final answer is mathematically equal to the key."""

import json
import sys
from pathlib import Path
from typing import Any

from ...errors import require_extra
from ...limits import N_CORES
from ...llm.caller import Caller, Connection
from ...llm.client import Client
from ...llm.types import CallFailed, Reply
from ...parsing.verdicts import Score
from ...schemas.base import hash_value
from ...schemas.check import Check
from ...schemas.records import Case, Item
from ...systems.child.pool import ProcessPool
from .expected import BadExpected, expected_values, quote
from .final_answer import key_text, stated_math
from .latex import as_latex, compare_literally, is_prose, without_unit

_SERVER = Path(__file__).with_name("math_server.py")
_TIMEOUT_S = 5
_START_S = 60
_LONGEST = 2000  # characters of an answer or a key
_N_PROCESSES = min(max(N_CORES // 2, 1), 4)  # each takes seconds to start


class MathCheck:
    """math-verify compares the answers that differ as text. It can be pickled."""

    def __init__(self, check: Check) -> None:
        """Raises InputError if the extra is not installed."""
        require_extra(["math_verify"], "math", "The check `math`")
        self._check = check
        self._timeout_s = check.timeout_s or _TIMEOUT_S

    def require_expected(self, item: Item) -> None:
        """Raises BadExpected if responses to this item could not be checked."""
        self._read_keys(item)

    async def score(self, case: Case, caller: Caller) -> Score:
        try:
            keys = self._read_keys(case.item)
            expected = f"expected {'not ' * self._check.negate}{' or '.join(map(quote, keys[:3]))}"
            answer = stated_math(case.response or "", is_cut_off=case.finish_reason == "length")
            if answer is None or len(answer) > _LONGEST:
                return Score(0.0, f"found no answer, {expected}")
            is_met = await self._equals_any(as_latex(answer), list(map(as_latex, keys)), caller)
        except BadExpected as problem:
            return Score(None, None, "missing", f"For this item, {problem}")
        except CallFailed as failure:
            return Score(None, None, failure.kind, failure.detail)
        return Score(float(is_met != self._check.negate), f"found {quote(answer)}, {expected}")

    def _read_keys(self, item: Item) -> list[str]:
        keys = [key_text(value) for value in expected_values(self._check, item)]
        for key in keys:
            if len(key) > _LONGEST or is_prose(key):
                raise BadExpected(f"the expected value {quote(key)} is no formula. Give the answer, or \\boxed{{}} it.")
        return [", ".join(keys)] if self._check.match == "all" else keys  # which math-verify reads as a set

    async def _equals_any(self, answer: str, keys: list[str], caller: Caller) -> bool:
        """A key that times out matters only if no other is equal."""
        failure = None
        for key in keys:
            try:
                if await self._equals(answer, key, caller):
                    return True
            except CallFailed as error:
                failure = error
        if failure:
            raise failure
        return False

    async def _equals(self, answer: str, key: str, caller: Caller) -> bool:
        is_same = answer == key or compare_literally(key, answer)
        if is_same is not None:
            return is_same
        key = without_unit(key, key)
        asked = {"key": key, "answer": without_unit(answer, key)}
        name = f"math/{self._timeout_s}"
        line = asked | {"item_id": hash_value(asked)}
        reply = await caller.ask_program(name, self._start, f"{name}/{line['item_id']}", line)
        is_equal = json.loads(reply.content or "null")
        if is_equal is None:
            raise CallFailed("timeout", f"Comparing {quote(answer)} took over {self._timeout_s:g} s (timeout_s).")
        return is_equal

    def _start(self, client: Client) -> Connection:
        """The child keeps the time limit. The pool's own is for a child that no signal can interrupt."""
        command = [sys.executable, "-P", str(_SERVER), str(self._timeout_s)]  # -P, or our numbers.py would be imported
        patience_s = _START_S + 4 * self._timeout_s
        return ProcessPool("math", command, _SERVER.parent, _N_PROCESSES, patience_s, client, _read_verdict)


def _read_verdict(data: dict[str, Any], line: bytes, item: dict[str, Any], measured_ms: float) -> Reply:
    return Reply(data["response"], latency_ms=measured_ms)
