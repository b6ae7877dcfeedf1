"""Time a run of the size of the EduBench paper's, against a provider on loopback that answers at once.

    python benchmarks/paper_size.py [--count N]

The provider is a process of its own, so the CPU time and the peak memory are Saiten's alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

TESTS = Path(__file__).resolve().parents[1] / "tests"
SYSTEMS = [f"system-{number}" for number in range(1, 6)]


def write_project(folder: Path, url: str, count: int) -> None:
    settings = {
        "suite": "edubench",
        "models": {name: {"model": f"openai/{name}", "api_base": url} for name in ["writer", "judge", *SYSTEMS]},
        "items": {"generate": {"model": "writer", "count": count}, "test": 198},
        "quality": {"judges": ["judge"]},
        "systems": SYSTEMS,
        "judging": {"judges": ["judge"]},
        "export": {"formats": ["sft"]},
    }
    (folder / "saiten.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")


def measure_run(folder: Path) -> str:
    own = {name: value for name, value in os.environ.items() if name not in ("SAITEN_WAREHOUSE", "PREFECT_API_URL")}
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "saiten", "run"], cwd=folder, env=own)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"The run ended with exit code {process.returncode}.")
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu_s = usage.ru_utime + usage.ru_stime
    return f"wall {time.monotonic() - started:.1f} s, CPU {cpu_s:.1f} s, peak memory {peak_mib:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=18_821)
    count = parser.parse_args().count
    command = [sys.executable, "-m", "support.provider"]
    with (
        subprocess.Popen(command, cwd=TESTS, stdout=subprocess.PIPE, encoding="utf-8") as provider,
        tempfile.TemporaryDirectory() as folder,
    ):
        try:
            assert provider.stdout
            write_project(Path(folder), provider.stdout.readline().strip(), count)
            print(f"\n{count:,} items: {measure_run(Path(folder))}")
        finally:
            provider.terminate()


if __name__ == "__main__":
    main()
