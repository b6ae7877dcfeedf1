"""Asking a program in JSON lines, and finding the item that is to blame when it crashes or hangs.

Items are written ahead of the answers, which are matched by id alone. So a process that ends badly leaves many items
unanswered, and it is not known which of them it was working on. An item fails only when it has failed alone.
"""

import asyncio
import json
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..llm.credentials import scrub
from ..llm.stop_signal import StopSignal
from ..llm.types import CallFailed, Reply
from .child.process import TICK_S, Process, describe_exit
from .reply import SHAPE, parse_answer, read_answer

_QUIET_S = 1  # silence with nothing left to read, after which it may be waiting for the end of stdin
_IDLE_S = 10  # with nothing to do for this long, it gives its memory back
_EXIT_S = 2
_MOST_STRIKES, _STRIKES_PER_HANG, _PATIENCE_S = 16, 4, 900


@dataclass(slots=True)
class _Ask:
    item_id: str
    line: bytes
    outcome: asyncio.Future[Reply | CallFailed]


@dataclass(eq=False)
class _Turn:
    """One process's work."""

    waiting: dict[str, _Ask] = field(default_factory=dict)
    n_answers: int = 0
    heard_at: float = field(default_factory=time.monotonic)  # its last answer, or the start of the wait for one
    fed_at: float = 0
    longest_gap_s: float = 0


