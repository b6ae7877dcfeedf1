"""The Prefect server that `saiten serve` starts where none is configured. Run as a module, this file is that server."""

import os
import runpy
import secrets
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...errors import InputError
from ...paths import cache_dir
from ...warehouse.store import Warehouse

LOGIN_FILE = "login"

_AUTH_VARIABLE = "PREFECT_API_AUTH_STRING"
_HOST = "127.0.0.1"
_USUAL_PORT = 4200
_START_S = 300
_STOP_S = 15


def find_home(warehouse: str) -> Path:
    return Warehouse(warehouse).local_dir / "prefect"


@contextmanager
def running_server(home: Path, port: int | None) -> Iterator[subprocess.Popen[bytes]]:
    """Start a server whose history is kept in `home`, and point this process at it. Enter before importing Prefect."""
    try:
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)  # whoever can read the login can run programs as this user
        held = FileLock(home / "serve.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(
            "Another `saiten serve` is serving this warehouse. Stop it, or use `saiten trigger`."
        ) from None
    except OSError as error:
        raise InputError(f"{home} cannot be written ({error.strerror}). Prefect's history is kept there.") from None
    with held:
        (home / "address").unlink(missing_ok=True)
        port = _choose_port(port)
        address = f"http://{_HOST}:{port}"
        os.environ.update(PREFECT_HOME=str(home), PREFECT_API_URL=f"{address}/api")
        os.environ[_AUTH_VARIABLE] = _choose_login(home / LOGIN_FILE)
        with _start(home, address, port) as process:
            try:
                _wait_until_up(process, address, home / "server.log")
                (home / "address").write_text(f"{address}/api", encoding="utf-8")
                yield process
            finally:
                _stop(process)


def find_running_server(home: Path) -> str | None:
    """The address of the server that a live `saiten serve` has started."""
    if (home / "address").exists():
        try:
            with FileLock(home / "serve.lock", blocking=False):
                return None
        except Timeout:
            return (home / "address").read_text(encoding="utf-8")
    return None


def log_in(home: Path, url: str) -> None:
    """If `url` is the server that `serve` runs in `home`, use its generated login. Call before importing Prefect."""
    with suppress(OSError):  # the user chose the login, or the server is another user's
        if find_running_server(home) == url.rstrip("/").replace("//localhost:", f"//{_HOST}:"):
            os.environ[_AUTH_VARIABLE] = (home / LOGIN_FILE).read_text(encoding="utf-8").strip()


def _choose_login(path: Path) -> str:
    """The user's own, or a generated one. That is kept across restarts, so that the UI stays logged in."""
    chosen = os.environ.get(_AUTH_VARIABLE)
    if chosen:
        path.unlink(missing_ok=True)
        return chosen
    path.touch()
    path.chmod(0o600)
    login = path.read_text(encoding="utf-8").strip() or f"saiten:{secrets.token_urlsafe(32)}"
    path.write_text(f"{login}\n", encoding="utf-8")
    return login


def _choose_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [_USUAL_PORT, 0]:
        with suppress(OSError), socket.create_server((_HOST, port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"Port {wanted} is in use or not allowed. Give another with --port.")


def _start(home: Path, address: str, port: int) -> subprocess.Popen[bytes]:
    # The user's own settings may name the database of another server.
    env = {
        name: value for name, value in os.environ.items() if not name.startswith("PREFECT_") or "DATABASE" not in name
    }
    env |= {
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_UI_STATIC_DIRECTORY": str(cache_dir() / "prefect-ui"),
        # By default any web page that the user opens could call the server, and so start programs.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
        # Leases kept in memory are lost in a restart, and the slots that they held are then never freed.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
        "PREFECT_SERVER_API_AUTH_STRING": os.environ[_AUTH_VARIABLE],
    }
    command = [sys.executable, "-m", __name__, "server", "start", "--host", _HOST, "--port", str(port)]
    with (home / "server.log").open("wb") as log:
        # In a session of its own, it outlives Ctrl-C for long enough to record how a live run ended.
        return subprocess.Popen(
            command, cwd=home, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        )


def _wait_until_up(process: subprocess.Popen[bytes], address: str, log: Path) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + _START_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), direct.open(f"{address}/api/health", timeout=5):
            return
        time.sleep(0.25)
    raise InputError(f"The Prefect server did not start. {log} says why.")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_S)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        process.kill()


def _end_with_parent() -> None:
    """The pipe closes however `serve` ends, even by kill -9."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_S)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    runpy.run_module("prefect", run_name="__main__")
