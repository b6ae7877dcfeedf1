"""The child process that answers JSON lines with a user's Python function.

Its arguments are `module:function` and how many calls may run at once. With 0 it only imports the function, and prints
the files of its code. It runs as a script, so it imports nothing from Saiten.

A line is an item for a system. A scorer's line holds its argument under `_case`, and gets the result back as JSON text.
"""

import asyncio
import dataclasses
import faulthandler
import functools
import importlib
import inspect
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, BinaryIO

get_folder = functools.cache(Path.cwd)  # where the process started, whatever the function does later


def is_own(file: str) -> bool:
    return Path(file).is_relative_to(get_folder()) and "site-packages" not in file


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
    check_signature(function, name)
    return function


def check_signature(function: Callable[..., Any], name: str) -> None:
    try:
        signature = inspect.signature(function)
    except ValueError:  # compiled code may have none
        return
    try:
        signature.bind({})
    except TypeError:
        fix = "Wrap it in a function that does, and passes on what it needs, such as item['input']"
        raise TypeError(f"{name}{signature} must take one argument, the item or the case. {fix}") from None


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
    """An SDK's tool calls and a retriever's documents are pydantic models or dataclasses, and scores are numpy's."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if type(value).__module__ in ("numpy", "torch") and hasattr(value, "tolist"):
        return value.tolist()  # pyright: ignore[reportAttributeAccessIssue]
    raise TypeError(f"The function returned a {type(value).__name__}. Return text, or what JSON can hold.")


def as_answer(result: Any) -> dict[str, Any]:
    """A function returns either a whole answer or only its response."""
    if not isinstance(result, dict):
        return {"response": result}
    is_paid_failure = result.get("error") and "cost_usd" in result
    return result if is_paid_failure or result.keys() & {"response", "tool_calls"} else {"response": result}


def encode(item_id: str, result: Any, call_ms: float) -> str:
    return json.dumps(as_answer(result) | {"item_id": item_id, "_call_ms": call_ms}, default=as_plain)


async def settle(work: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    """The result or the error, since a sys.exit that reached the loop would stop it."""
    try:
        return await work, None
    except BaseException as error:
        return None, error


def start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def answer(function: Callable[..., Any], item: dict[str, Any], loop: asyncio.AbstractEventLoop) -> str:
    """The line that answers an item. An `async` function runs on `loop`. Only KeyboardInterrupt is raised."""
    item_id = item["item_id"]
    started_at = time.monotonic()
    is_scorer = item.keys() == {"item_id", "_case"}
    try:
        result = function(item["_case"] if is_scorer else item)
        error = None
        if inspect.isawaitable(result):
            result, error = asyncio.run_coroutine_threadsafe(settle(result), loop).result()
        if error is None:
            result = json.dumps(result, default=as_plain) if is_scorer else result
            return encode(item_id, result, (time.monotonic() - started_at) * 1000)
    except BaseException as raised:
        error = raised
    if isinstance(error, KeyboardInterrupt) and __name__ != "__main__":  # in a child, it is a fault like any other
        raise error
    return json.dumps({"item_id": item_id, "error": describe(error)})


def serve(function: Callable[..., Any], concurrency: int, lines: BinaryIO, write: Callable[[str], None]) -> None:
    """With one call at a time, all run in the thread that imported the function, as sqlite3 and signal need."""
    loop = start_loop()
    reading = threading.Lock()
    writing = threading.Lock()

    def work() -> None:
        while True:
            with reading:
                line = lines.readline()
                if not line:
                    return
            reply = answer(function, json.loads(line), loop)
            with writing:
                write(reply)

    others = [threading.Thread(target=work) for _ in range(concurrency - 1)]
    for thread in others:
        thread.start()
    work()
    for thread in others:  # once the main thread ends, the function could start no thread pool
        thread.join()


def prepare_process() -> tuple[BinaryIO, Callable[[str], None]]:
    """Make way for the user's code. Returns our own stdin, and what writes a line to our own stdout."""
    lines = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever the function prints belongs in its stderr
    faulthandler.enable()
    sys.argv[1:] = []
    sys.path.insert(0, str(get_folder()))
    compile_own_code_afresh()
    return lines, functools.partial(print, file=answers, flush=True)


def main(target: str, concurrency: int) -> None:
    lines, write = prepare_process()
    try:
        function = load(target)
    except BaseException as error:
        sys.exit(describe(error))
    if concurrency:
        serve(function, concurrency, lines, write)
    else:
        write(json.dumps(list_files(target)))
        os._exit(0)  # without waiting for threads that the import started


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
