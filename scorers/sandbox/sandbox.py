"""A place to run programs, which has been seen to work."""

import json
import marshal
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...limits import N_CORES
from ...llm.types import CallFailed
from ...schemas.base import KeyProblem, hash_value
from ...schemas.check import Check
from .commands import MOST_FILE_BYTES, bubblewrap_command, docker_command, is_real_root
from .interpreter import find_in_image, find_installed, split_command
from .usage import UsageMeter
from .watching import ProgramEnd, ProgramLimits, ProgramWatch

MISSING_MARK = b"saiten-tests-lack-a-module"

_TIMEOUT_S = 10
_MEMORY_MB = 2048
_IMAGE = "python:3.12-slim"
_MOST_PROCESSES = 64 + N_CORES  # so that a pool with a worker for each core fits
_MOST_OPEN_FILES = 1024
_PULL_S = 900
_PROGRAMS = {"bubblewrap": "bwrap", "docker": "docker"}
_FIRST_SPARE_USER = 1_900_000_000  # above the ranges that systemd and subordinate ids take
_LAUNCHER = Path(__file__).with_name("launcher.py").read_text(encoding="utf-8")
_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",  # the order of a set must not decide a score
    "PYTHONNOUSERSITE": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# It fails where the limits leave no room for a thread, or the interpreter is missing. It prints what is installed.
_PROBE = """import os, sys, threading
threading.Thread().start()
print(sys.version, [sorted(set(os.listdir(path)) - {"__pycache__"}) for path in sys.path[1:] if os.path.isdir(path)])
print([(os.stat(path).st_size, os.stat(path).st_mtime) for path in %r])
"""
_ADVICE = {
    "bubblewrap": "It needs user namespaces, which most containers and Ubuntu's AppArmor withhold.",
    "docker": "Its daemon must be running, and the image must have python3.",
}


@dataclass(frozen=True)
class ProgramText:
    """`end_mark` is printed when it has run to its end. `response_lines` are the response's first and last, from 1."""

    source: str
    end_mark: str = ""
    response_lines: tuple[int, int] = (0, 0)
    marks_own_end: bool = False


class Sandbox:
    """It can be pickled. `fingerprint` names all that decides a result, apart from the program."""

    def __init__(self, check: Check, base_dir: Path) -> None:
        """Starts it once. Raises KeyProblem if there is none, or it does not work."""
        self.kind, program = _find_sandbox(check.sandbox)
        self.limits = ProgramLimits(check.timeout_s or _TIMEOUT_S, check.memory_mb or _MEMORY_MB, _MOST_PROCESSES)
        words = split_command(check.run)
        self.interpreter = find_in_image(words) if self.kind == "docker" else find_installed(words, base_dir)
        self.command: list[str] = []
        if self.kind == "bubblewrap":
            self.command = bubblewrap_command(program, self.interpreter, base_dir)
        elif self.kind == "docker":
            self.command = docker_command(program, check.image or _IMAGE, self.limits.memory_mb, _MOST_PROCESSES + 2)
        installed = self.probe(ProgramText(_PROBE % self.interpreter.command[:1]), [])
        limits = [self.limits.timeout_s, self.limits.memory_mb]
        self.fingerprint = hash_value([self.kind, check.image, words, limits, installed, _LAUNCHER])

    def probe(self, program: ProgramText, command: list[str]) -> str:
        """The output of a program of our own, which must succeed. Raises KeyProblem if it does not."""
        try:
            end = self._run(program, command, replace(self.limits, timeout_s=60, start_s=_PULL_S), lambda: None)
        except CallFailed as failure:
            advice = f"{_ADVICE.get(self.kind, '')} See docs/evaluate/code.md"
            raise KeyProblem(("sandbox",), f"{self.kind} does not work here. {failure.detail}\n{advice}") from None
        output = end.output.decode(errors="replace")
        if end.exit_code or end.excess:
            cause = end.excess or f"failed: {output.strip()[-500:]}"
            raise KeyProblem(("run",), f"a trial program in the sandbox {cause}\nCheck `run` and `memory_mb`")
        return output

    def run(self, program: ProgramText, check_stop: Callable[[], None]) -> ProgramEnd:
        """Blocks until all its processes are gone. Raises CallFailed if the fault is not the program's."""
        return self._run(program, self.interpreter.command, self.limits, check_stop)

    def _run(
        self, program: ProgramText, command: list[str], limits: ProgramLimits, check_stop: Callable[[], None]
    ) -> ProgramEnd:
        request = marshal.dumps(self._make_request(program, command), 2)
        with ExitStack() as stack:
            try:
                process, make_meter = self._start(stack)
            except OSError as error:
                raise CallFailed("sandbox_error", f"The sandbox did not start. {error}") from None
            return ProgramWatch(process, limits, make_meter).follow(request, check_stop)

    def _start(self, stack: ExitStack) -> tuple[subprocess.Popen[bytes], Callable[[], UsageMeter]]:
        def start(command: list[str], **options: Any) -> subprocess.Popen[Any]:
            pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            whole = [*command, *self.interpreter.python, "-c", _LAUNCHER]
            return stack.enter_context(subprocess.Popen(whole, start_new_session=True, **pipes, **options))

        if self.kind == "docker":
            return start(self.command), UsageMeter
        if self.kind == "none":
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="saiten-", ignore_cleanup_errors=True))
            process = start([], cwd=folder, env=_ENVIRONMENT)
            return process, lambda: UsageMeter(session=process.pid)
        reading, writing = os.pipe()
        about = stack.enter_context(os.fdopen(reading, "rb"))
        with os.fdopen(writing, "wb"):
            process = start([*self.command, "--info-fd", str(writing)], cwd="/", env=_ENVIRONMENT, pass_fds=[writing])
        return process, lambda: UsageMeter(root=Path(f"/proc/{json.load(about)['child-pid']}/root"))

    def _make_request(self, program: ProgramText, command: list[str]) -> dict[str, Any]:
        limits = {"RLIMIT_CORE": 0, "RLIMIT_FSIZE": MOST_FILE_BYTES, "RLIMIT_NOFILE": _MOST_OPEN_FILES}
        if sys.platform == "linux":
            limits["RLIMIT_DATA"] = self.limits.memory_mb * 2**20  # not RLIMIT_AS, under which Node cannot start
        user = None
        if self.kind == "bubblewrap":  # elsewhere, this would count the user's other processes
            limits["RLIMIT_NPROC"] = self.limits.processes + 2  # the launcher has two threads
            user = _FIRST_SPARE_USER + threading.get_native_id() if is_real_root() else None  # one for each sandbox
        return {
            "source": program.source.encode(errors="replace"),
            "command": command,
            "end_mark": b"" if program.marks_own_end else program.end_mark.encode(),
            "missing_mark": MISSING_MARK,
            "response_lines": program.response_lines,
            "limits": limits,
            "user": user,
            "environment": _ENVIRONMENT,
        }


def _find_sandbox(wanted: str | None) -> tuple[str, str]:
    """Its kind and its program."""
    if wanted == "none":
        return wanted, ""
    kinds = [wanted] if wanted else list(_PROGRAMS)
    for kind in kinds:
        if program := shutil.which(_PROGRAMS[kind]):
            return kind, program
    raise KeyProblem(
        ("sandbox",),
        f"a model's code needs a sandbox, and {' or '.join(kinds)} was not found. Install one, as with `apt install "
        "bubblewrap`. To run the code unprotected, with your files and network, write `sandbox: none`",
    )
