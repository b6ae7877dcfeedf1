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
from weakref import WeakValueDictionary

from ...llm.client import Client
from ...llm.types import CallFailed, Reply
from ...schemas.error_text import NOT_ASKED_AGAIN
from ..episodes.replay import ASKING_LINK, ProgramLink
from ..reply import SHAPE, parse_answer, read_answer
from .process import TICK_S, Process, describe_exit

# From an answer, its line, the item and the milliseconds that it took. Raises CallFailed.
ReadAnswer = Callable[[dict[str, Any], bytes, dict[str, Any], float], Reply]

_QUIET_S = 1  # silence with nothing left to read, after which it may be waiting for the end of stdin
_IDLE_S = 10  # with nothing to do for this long, it gives its memory back
_EXIT_S = 2
_MOST_FAILURES = 16
_FAILURES_PER_HANG = 4
_PATIENCE_S = 900


@dataclass(slots=True)
class _Question:
    item_id: str
    item: dict[str, Any]
    line: bytes
    outcome: asyncio.Future[Reply | CallFailed]
    sent_at: float = 0
    link: ProgramLink | None = field(default_factory=ASKING_LINK.get)


@dataclass(eq=False)
class _ProcessState:
    """The items that one process has not answered yet, and its pace."""

    waiting: dict[str, _Question] = field(default_factory=dict)
    n_answers: int = 0
    last_answer_at: float = field(default_factory=time.monotonic)  # its last answer, or the start of the wait for one
    last_sent_at: float = 0
    longest_gap_s: float = 0
    free_at: float = 0  # when it gave its last answer
    is_concurrent: bool = False

    def measure_ms(self, question: _Question, now: float) -> float:
        """How long an answer took. Items are written ahead, so in order each one starts when the last was answered."""
        self.is_concurrent = self.is_concurrent or next(iter(self.waiting)) != question.item_id
        started_at = question.sent_at if self.is_concurrent else max(question.sent_at, self.free_at)
        self.free_at = now
        return (now - started_at) * 1000


