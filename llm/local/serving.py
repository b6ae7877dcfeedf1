"""Serve a `local/` model (a hub name, a folder or a GGUF file) through an OpenAI-compatible API on this machine."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ...errors import InputError, require_extra
from ...limits import N_CORES
from ...paths import cache_dir, flush_to_disk
from .weights import SETTINGS_FILES, WEIGHTS_PATTERNS, download, hash_string, identify, locate

CONVERSION_VERSION = 1  # raise it when the converter's output changes
CONTEXT_TOKENS = 8192
SLOTS = 1  # parallel requests. More are no faster on two cores, and each needs its own memory and prompt cache
MAX_THREADS = 16
LOG_TAIL_LINES = 12


@dataclass
class LocalServer:
    """A running model. It ends on `stop()`, or with this process however that ends."""

    api_base: str
    api_key: str = field(repr=False)
    slots: int
    """How many calls it works on at once; more wait in its queue."""
    process: subprocess.Popen[bytes] = field(repr=False)

    def stop(self) -> None:
        """End the server and free its memory. Stopping twice is harmless."""
        _end(self.process)


def fingerprint(name: str, base_dir: Path) -> str:
    """The identity of a model's weights: a hub model's name, or a hash of a folder's or file's content. No network."""
    return identify(locate(name, base_dir))


def check_available(name: str, base_dir: Path) -> None:
    """Raise InputError if the `local` extra is missing or `name` is a path that holds no model. No network."""
    require_extra(("xllamacpp", "gguf", "huggingface_hub"), "local", name)
    locate(name, base_dir)


def start_server(name: str, base_dir: Path) -> LocalServer:
    """Serve a model, first downloading and converting it if need be. Blocks until it is ready; thread-safe."""
    check_available(name, base_dir)
    settings = {
        "name": name,
        "context": _read_setting("SAITEN_LOCAL_CONTEXT", CONTEXT_TOKENS),
        "slots": _read_setting("SAITEN_LOCAL_SLOTS", SLOTS),
        "threads": _read_setting("SAITEN_LOCAL_THREADS", min(N_CORES, MAX_THREADS)),
        "api_key": secrets.token_urlsafe(32),
        "gguf": str(prepare_gguf(locate(name, base_dir))),
    }
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            # -P keeps this folder's modules from shadowing the libraries that the script imports.
            [sys.executable, "-P", str(Path(__file__).with_name("server.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # Ctrl-C must not cut off the calls that the parent still wants to finish
        )
        try:
            address = _await_address(process, settings)
            if not address:
                raise InputError(_explain_failure(name, process.wait(), log))
        except BaseException:
            _end(process)
            raise
    return LocalServer(f"{address}/v1", settings["api_key"], settings["slots"], process)


def prepare_gguf(source: Path | str) -> Path:
    """The GGUF file to serve. A model is converted once, and other threads or processes wait for that."""
    if isinstance(source, Path) and source.is_file():
        return source
    label = source.replace("/", "--") if isinstance(source, str) else "folder"
    target = cache_dir() / "models" / f"{label}-{hash_string(identify(source))[:16]}-v{CONVERSION_VERSION}-q8_0.gguf"
    if target.is_file():
        return target
    from filelock import FileLock

    try:
        with FileLock(target.with_suffix(".lock")):
            if not target.is_file():
                _convert(source, target)
    except OSError as error:
        raise InputError(
            f"{source} could not be converted into {target.parent}: {error}\n"
            "Free some space there, or set SAITEN_CACHE to a folder that you can write to."
        ) from error
    return target


def _convert(source: Path | str, target: Path) -> None:
    from .gguf_convert import convert, read_model

    if isinstance(source, str):
        print(f"Downloading {source} (only this once)", file=sys.stderr)
        read_model(download(source, [*SETTINGS_FILES]), source)  # refuse it before fetching gigabytes
        folder = download(source, WEIGHTS_PATTERNS)
    else:
        folder = source
    print(f"Converting {source} to 8-bit GGUF (only this once)", file=sys.stderr)
    partial = target.with_suffix(".partial")
    try:
        convert(folder, partial, str(source))
        flush_to_disk(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _await_address(process: subprocess.Popen[bytes], settings: dict[str, object]) -> str:
    """Send the settings, and wait for the child's address; empty if it died first."""
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError):
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        process.stdin.flush()
    with process.stdout:
        return process.stdout.readline().decode().strip()


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()  # it holds nothing that needs saving
    process.wait()
    if process.stdin:
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()


def _explain_failure(name: str, exit_code: int, log: IO[bytes]) -> str:
    log.seek(0)
    text = log.read().decode("utf-8", errors="replace")
    if "libgomp" in text:
        fix = "llama.cpp needs the OpenMP library. Install it: apt-get install libgomp1 (or dnf install libgomp)."
    elif exit_code == -4:  # SIGILL
        fix = "This processor lacks an instruction that llama.cpp was built for (AVX2 on x86). Use a hosted model."
    elif exit_code == -9 or "failed to allocate" in text:
        fix = "Memory seems to have run out. Choose a smaller model, or lower SAITEN_LOCAL_CONTEXT."
    else:
        fix = "Name a complete GGUF file of a chat model that llama.cpp supports, as local/path/to/model.gguf."
    tail = [f"  {line}" for line in text.splitlines() if line.strip()][-LOG_TAIL_LINES:]
    return "\n".join([f"{name}: the model's server did not start (exit code {exit_code}).", *tail, fix])


def _read_setting(variable: str, default: int) -> int:
    value = os.environ.get(variable)
    if not value:
        return default
    if not value.isdecimal() or int(value) < 1:
        raise InputError(f'{variable} is "{value}". Set it to a whole number above 0, or unset it to use {default}.')
    return int(value)
