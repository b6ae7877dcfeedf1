"""Print one Markdown table of Saiten's CPU time, each figure beside a peer's or a smaller input's from the same run.

    python benchmarks/speed.py [--peers PYTHON] [--scale X] [--rows GROUP ...]

Models are mocks on loopback. Progress goes to stderr. It exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from harness import start_provider
from timing import commands, parts, targets
from timing.table import HEADER, Bench

# Linux counts a parent's memory in its child's peak, so the groups that import Saiten into this process come last.
GROUPS = {
    "items": targets.time_items,
    "judged": targets.time_judged,
    "checks": targets.time_checks,
    "commands": commands.time_commands,
    "features": commands.time_features,
    "episodes": parts.time_episodes,
    "clients": targets.time_other_clients,
    "nights": parts.time_nights,
    "viewer": parts.time_viewer,
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the Python of an environment with pydantic-evals and inspect-ai")
    parser.add_argument("--curator", type=Path, help="the Python of an environment with bespokelabs-curator")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of every large input")
    usual = [name for name in GROUPS if name != "clients"]
    parser.add_argument("--rows", nargs="+", choices=GROUPS, default=usual, help="by default, all but clients")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    missed = []
    print(HEADER, flush=True)
    with start_provider() as url:
        for name in sorted(options.rows, key=list(GROUPS).index):
            started = time.monotonic()
            with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
                rows = list(GROUPS[name](Bench(Path(scratch), url, options.scale, options.peers, options.curator)))
                print(f"{name} took {time.monotonic() - started:.0f} s")
            print(*rows, sep="\n", flush=True)
            missed += [row.work for row in rows if row.is_missed]
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