class ProcessPool:
    """Up to `n_processes` of one program, started when there is something to ask, and kept until the run ends."""

    def __init__(
        self,
        name: str,
        command: list[str],
        folder: Path,
        n_processes: int,
        timeout_s: float,
        client: Client,
        read: ReadAnswer = read_answer,
    ) -> None:
        self.answered_item: dict[str, Any] | None = None
        self._name = name
        self._command = command
        self._folder = folder
        self._n_processes = n_processes
        self._timeout_s = timeout_s
        self._client = client
        self._read = read
        self._queue: deque[_Question] = deque()
        self._suspects: deque[list[_Question]] = deque()  # each group gets a process to itself
        self._runners: set[asyncio.Task[None]] = set()
        self._states: set[_ProcessState] = set()
        self._n_failures = 0
        self._answered_at = time.monotonic()
        self._item_locks = WeakValueDictionary[str, asyncio.Lock]()

    async def ask(self, item: dict[str, Any]) -> Reply:
        """The trials of an item go one at a time, since its id could not tell their answers apart."""
        lock = self._item_locks.setdefault(item["item_id"], asyncio.Lock())
        async with lock:
            return await self._ask(item)

    async def _ask(self, item: dict[str, Any]) -> Reply:
        line = json.dumps(item, default=str).encode() + b"\n"  # ASCII, which reads the same in every locale
        question = _Question(item["item_id"], item, line, asyncio.get_running_loop().create_future())
        if question.link and question.link.n_retries:
            self._suspects.append([question])
        else:
            self._queue.append(question)
        if len(self._runners) < self._n_processes:
            runner = asyncio.create_task(self._keep_running())
            self._runners.add(runner)
            runner.add_done_callback(self._report_crash)
        await self._client.stop_signal.wait(until=question.outcome)
        outcome = question.outcome.result()
        if isinstance(outcome, CallFailed):
            raise outcome
        return outcome

    async def close(self) -> None:
        """The run has stopped by now, which ends every runner."""
        await asyncio.gather(*self._runners, return_exceptions=True)

    def _report_crash(self, runner: asyncio.Task[None]) -> None:
        if not runner.cancelled() and runner.exception():
            self._client.stop_signal.stop(f"{self._command[0]} could not be run ({runner.exception()}).")

    async def _keep_running(self) -> None:
        try:
            while (self._suspects or self._queue) and self._client.stop_signal.reason is None:
                await self._run_process(self._suspects.popleft() if self._suspects else [])
        finally:
            self._runners.discard(asyncio.current_task())  # pyright: ignore[reportArgumentType]

    async def _run_process(self, suspects: list[_Question]) -> None:
        state = _ProcessState()
        process = Process(self._command, self._folder, lambda line: self._read_line(state, process, line))
        self._states.add(state)
        try:
            self._send(state, process, suspects or self._take_share(state))
            if suspects:
                process.end_input()
            await self._watch(state, process)
        finally:
            code = process.exit_code
            await process.end(0 if state.waiting else _EXIT_S)
            self._states.discard(state)
        if not state.waiting or self._client.stop_signal.reason is not None:
            return
        if code is None:
            kind = "timeout"
            cause = f"No answer came within {self._timeout_s:g} s (timeout_s)."
        elif code:
            kind = "crashed"
            cause = f"It {describe_exit(code)} before it answered."
        else:
            kind = "missing"
            cause = f"It ended with no answer to this item. Each answer is one line of {SHAPE}."
        self._find_bad_item(state, CallFailed(kind, cause + process.describe_output()))

    async def _watch(self, state: _ProcessState, process: Process) -> None:
        """Keep sending items to the process, until it exits, hangs or is not needed."""
        while process.exit_code is None and self._client.stop_signal.reason is None:
            if not process.is_input_ended:
                self._send(state, process, self._take_share(state))
            if not state.waiting and (process.is_input_ended or self._suspects):
                return
            if state.waiting and time.monotonic() - state.last_answer_at > self._timeout_s:
                return
            if not process.is_input_ended and self._should_end_input(state) and process.has_read_all:
                process.end_input()
                state.last_answer_at = time.monotonic()
            await asyncio.sleep(TICK_S)

    def _should_end_input(self, state: _ProcessState) -> bool:
        """Never: our own function server answers each line as it comes, and a function may hold a session."""
        return False

    def _take_share(self, state: _ProcessState) -> list[_Question]:
        total = len(self._queue) + sum(len(each.waiting) for each in self._states)
        count = math.ceil(total / self._n_processes) - len(state.waiting)
        return [self._queue.popleft() for _ in range(min(count, len(self._queue)))]

    def _send(self, state: _ProcessState, process: Process, questions: list[_Question]) -> None:
        for question in questions:
            if question.link and question.link.has_acted:
                question.outcome.set_exception(question.link.retry_afresh())
                continue
            question.sent_at = state.last_sent_at = time.monotonic()
            if not state.waiting:
                state.last_answer_at = state.last_sent_at
            state.waiting[question.item_id] = question
            process.send(question.line)

    def _read_line(self, state: _ProcessState, process: Process, line: bytes) -> bool:
        data = parse_answer(line)
        if data is None or "item_id" not in data:
            return False
        question = state.waiting.get(str(data["item_id"]))
        if question is None:
            self._client.notify(
                f'"{self._name}" answered an item twice, or one that it was not asked. '
                "Only an item's first answer counts."
            )
            return False
        if "input" in data and data == json.loads(question.line):  # it logged an item that has a column of such a name
            return False
        now = time.monotonic()
        measured_ms = state.measure_ms(question, now)
        timed_ms = data.get("_call_ms")
        if isinstance(timed_ms, float):  # function_server.py times each call itself
            measured_ms = timed_ms
        del state.waiting[question.item_id]
        if state.n_answers:  # the first includes the start
            state.longest_gap_s = max(state.longest_gap_s, now - state.last_answer_at)
        state.n_answers += 1
        state.last_answer_at = self._answered_at = now
        self._n_failures = 0
        try:
            question.outcome.set_result(self._read(data, line, question.item, measured_ms))
        except CallFailed as failure:
            question.outcome.set_result(
                CallFailed(failure.kind, failure.detail + process.describe_output(), failure.cost_usd)
            )
        except Exception as error:  # a fault of ours, which must not leave the run waiting for this answer
            question.outcome.set_exception(error)
        return True

    def _find_bad_item(self, state: _ProcessState, failure: CallFailed) -> None:
        """Ask the first unanswered item alone, since most programs work in order. Halving finds it in the others."""
        questions = list(state.waiting.values())
        first, *rest = questions
        if state.n_answers:
            self._suspects.append([first])
            self._queue.extendleft(reversed(rest))
            return
        self._n_failures += _FAILURES_PER_HANG if failure.kind == "timeout" else 1
        if not rest:
            first.outcome.set_result(failure)
        elif self._is_broken():
            detail = NOT_ASKED_AGAIN + failure.detail
            for question in [*questions, *(question for group in self._suspects for question in group)]:
                question.outcome.set_result(CallFailed(failure.kind, detail))
            self._suspects.clear()
        else:
            half = len(rest) // 2
            self._suspects.extend(filter(None, [[first], rest[half:], rest[:half]]))

    def _is_broken(self) -> bool:
        is_out_of_time = self.answered_item is None or time.monotonic() - self._answered_at > _PATIENCE_S
        return self._n_failures >= _MOST_FAILURES and is_out_of_time


class CommandPool(ProcessPool):
    """A user's command may read all of stdin first, or never flush. It then answers only once stdin is closed."""

    def _should_end_input(self, state: _ProcessState) -> bool:
        now = time.monotonic()
        since_answer_s = now - state.last_answer_at
        if not state.waiting:
            return since_answer_s > _IDLE_S
        silent_s = min(since_answer_s, now - state.last_sent_at)
        return silent_s > max(_QUIET_S, 3 * state.longest_gap_s) or since_answer_s > self._timeout_s / 2
