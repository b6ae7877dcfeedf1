"""The check `code`: the response and an item's tests, run as one program in a sandbox."""

import asyncio
import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError, suggest
from ...limits import N_CORES
from ...llm.caller import Caller
from ...llm.types import CallFailed, Reply
from ...parsing.verdicts import Score
from ...prompts.programs import find_program_problem, find_unfilled, program_values, render_program
from ...prompts.templates import variables_of
from ...schemas.base import KeyProblem, hash_text
from ...schemas.check import Check
from ...schemas.records import Case, Item
from ...systems.child.process import describe_exit
from ..function_call import as_reply
from ..sandbox.interpreter import is_python, split_command
from ..sandbox.sandbox import MISSING_MARK, ProgramText, Sandbox
from ..sandbox.watching import ProgramEnd
from .code_blocks import read_code
from .expected import BadExpected

_STAND_IN = "saiten_stand_in"
_LINE_END = re.compile(r"\r\n?|\n")
_MAY_EXIT_WITH_0 = re.compile(r"(?<![\w'\"])exit\b(?![ (]*+[1-9])")
_SHOWN_LINES = 6
_SHOWN_BYTES = 600


class _Language(NamedTuple):
    """The labels of its fences, and a last line that prints the end mark and keeps the exit code."""

    labels: tuple[str, ...]
    ending: str | None = None


_PYTHON = _Language(("python", "py", "python3"))
_SHELL = _Language(("sh", "bash", "shell"), "saiten_status=$?; echo {}; exit $saiten_status")
_LANGUAGES = {
    "sh": _SHELL,
    "bash": _SHELL,
    "node": _Language(("javascript", "js", "node"), ';process.once("beforeExit", () => console.log("{}"));'),
    "perl": _Language(("perl", "pl"), ';print STDERR "{}";'),
}


class _ProgramThreads(ThreadPoolExecutor):
    """A thread for each core, each of which watches one program. All the checks of a run share them."""

    async def close(self) -> None:
        await asyncio.to_thread(self.shutdown, cancel_futures=True)


class _UncachedFailure(Exception):
    """The program failed, but might pass on a quieter machine. The message is the reason."""


