"""Compare the peak memory of a run that judges 200,000 responses with that of one that judges 20,000.

    python benchmarks/memory.py [--sizes SMALL LARGE] [--systems N] [--response-kb N]

One system, the default, is the harder case: every response has an item of its own.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import run_command, start_provider, write_judging_project

MOST_GROWTH, MOST_MIB = 1.5, 1e9 / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[20_000, 200_000])
    parser.add_argument("--systems", type=int, default=1)
    parser.add_argument("--response-kb", type=int, default=1, help="the length of each response")
    options = parser.parse_args()
    peaks = []
    with start_provider() as url:
        for size in options.sizes:
            with tempfile.TemporaryDirectory() as folder:
                write_judging_project(Path(folder), url, size, options.systems, words=166 * options.response_kb)
                usage = run_command(Path(folder), "run")
            peaks.append(usage.peak_mib)
            print(f"{size:,} responses: {usage}", flush=True)
    small, large = peaks
    print(f"Peak memory grew {large / small:.2f} times.")
    if large > MOST_GROWTH * small or large >= MOST_MIB:
        sys.exit(f"The target is {MOST_GROWTH} times at most, and under 1 GB.")


if __name__ == "__main__":
    main()
