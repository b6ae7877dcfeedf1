"""Checking a command or a function without asking it anything, and hashing the code that it would run."""

import hashlib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...llm.loop import submit
from ...schemas.base import KeyProblem, hash_value
from .process import Process, child_environment, describe_exit

_MOST_HASHED_BYTES = 2**24
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|Rscript|bash|sh")
_SCRIPT = re.compile(r"[^-].*\.(py|[cm]?js|ts|rb|pl|php|R|sh)")


def function_command(target: str, concurrency: int) -> list[str]:
    """The command that serves a function. -P keeps this folder's modules off the function's path."""
    return [sys.executable, "-P", str(Path(__file__).with_name("function_server.py")), target, str(concurrency)]


def hash_command(command: list[str], folder: Path) -> str:
    """Raises KeyProblem if the command could not start."""
    return _hash_files(_command_files(command, folder))


def hash_importable(target: str, folder: Path, timeout_s: float, command: list[str] | None = None) -> str:
    """Raises KeyProblem if it cannot be imported, by the function server or else by `command`."""
    return _hash_files(_import(target, command or function_command(target, 0), folder, timeout_s))


def _hash_files(files: Iterable[Path]) -> str:
    return hash_value(sorted(map(_fingerprint, set(files))))


def _bad_command(message: str) -> KeyProblem:
    return KeyProblem(("command",), message)


def _command_files(command: list[str], folder: Path) -> Iterator[Path]:
    """The program, the files that its arguments name, and the modules beside a Python script."""
    program, *arguments = command
    if any("\0" in word for word in command):
        raise _bad_command("a command cannot hold a null character.")
    yield _find_program(program, folder)
    script = arguments[0] if arguments and _INTERPRETER.fullmatch(Path(program).name) else ""
    if _SCRIPT.fullmatch(script) and not _is_file(folder / script):
        raise _bad_command(f"there is no file {script!r}. Paths are relative to the project file.")
    words = {*command, *(word for argument in arguments for word in re.split(r"""[\s='"]+""", argument))}
    for file in filter(_is_file, (folder / word for word in words)):
        yield file
        if file.suffix == ".py":
            yield from filter(_is_file, file.parent.glob("*.py"))
    module = arguments[arguments.index("-m") + 1] if "-m" in arguments[:-1] else ""
    package = module.partition(".")[0]
    if package.isidentifier():
        yield from filter(_is_file, [*folder.glob("*.py"), *folder.glob(f"{package}/**/*.py")])


def _find_program(program: str, folder: Path) -> Path:
    path = os.pathsep.join(str(folder / place) for place in child_environment()["PATH"].split(os.pathsep))
    found = shutil.which(folder / program if "/" in program else program, path=path)
    if found:
        _check_first_line(program, found)
        return Path(found)
    if _is_file(folder / program):
        raise _bad_command(
            f"{program!r} cannot be run as it is. Put its interpreter first, as in [python, {program}], "
            f"or make it executable and write ./{program.removeprefix('./')}"
        )
    hint = (
        "Give each word separately, as in [python, correct.py]." if " " in program else "Install it, or give its path."
    )
    raise _bad_command(f"there is no program {program!r}. {hint}")


def _check_first_line(program: str, file: str) -> None:
    """With no shell to fall back on, a script runs only by its #! line."""
    with suppress(OSError), Path(file).open("rb") as opened:
        start = opened.read(256)
        if b"\0" not in start and (not start.startswith(b"#!") or start.partition(b"\n")[0].endswith(b"\r")):
            raise _bad_command(f"{program!r} needs a first line such as #!/bin/sh, with a Unix line end.")


def _import(target: str, command: list[str], folder: Path, timeout_s: float) -> list[Path]:
    """Import the function in a child process, and return the files of its code."""
    lines: list[bytes] = []

    async def run() -> list[Path]:
        process = Process(command, folder, lambda line: not lines.append(line))
        try:
            await process.wait(timeout_s)
        finally:
            code = process.exit_code
            await process.end(0)
        if code == 0 and lines:
            return [Path(file) for file in json.loads(lines[-1])]
        cause = f"took over {timeout_s:g} s (timeout_s)" if code is None else describe_exit(code)
        raise KeyProblem(
            ("python",),
            f'"{target}" cannot be imported from the project file\'s folder: Python {cause}.'
            f"{process.describe_output()}",
        )

    importing = submit(run())
    try:
        return importing.result()
    finally:
        importing.cancel()  # after Ctrl-C


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a long name)


def _fingerprint(file: Path) -> str:
    """A file's content, or its size and time if it is as large as a model's weights."""
    try:
        status = file.stat()
        if status.st_size > _MOST_HASHED_BYTES:
            return f"{file.name} {status.st_size} {status.st_mtime_ns}"
        return f"{file.name} {hashlib.sha256(file.read_bytes()).hexdigest()}"
    except OSError:
        return file.name
