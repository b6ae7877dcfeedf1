"""One process of a user's program: its pipes, and its end."""

import array
import asyncio
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...limits import MAX_REPLY_BYTES
from ...masking import mask
from ...schemas.error_text import STDERR_TITLE, STDOUT_TITLE

TICK_S = 0.02
_KEPT_BYTES = 16_000
_SHOWN_CHARACTERS = 4000
_CHUNK = 2**16
# The system closes this shell's stdin however Saiten ends, so even `kill -9` leaves no process behind.
_WATCHDOG = 'read _; kill -s KILL -- "-$0"'


def child_environment() -> dict[str, str]:
    """Ours, in which `python` is found even if no virtual environment is active, and prints UTF-8 at once."""
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
    utf8 = {"PYTHONUTF8": "1"} if sys.flags.utf8_mode else {}
    return utf8 | dict(os.environ) | {"PATH": path, "PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"}


class Process:
    """A process group that never blocks the loop. `on_line` gets each line of stdout, and says if it was of use."""

    def __init__(self, command: list[str], folder: Path, on_line: Callable[[bytes], bool]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_line = on_line
        self._unsent = bytearray()
        self._line = bytearray()
        self._stderr = bytearray()
        self._stray = bytearray()
        self.is_input_ended = False
        reading, writing = os.pipe()  # holding the reading end too shows how much is unread
        self._unread = os.fdopen(reading, "rb", 0)
        self._stdin = os.fdopen(writing, "wb", 0)
        pipe = subprocess.PIPE
        null = subprocess.DEVNULL
        try:
            self._child = subprocess.Popen(
                command,
                cwd=folder,
                env=child_environment(),
                stdin=reading,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,
            )
        except OSError:
            self._unread.close()
            self._stdin.close()
            raise
        watch = ["/bin/sh", "-c", _WATCHDOG, str(self._child.pid)]
        self._watchdog = subprocess.Popen(watch, stdin=pipe, stdout=null, stderr=null, start_new_session=True)
        assert self._child.stdout
        assert self._child.stderr
        self._outputs = {self._child.stdout.fileno(): self._take_stdout, self._child.stderr.fileno(): self._take_stderr}
        os.set_blocking(writing, False)
        for descriptor in self._outputs:
            os.set_blocking(descriptor, False)
            self._loop.add_reader(descriptor, self._read, descriptor)

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    @property
    def has_read_all(self) -> bool:
        import fcntl
        import termios

        count = array.array("i", [0])
        fcntl.ioctl(self._unread, termios.FIONREAD, count)
        return not (self._unsent or count[0])

    def send(self, line: bytes) -> None:
        if not self._unsent:
            self._loop.add_writer(self._stdin, self._write)
        self._unsent += line

    def end_input(self) -> None:
        """Close stdin, once all that was sent is written."""
        self.is_input_ended = True
        if not self._unsent:
            self._stdin.close()

    async def end(self, grace_s: float) -> None:
        """Give it that long to exit by itself, then end it with all its children, and take what it wrote last."""
        try:
            self.end_input()
            await self.wait(grace_s)
            self._signal(signal.SIGTERM)
            await self.wait(1)
        finally:
            self._signal(signal.SIGKILL)
            self._watchdog.kill()
            self._watchdog.communicate()
            self._release()

    def describe_output(self) -> str:
        """The end of its stderr, and of what it printed beside answers."""
        parts = {STDERR_TITLE: self._stderr, STDOUT_TITLE: self._stray}
        texts = {name: mask(raw.decode(errors="replace")).strip() for name, raw in parts.items()}
        return "".join(f"\n{name}:\n{text[-_SHOWN_CHARACTERS:]}" for name, text in texts.items() if text)

    async def wait(self, seconds: float) -> None:
        """Until it has exited, or for that long."""
        deadline = time.monotonic() + seconds
        while self.exit_code is None and time.monotonic() < deadline:
            await asyncio.sleep(TICK_S)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, number)

    def _release(self) -> None:
        for descriptor in self._outputs:
            for _ in range(32):  # more than a pipe holds, since a daemon that it left may write for ever
                self._read(descriptor)
            self._loop.remove_reader(descriptor)
        self._take_stdout(b"\n")
        if not self._stdin.closed:
            self._loop.remove_writer(self._stdin)
        for file in (self._stdin, self._unread, self._child.stdout, self._child.stderr):
            if file:
                file.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)

    def _write(self) -> None:
        del self._unsent[: self._stdin.write(self._unsent[:_CHUNK]) or 0]
        if not self._unsent:
            self._loop.remove_writer(self._stdin)
            if self.is_input_ended:
                self._stdin.close()

    def _read(self, descriptor: int) -> None:
        with suppress(BlockingIOError):
            data = os.read(descriptor, _CHUNK)
            if data:
                self._outputs[descriptor](data)
            else:
                self._loop.remove_reader(descriptor)

    def _take_stdout(self, data: bytes) -> None:
        *ends, start = data.split(b"\n")
        for end in ends:
            line = bytes(self._line + end)
            self._line = bytearray()
            if line.strip() and not self._on_line(line):
                _keep_end(self._stray, line + b"\n")
        self._line += start
        if len(self._line) > MAX_REPLY_BYTES:
            self._line = bytearray(f"(a line of over {MAX_REPLY_BYTES >> 20} MiB) ".encode())

    def _take_stderr(self, data: bytes) -> None:
        _keep_end(self._stderr, data)


def _keep_end(kept: bytearray, data: bytes) -> None:
    kept += data
    del kept[:-_KEPT_BYTES]


def describe_exit(code: int) -> str:
    return f"was ended by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
