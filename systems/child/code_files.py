"""Checking a command, a function or a URL without asking it anything, and naming the code that it would run."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ...llm.credentials import read_key
from ...llm.loop import submit
from ...readers.project import Project
from ...schemas.base import hash_value
from ...schemas.entries import SystemEntry
from ...schemas.yaml_file import YamlFile
from ..program import TIMEOUT_S, function_command
from .process import Process, child_environment, describe_exit

_MOST_HASHED_BYTES = 2**24
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|Rscript|bash|sh")
_SCRIPT = re.compile(r"[^-].*\.(py|[cm]?js|ts|rb|pl|php|R|sh)")


class _Unusable(Exception):
    pass


def check_programs(project: Project, shown: str) -> Project:
    """The project with its `code_hashes`. Raises InputError, with the line, for a system that could not start."""
    hashes = {}
    for index, entry in enumerate(project.settings.systems):
        key = "command" if entry.command else "python" if entry.python else "api_key_env"
        try:
            read_key(entry.title, entry)
            if entry.command or entry.python:
                files = _command_files(entry.command, project.base_dir) if entry.command else _import(entry, project)
                hashes[entry.title] = hash_value(sorted(map(_fingerprint, set(files))))
        except (_Unusable, InputError) as problem:
            raise YamlFile(project.path, shown).error(("systems", index, key), str(problem)) from None
    return replace(project, code_hashes=hashes)


def _command_files(command: list[str], folder: Path) -> Iterator[Path]:
    """The program, the files that its arguments name, and the modules beside a Python script."""
    program, *arguments = command
    if any("\0" in word for word in command):
        raise _Unusable("a command cannot hold a null character.")
    yield _find_program(program, folder)
    script = arguments[0] if arguments and _INTERPRETER.fullmatch(Path(program).name) else ""
    if _SCRIPT.fullmatch(script) and not _is_file(folder / script):
        raise _Unusable(f"there is no file {script!r}. Paths are relative to the project file.")
    words = {*command, *(word for argument in arguments for word in re.split(r"""[\s='"]+""", argument))}
    for file in filter(_is_file, (folder / word for word in words)):
        yield file
        if file.suffix == ".py":
            yield from filter(_is_file, file.parent.glob("*.py"))
    if "-m" in arguments[:-1] and (package := arguments[arguments.index("-m") + 1].partition(".")[0]).isidentifier():
        yield from filter(_is_file, [*folder.glob("*.py"), *folder.glob(f"{package}/**/*.py")])


def _find_program(program: str, folder: Path) -> Path:
    path = os.pathsep.join(str(folder / place) for place in child_environment()["PATH"].split(os.pathsep))
    if found := shutil.which(folder / program if "/" in program else program, path=path):
        _check_first_line(program, found)
        return Path(found)
    if _is_file(folder / program):
        raise _Unusable(
            f"{program!r} cannot be run as it is. Put its interpreter first, as in [python, {program}], "
            f"or make it executable and write ./{program.removeprefix('./')}"
        )
    hint = (
        "Give each word separately, as in [python, correct.py]." if " " in program else "Install it, or give its path."
    )
    raise _Unusable(f"there is no program {program!r}. {hint}")


def _check_first_line(program: str, file: str) -> None:
    """With no shell to fall back on, a script runs only by its #! line."""
    with suppress(OSError), Path(file).open("rb") as opened:
        start = opened.read(256)
        if b"\0" not in start and (not start.startswith(b"#!") or start.partition(b"\n")[0].endswith(b"\r")):
            raise _Unusable(f"{program!r} needs a first line such as #!/bin/sh, with a Unix line end.")


def _import(entry: SystemEntry, project: Project) -> list[Path]:
    """Import the function in a child process, and return the files of its code."""
    timeout_s, lines = entry.timeout_s or TIMEOUT_S, list[bytes]()

    async def run() -> list[Path]:
        command = function_command(entry.python or "", 0)
        process = Process(command, project.base_dir, lambda line: not lines.append(line))
        try:
            await process.wait(timeout_s)
        finally:
            code = process.exit_code
            await process.end(0)
        if code == 0 and lines:
            return [Path(file) for file in json.loads(lines[-1])]
        cause = f"took over {timeout_s:g} s (timeout_s)" if code is None else describe_exit(code)
        raise _Unusable(
            f'"{entry.python}" cannot be imported from the project file\'s folder: Python {cause}.'
            f"{process.describe_output()}"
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
        if (status := file.stat()).st_size > _MOST_HASHED_BYTES:
            return f"{file.name} {status.st_size} {status.st_mtime_ns}"
        return f"{file.name} {hashlib.sha256(file.read_bytes()).hexdigest()}"
    except OSError:
        return file.name
