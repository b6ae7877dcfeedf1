"""The report of a run with 100,000 long Chinese responses: its size, and what writing it costs beside the run.

    python benchmarks/report_size.py [--sizes N ...] [--systems N] [--characters N]

Responses and scores are recorded, so nothing is called and the run is as cheap as a run can be.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import orjson
from harness import RUBRICS, configure_recorded, run_command

MOST_BYTES = 15e6


def write_project(folder: Path, responses: int, systems: int, characters: int) -> None:
    rng = np.random.default_rng(0)

    def text(length: int) -> str:
        return rng.integers(0x4E00, 0x9FA5, length, dtype="<u2").tobytes().decode("utf-16-le")

    with (
        (folder / "items.jsonl").open("wb") as items,
        (folder / "responses.jsonl").open("wb") as answers,
        (folder / "scores.jsonl").open("wb") as scores,
    ):
        for number in range(responses // systems):
            items.write(orjson.dumps({"item_id": f"q{number}", "language": "zh", "input": text(100)}) + b"\n")
            for system in range(systems):
                key = {"item_id": f"q{number}", "system": f"system-{system}"}
                answers.write(orjson.dumps(key | {"response": text(characters)}) + b"\n")
                marks = dict(zip(RUBRICS, rng.integers(1, 11, len(RUBRICS)).tolist(), strict=True))
                scores.write(orjson.dumps(key | marks) + b"\n")
    configure_recorded(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--systems", type=int, default=5)
    parser.add_argument("--characters", type=int, default=1500)
    options = parser.parse_args()
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_project(folder, size, options.systems, options.characters)
            run = run_command(folder, "run")
            report = run_command(folder, "report")
            n_bytes = (folder / "report.html").stat().st_size
        print(f"{size:,} responses: {n_bytes / 1e6:.1f} MB, for {report.cpu_s / run.cpu_s:.0%} of the run's CPU time")
        print(f"  saiten run:    {run}\n  saiten report: {report}", flush=True)
        if n_bytes >= MOST_BYTES:
            sys.exit("The target is under 15 MB.")


if __name__ == "__main__":
    main()
