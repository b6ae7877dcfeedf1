"""What the benchmarks share: a provider in a process of its own, a project to judge, and the cost of a process."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import yaml

TESTS = Path(__file__).resolve().parents[1] / "tests"
RUBRICS = {
    "accuracy": {"description": "Every statement in the answer is true."},
    "clarity": {"description": "The answer is easy to follow."},
    "relevance": {"description": "The answer keeps to the question."},
}
_WORDS = [first + second + "n" for first in ("ka", "mi", "so", "tu", "re") for second in ("ba", "de", "go", "hi")]


@dataclass(frozen=True)
class Usage:
    """What one process took."""

    wall_s: float
    cpu_s: float
    peak_mib: float

    def __str__(self) -> str:
        return f"wall {self.wall_s:.1f} s, CPU {self.cpu_s:.1f} s, peak memory {self.peak_mib:.0f} MiB"


@contextmanager
def start_provider(*options: str) -> Iterator[str]:
    """The URL of a provider on loopback. As a process of its own, it counts in nobody's CPU time or memory."""
    command = [sys.executable, "-m", "support.provider", *options]
    with subprocess.Popen(command, cwd=TESTS, stdout=subprocess.PIPE, encoding="utf-8") as provider:
        try:
            assert provider.stdout
            yield provider.stdout.readline().strip()
        finally:
            provider.terminate()


def measure(command: Sequence[str | Path], folder: Path) -> Usage:
    """Run a command in a folder. Its output is shown only if it fails, which ends the benchmark."""
    own = {name: value for name, value in os.environ.items() if name not in ("SAITEN_WAREHOUSE", "PREFECT_API_URL")}
    started, log = time.monotonic(), folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, env=own, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{log.read_text(encoding='utf-8')}\n{command} ended with exit code {process.returncode}.")
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak_mib)


def run_command(folder: Path, *arguments: str) -> Usage:
    return measure([sys.executable, "-m", "saiten", *arguments], folder)


def write_yaml(path: Path, settings: dict[str, Any]) -> None:
    path.write_text(yaml.safe_dump(settings), encoding="utf-8")


def configure_recorded(folder: Path) -> None:
    """A project that reads items.jsonl, responses.jsonl and scores.jsonl, and calls nothing."""
    write_yaml(folder / "suite.yaml", {"rubrics": RUBRICS})
    settings = {
        "suite": "suite.yaml",
        "items": {"file": "items.jsonl"},
        "systems": [{"file": "responses.jsonl"}],
        "judging": {"judges": [{"file": "scores.jsonl", "name": "recorded"}]},
    }
    write_yaml(folder / "saiten.yaml", settings)


def write_judging_project(
    folder: Path, url: str, responses: int, systems: int = 1, transport: str = "direct", words: int = 166
) -> None:
    """Recorded responses, all different, for one live judge. Each of 166 words makes a prompt of 2 KB."""
    rng = random.Random(0)

    def text(words: int) -> str:
        return " ".join(rng.choices(_WORDS, k=words))

    with (folder / "items.jsonl").open("wb") as items, (folder / "responses.jsonl").open("wb") as answers:
        for number in range(responses // systems):
            items.write(orjson.dumps({"item_id": f"q{number}", "input": text(40)}) + b"\n")
            for system in range(systems):
                answer = {"item_id": f"q{number}", "system": f"system-{system}", "response": text(words)}
                answers.write(orjson.dumps(answer) + b"\n")
    write_yaml(folder / "suite.yaml", {"rubrics": RUBRICS})
    judge = {"model": "openai/judge", "api_base": url, "transport": transport, "price": {"input": 1, "output": 4}}
    settings = {
        "suite": "suite.yaml",
        "models": {"judge": judge},
        "items": {"file": "items.jsonl"},
        "systems": [{"file": "responses.jsonl"}],
        "judging": {"judges": ["judge"]},
    }
    write_yaml(folder / "saiten.yaml", settings)
