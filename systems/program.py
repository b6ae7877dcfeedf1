"""Systems that are not a model: a command, a Python function or a URL."""

import sys
from collections.abc import Callable
from pathlib import Path

from ..llm.credentials import read_key
from ..llm.stop_signal import StopSignal
from ..schemas.entries import SystemEntry
from .command import CommandSystem
from .url import UrlSystem

TIMEOUT_S = 120
_CONCURRENCY = 8

LiveSystem = CommandSystem | UrlSystem


def function_command(target: str, concurrency: int) -> list[str]:
    """-P keeps this folder's modules, such as `types`, off the function's path."""
    return [sys.executable, "-P", str(Path(__file__).parent / "child" / "function_server.py"), target, str(concurrency)]


def open_system(
    entry: SystemEntry,
    folder: Path,
    workers: int,
    stop_signal: StopSignal,
    retry_base_s: float,
    notify: Callable[[str], None],
) -> LiveSystem:
    """On the loop. `workers` processes share the entry's max_concurrency."""
    timeout_s = entry.timeout_s or TIMEOUT_S
    concurrency = max(1, (entry.max_concurrency or (1 if entry.command else _CONCURRENCY)) // workers)
    if entry.url:
        return UrlSystem(entry.url, read_key(entry.title, entry), concurrency, timeout_s, stop_signal, retry_base_s)
    command, n_processes = (
        (function_command(entry.python, concurrency), 1) if entry.python else (entry.command, concurrency)
    )
    return CommandSystem(
        command, folder, n_processes, timeout_s, stop_signal, lambda what: notify(f'"{entry.title}" {what}')
    )