class CommandSystem:
    """Up to `n_processes` of one program, started when there is something to ask."""

    def __init__(
        self,
        command: list[str],
        folder: Path,
        n_processes: int,
        timeout_s: float,
        stop_signal: StopSignal,
        warn: Callable[[str], None],
    ) -> None:
        self.answered_item: dict[str, Any] | None = None  # set by the client
        self._command, self._folder, self._n_processes, self._timeout_s = command, folder, n_processes, timeout_s
        self._stop_signal, self._warn = stop_signal, warn
        self._queue: deque[_Ask] = deque()
        self._suspects: deque[list[_Ask]] = deque()  # each group gets a process to itself
        self._lanes: set[asyncio.Task[None]] = set()
        self._turns: set[_Turn] = set()
        self._strikes, self._answered_at = 0, time.monotonic()

    async def ask(self, item: dict[str, Any]) -> Reply:
        line = json.dumps(item, default=str).encode() + b"\n"  # ASCII, which reads the same in every locale
        ask = _Ask(item["item_id"], line, asyncio.get_running_loop().create_future())
        self._queue.append(ask)
        if len(self._lanes) < self._n_processes:
            self._lanes.add(lane := asyncio.create_task(self._run_lane()))
            lane.add_done_callback(self._report_crash)
        await self._stop_signal.wait(until=ask.outcome)
        if isinstance(outcome := ask.outcome.result(), CallFailed):
            raise outcome
        return outcome

    async def close(self) -> None:
        """The run has halted by now, which ends every lane."""
        await asyncio.gather(*self._lanes, return_exceptions=True)

    def _report_crash(self, lane: asyncio.Task[None]) -> None:
        if not lane.cancelled() and (error := lane.exception()):
            self._stop_signal.stop(f"{self._command[0]} could not be run ({error}).")

    async def _run_lane(self) -> None:
        try:
            while (self._suspects or self._queue) and self._stop_signal.reason is None:
                await self._take_turn(self._suspects.popleft() if self._suspects else [])
        finally:
            self._lanes.discard(asyncio.current_task())  # pyright: ignore[reportArgumentType]

    async def _take_turn(self, suspects: list[_Ask]) -> None:
        turn = _Turn()
        process = Process(self._command, self._folder, lambda line: self._hear(turn, process, line))
        self._turns.add(turn)
        try:
            self._feed(turn, process, suspects or self._take_share(turn))
            if suspects:
                process.end_input()
            await self._watch(turn, process)
        finally:
            code = process.exit_code
            await process.end(0 if turn.waiting else _EXIT_S)
            self._turns.discard(turn)
        if not turn.waiting or self._stop_signal.reason is not None:
            return
        if code is None:
            kind, cause = "timeout", f"No answer came within {self._timeout_s:g} s (timeout_s)."
        elif code:
            kind, cause = "crashed", f"It {describe_exit(code)} before it answered."
        else:
            kind, cause = "missing", f"It ended with no answer to this item. Each answer is one line of {SHAPE}."
        self._narrow(turn, CallFailed(kind, cause + process.describe_output()))

    async def _watch(self, turn: _Turn, process: Process) -> None:
        """Keep the process fed, until it exits, hangs or is not needed."""
        while process.exit_code is None and self._stop_signal.reason is None:
            if not process.is_input_ended:
                self._feed(turn, process, self._take_share(turn))
            now = time.monotonic()
            if not turn.waiting:
                if process.is_input_ended or self._suspects or now - turn.heard_at > _IDLE_S:
                    return
            elif now - turn.heard_at > self._timeout_s:
                return
            elif not process.is_input_ended and self._seems_to_wait(turn, now) and process.has_read_all:
                process.end_input()
                turn.heard_at = now
            await asyncio.sleep(TICK_S)

    def _seems_to_wait(self, turn: _Turn, now: float) -> bool:
        """A program that reads everything first, or never flushes, answers only at the end of stdin."""
        quiet_s = max(_QUIET_S, 3 * turn.longest_gap_s)
        return now - max(turn.heard_at, turn.fed_at) > quiet_s or now - turn.heard_at > self._timeout_s / 2

    def _take_share(self, turn: _Turn) -> list[_Ask]:
        total = len(self._queue) + sum(len(each.waiting) for each in self._turns)
        count = math.ceil(total / self._n_processes) - len(turn.waiting)
        return [self._queue.popleft() for _ in range(min(count, len(self._queue)))]

    def _feed(self, turn: _Turn, process: Process, asks: list[_Ask]) -> None:
        for ask in asks:
            turn.fed_at = time.monotonic()
            if not turn.waiting:
                turn.heard_at = turn.fed_at
            turn.waiting[ask.item_id] = ask
            process.send(ask.line)

    def _hear(self, turn: _Turn, process: Process, line: bytes) -> bool:
        if (data := parse_answer(line)) is None or "item_id" not in data:
            return False
        if (ask := turn.waiting.get(str(data["item_id"]))) is None:
            self._warn("answered an item twice, or one that it was not asked. Only an item's first answer counts.")
            return False
        if "input" in data and data == json.loads(ask.line):  # it logged an item that has a column of such a name
            return False
        del turn.waiting[ask.item_id]
        now = time.monotonic()
        if turn.n_answers:  # the first includes the start
            turn.longest_gap_s = max(turn.longest_gap_s, now - turn.heard_at)
        turn.n_answers += 1
        turn.heard_at = self._answered_at = now
        self._strikes = 0
        try:
            ask.outcome.set_result(read_answer(data, line))
        except CallFailed as failure:
            ask.outcome.set_result(CallFailed(failure.kind, scrub(failure.detail, None) + process.describe_output()))
        return True

    def _narrow(self, turn: _Turn, failure: CallFailed) -> None:
        """Ask the first unanswered item alone, since most programs work in order. Halving finds it in the others."""
        first, *rest = asks = list(turn.waiting.values())
        if turn.n_answers:
            self._suspects.append([first])
            self._queue.extendleft(reversed(rest))
            return
        self._strikes += _STRIKES_PER_HANG if failure.kind == "timeout" else 1
        if not rest:
            first.outcome.set_result(failure)
        elif self._is_broken():
            detail = f"The system kept failing, so this item was not asked again alone. {failure.detail}"
            for ask in [*asks, *(ask for group in self._suspects for ask in group)]:
                ask.outcome.set_result(CallFailed(failure.kind, detail))
            self._suspects.clear()
        else:
            half = len(rest) // 2
            self._suspects.extend(filter(None, [[first], rest[half:], rest[:half]]))

    def _is_broken(self) -> bool:
        is_out_of_time = self.answered_item is None or time.monotonic() - self._answered_at > _PATIENCE_S
        return self._strikes >= _MOST_STRIKES and is_out_of_time
