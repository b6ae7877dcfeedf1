"""The child process that loads a Python environment once, and forks for each connection, which is one episode.

Its arguments are `module:Class` and a folder, where it listens on `socket`. If the class was passed from Python, the
folder has it as `pickle`. Without a folder it only loads the class, and prints the files of its code.
"""

import gc
import json
import os
import pickle
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..child import function_server
from .plain_values import NotJson
from .toolbox import Toolbox, list_method_tools


def load(name: str, folder: Path | None) -> Any:
    if folder and (folder / "pickle").exists():
        sys.path[:], pickled = pickle.loads((folder / "pickle").read_bytes())
        target = pickle.loads(pickled)
    else:
        target = function_server.load(name)
    if isinstance(target, type) and not hasattr(target, "call"):
        list_method_tools(target)  # once for all episodes
    return target


def answer_request(toolbox: Toolbox, line: bytes) -> bytes:
    method, *arguments = json.loads(line)
    try:
        reply = json.dumps({"result": getattr(toolbox, method)(*arguments)})
    except NotJson as error:
        reply = json.dumps({"error": str(error)})
    except Exception as error:
        reply = json.dumps({"error": function_server.describe(error)})
    return f"{reply}\n".encode()


def serve_episode(target: Any, connection: socket.socket) -> None:
    """The first line is this process's id, by which one that hangs is ended."""
    toolbox = Toolbox(target)
    connection.sendall(b"%d\n" % os.getpid())
    for line in os.fdopen(connection.fileno(), "rb", closefd=False):
        connection.sendall(answer_request(toolbox, line))


class _Notebook:
    """An environment to warm up on, since the user's may be made only in an episode's own process."""

    def __init__(self, item: dict[str, Any]) -> None:
        self.state = {}

    def write(self, title: str, page: int) -> dict[str, int]:
        self.state[title] = page
        return self.state


def warm_up() -> None:
    """Python rewrites its code and fills its caches as it runs. After a fork, each such write would copy a page."""
    for _ in range(16):
        toolbox = Toolbox(_Notebook)
        for request in (["start", {}], ["call", "write", {"title": "a", "page": 1}], ["read_changes"], ["close"]):
            answer_request(toolbox, json.dumps(request).encode())


def reap_episodes(*_: object) -> None:
    """Ignoring the signal would do, but then their CPU time would be counted nowhere."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def main(name: str, folder: Path | None) -> None:
    _, write = function_server.prepare_process()
    try:
        target = load(name, folder)
    except BaseException as error:
        sys.exit(function_server.describe(error))
    if folder is None:
        write(json.dumps(function_server.list_files(name)))
        os._exit(0)
    listener = socket.create_server(str(folder / "socket"), family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    signal.signal(signal.SIGCHLD, reap_episodes)
    warm_up()
    gc.freeze()  # or a collection in an episode would copy all of this process's memory
    gc.set_threshold(100_000)  # a large state is many objects, and no garbage
    write("[]")
    while True:
        connection, _ = listener.accept()
        if os.fork() == 0:
            try:
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                serve_episode(target, connection)
            finally:
                os._exit(0)
        connection.close()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]) if sys.argv[2:] else None)
