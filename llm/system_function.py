"""The child process that answers JSON lines with a user's Python function.

Its arguments are `module:function` and how many calls may run at once. With 0 it only imports the function, and prints
the files of its code. It runs as a script, so it imports nothing from Saiten.
"""

import asyncio
import faulthandler
import functools
import importlib
import inspect
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

FOLDER = Path.cwd()


def is_own(file: str) -> bool:
    return Path(file).is_relative_to(FOLDER) and "site-packages" not in file


def compile_own_code_afresh() -> None:
    """Cached bytecode would hide an edit that keeps a file's size and comes within the same second."""
    cached = SourceFileLoader.get_code

    def get_code(self: Any, fullname: str) -> Any:
        return self.source_to_code(self.get_data(self.path), self.path) if is_own(self.path) else cached(self, fullname)

    SourceFileLoader.get_code = get_code


def load(target: str) -> Callable[..., Any]:
    module, _, name = target.partition(":")
    function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    if not callable(function):
        raise TypeError(f"{name} is a {type(function).__name__}, not a function")
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled code may have none
        return function
    try:
        signature.bind({})
    except TypeError:
        raise TypeError(f"{name}{signature} must take one argument, the item") from None
    return function


def list_files(target: str) -> list[str]:
    """The function's module, and those that it has imported from its own package or the project's folder."""
    package = target.partition(":")[0].partition(".")[0]
    files = {name: inspect.getattr_static(module, "__file__", None) for name, module in list(sys.modules.items())}
    found = {name: file for name, file in files.items() if isinstance(file, str) and name != "__main__"}
    return sorted(file for name, file in found.items() if is_own(file) or name.partition(".")[0] == package)


def describe(error: BaseException) -> str:
    """The traceback, without this file's frames."""
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [
        frame for frame in trace.stack if frame.filename != __file__ and "importlib" not in frame.filename
    ]
    return "".join(trace.format()).strip()


def as_plain(value: Any) -> Any:
    """An SDK's tool calls are pydantic models."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"The function returned a {type(value).__name__}. Return text, or what JSON can hold.")


def encode(item_id: str, result: Any) -> str:
    is_whole = isinstance(result, dict) and result.keys() & {"response", "tool_calls"}
    return json.dumps((result if is_whole else {"response": result}) | {"item_id": item_id}, default=as_plain)


async def serve(function: Callable[..., Any], concurrency: int, lines: Any, write: Callable[[str], None]) -> None:
    loop, threads = asyncio.get_running_loop(), ThreadPoolExecutor(concurrency)
    queue: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        for line in lines:
            loop.call_soon_threadsafe(queue.put_nowait, line)
        for _ in range(concurrency):
            loop.call_soon_threadsafe(queue.put_nowait, b"")

    async def work() -> None:
        while line := await queue.get():
            item_id = (item := json.loads(line))["item_id"]
            try:
                # One at a time, it runs in the thread that imported it, as sqlite3 and signal need.
                result = await loop.run_in_executor(threads, call, item) if concurrency > 1 else call(item)
                write(encode(item_id, await result if inspect.isawaitable(result) else result))
            except BaseException as error:
                write(json.dumps({"item_id": item_id, "error": describe(error)}))

    def call(item: dict[str, Any]) -> Any:
        try:
            return function(item)
        except StopIteration as error:  # a future cannot carry it
            raise RuntimeError("the function raised StopIteration") from error

    threading.Thread(target=read, daemon=True).start()
    await asyncio.gather(*(work() for _ in range(concurrency)))


def main(target: str, concurrency: int) -> None:
    lines, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the function prints belongs in its stderr
    faulthandler.enable()
    sys.argv[1:] = []
    sys.path.insert(0, str(FOLDER))
    compile_own_code_afresh()
    try:
        function = load(target)
    except BaseException as error:
        sys.exit(describe(error))
    write = functools.partial(print, file=answers, flush=True)
    if concurrency:
        asyncio.run(serve(function, concurrency, lines, write))
    else:
        write(json.dumps(list_files(target)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