class CodeCheck:
    """Passes a program that runs to its end and exits with 0. It can be pickled."""

    def __init__(self, check: Check, base_dir: Path) -> None:
        """Raises KeyProblem for a bad template, or a sandbox that does not work."""
        self._template = check.program or ""
        self._is_negated = check.negate
        self._has_tried_tests = False
        problem = find_program_problem(self._template)
        if problem:
            raise KeyProblem(("program",), problem)
        words = split_command(check.run)
        name = Path(words[0]).name if words else "python"
        language = _PYTHON if is_python(words[:1]) else _LANGUAGES.get(name, _Language((name,)))
        self._labels = language.labels
        self._marks_own_end = "end_mark" in variables_of(self._template)
        self._ending = None if self._marks_own_end or "-c" in words else language.ending
        if not (self._marks_own_end or self._ending or is_python(words)):
            raise KeyProblem(
                ("program",),
                f"with {name}, an early exit would look like a pass. Print {{{{ end_mark }}}} after the last test",
            )
        self._sandbox = Sandbox(check, base_dir)
        if self._ending:
            self._sandbox.probe(ProgramText(self._ending.format("")), self._sandbox.interpreter.command)

    def identity(self) -> list[Any]:
        """A rubric's hash leaves out `timeout_s`, which here decides scores."""
        return ["code", self._sandbox.limits.timeout_s]

    def require_expected(self, item: Item) -> None:
        """Raises BadExpected if no program can be made for this item, or if the first item's tests cannot fail."""
        values, _ = self._fill_without_response(item)
        has_tests = bool(variables_of(self._template) - {"code", "end_mark", "input"})
        if has_tests and not self._has_tried_tests:
            self._has_tried_tests = True
            end_mark = "saiten-end" if self._marks_own_end else ""
            empty = ProgramText(render_program(self._template, values, "", end_mark) + "\n")
            with suppress(CallFailed):  # the run reports a sandbox that fails
                end = self._sandbox.run(empty, lambda: None)
                if not (end.exit_code or end.excess) and end_mark.encode() in end.output:
                    raise BadExpected(
                        "the program passes with no code in it, so it would pass any response. "
                        "Have `program` call the tests, as in check({{ entry_point }})."
                    )

    async def score(self, case: Case, caller: Caller) -> Score:
        try:
            program = self._make_program(case)
            if program is None:
                return Score(0.0, "the response has no code")
            key = f"code/{hash_text(self._sandbox.fingerprint, program.source, str(program.response_lines))}"
            reply = await caller.remember(key, {}, lambda: self._run(program, caller), is_shared=True)
            has_passed, reason = json.loads(reply.content or "")
        except _UncachedFailure as failure:
            has_passed, reason = False, str(failure)
        except BadExpected as problem:
            return Score(None, None, "missing", f"For this item, {problem}")
        except CallFailed as failure:
            return Score(None, None, failure.kind, failure.detail)
        return Score(float(has_passed != self._is_negated), reason)

    def _fill_without_response(self, item: Item) -> tuple[dict[str, Any], str]:
        """The item's values, and its program with a stand-in for the response."""
        values = program_values(self._template, item)
        name = find_unfilled(self._template, values)
        if name:
            problem = f'"{name}" is missing or empty. Fill it in, or put its use in {{% if {name} %}}.'
            if name not in item.context:
                problem += f" If `columns` renames it, use the new name. {suggest(name, ['input', *item.context])}"
            raise BadExpected(problem)
        try:
            tests = render_program(self._template, values, _STAND_IN, "")
        except InputError as error:
            raise BadExpected(str(error)) from None
        if self._ending and _MAY_EXIT_WITH_0.search(tests):
            raise BadExpected("the tests call exit, which looks like an early one. Print {{ end_mark }} before it.")
        return values, tests

    def _make_program(self, case: Case) -> ProgramText | None:
        values, tests = self._fill_without_response(case.item)
        code = read_code(case.response or "", self._labels, tests).rstrip()
        if not code:
            return None
        end_mark = f"saiten-end-{hash_text(tests, code)}"
        try:
            source = render_program(self._template, values, code, end_mark)
        except InputError:  # it could be filled with the stand-in, so the response is the cause
            return None
        before, *_, after = tests.split(_STAND_IN) if _STAND_IN in tests else ("", "")
        lines = _count_lines(before), _count_lines(source) - _count_lines(after) + 1
        ending = f"\n{self._ending.format(end_mark)}" if self._ending else ""
        return ProgramText(f"{source}{ending}\n", end_mark, lines, self._marks_own_end)

    async def _run(self, program: ProgramText, caller: Caller) -> Reply:
        client = caller.client
        threads = client.keep_open("sandboxes", lambda: _ProgramThreads(N_CORES, "saiten-sandbox"))
        end = await asyncio.wrap_future(threads.submit(self._sandbox.run, program, client.stop_signal.check))
        fault = _find_fault(end, program.end_mark.encode())
        reply = as_reply([fault is None, fault or "the program ran to its end"], 0.0)
        if fault and not end.is_repeatable:
            raise _UncachedFailure(json.loads(reply.content or "")[1])  # which is masked
        return reply


def _count_lines(text: str) -> int:
    return len(_LINE_END.findall(text)) + 1


def _find_fault(end: ProgramEnd, end_mark: bytes) -> str | None:
    """Why the program fails. Raises CallFailed if that is the fault of the tests."""
    if end.excess:
        return f"the program {end.excess}"
    if end.exit_code == 0:
        return None if end_mark in end.output else "the program exited before the end of its tests"
    last_bytes = end.output.replace(end_mark, b"").replace(MISSING_MARK, b"")[-_SHOWN_BYTES:]
    shown = "\n".join(last_bytes.decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:])
    if MISSING_MARK in end.output:
        cause = shown.rpartition("\n")[2]
        raise CallFailed("sandbox_error", f"The tests need a module that is not installed. {cause}")
    number = abs(end.exit_code) % 128
    is_signal = not 0 < end.exit_code <= 128 and number in signal.valid_signals()
    how = describe_exit(-number if is_signal else end.exit_code)
    return f"the program {how}:\n{shown}" if shown else f"the program {how}"
