"""Compare the time that the check `code` takes for a small program with that of starting the sandbox alone.

    python benchmarks/sandbox.py [--programs N]

The sandbox alone runs `python -c pass`, on as many cores. The check's time is that of a whole evaluation.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import saiten
from saiten.limits import N_CORES
from saiten.schemas.check import Check
from saiten.scorers.sandbox.sandbox import Sandbox

TARGET = 1.5
CHECK = {"type": "code", "program": "{{ code }}\n{{ tests }}", "sandbox": "bubblewrap"}


def time_sandbox(count: int) -> float:
    command = [*Sandbox(Check.model_validate(CHECK), Path.cwd()).command, sys.executable, "-c", "pass"]
    started_at = time.monotonic()
    with ThreadPoolExecutor(N_CORES) as threads:
        list(threads.map(lambda _: subprocess.run(command, env={}, check=True), range(count)))
    return time.monotonic() - started_at


def time_check(count: int) -> float:
    items = [{"input": str(number), "tests": f"assert add(1) == {number + 1}"} for number in range(count)]

    def answer(item: dict) -> str:
        return f"```python\ndef add(value):\n    return value + {item['input']}\n```"

    with tempfile.TemporaryDirectory() as warehouse:
        started_at = time.monotonic()
        run = saiten.evaluate(items, answer, rubrics={"works": {"check": CHECK}}, warehouse=warehouse)
        seconds = time.monotonic() - started_at
        assert run.results["score"].to_pylist() == [1] * count
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    count = parser.parse_args().programs
    time_check(1)  # imports the libraries
    before_s = time_sandbox(count // 2)
    check_s = time_check(count)
    alone_s = before_s + time_sandbox(count - count // 2)
    ratio = check_s / alone_s
    print(f"{count} programs on {N_CORES} cores: the sandbox alone {alone_s:.1f} s, the check {check_s:.1f} s.")
    print(f"The check takes {ratio:.2f} times as long, target {TARGET:g}.")
    if ratio > TARGET:
        sys.exit("Over the target.")


if __name__ == "__main__":
    main()
