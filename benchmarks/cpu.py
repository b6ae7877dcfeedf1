"""Compare the CPU time of one further judged response, from item to Parquet, with that of one further bare call.

    python benchmarks/cpu.py [--transports direct litellm] [--curator PYTHON] [--rounds N] [--scale X]

Each client runs as a process at two sizes, and the difference leaves start-up out. The clients take turns, and the
median of the rounds counts.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from harness import TESTS, Usage, measure, measure_saiten, start_provider, write_judging_project

HERE = Path(__file__).resolve().parent
SIZES = {"direct": (2_000, 22_000), "litellm": (500, 3_500)}
BASELINES = {"direct": "aiohttp", "litellm": "litellm"}
TARGETS = {"direct": 3.0, "litellm": 1.25}
CURATOR_SIZES = (200, 1_700)
DISTINCT_BODIES = 200
# Curator sends three calls a second unless headers tell it of a larger quota.
VAST_QUOTA = ("--sends-headers", "--requests-per-s", "1e5", "--tokens-per-s", "1e9")


@dataclass
class Client:
    """`run` takes an empty folder and a number of calls."""

    name: str
    run: Callable[[Path, int], Usage]
    sizes: tuple[int, int]
    baseline: "Client | None" = None
    target: float | None = None
    rounds_ms: list[float] = field(default_factory=list)

    def measure_round(self, scale: float) -> None:
        small, large = (round(size * scale) for size in self.sizes)
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            further_s = self.run(Path(second), large).cpu_s - self.run(Path(first), small).cpu_s
        self.rounds_ms.append(1000 * further_s / (large - small))

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_ms)

    @property
    def is_over_target(self) -> bool:
        return bool(self.baseline and self.target and self.ms > self.target * self.baseline.ms)

    def __str__(self) -> str:
        line = f"{self.name:<16} {self.ms:7.3f} ms ({min(self.rounds_ms):.3f} to {max(self.rounds_ms):.3f})"
        if self.baseline:
            line += f"  {self.ms / self.baseline.ms:.2f} x {self.baseline.name}"
        return f"{line}, target {self.target:g}" if self.target else line


def record_bodies(folder: Path) -> Path:
    """A file of the request bodies that Saiten sends, for the other clients to send too."""
    sys.path.append(str(TESTS))
    from support.provider import Provider  # pyright: ignore[reportMissingImports]

    with Provider() as provider:
        run_saiten(provider.url, "direct", folder, DISTINCT_BODIES)
    path = folder / "bodies.json"
    path.write_text(json.dumps(provider.requests), encoding="utf-8")
    return path


def run_saiten(url: str, transport: str, folder: Path, count: int) -> Usage:
    write_judging_project(folder, url, count, transport=transport)
    return measure_saiten(folder)


def run_bare(url: str, library: str, bodies: Path, folder: Path, count: int) -> Usage:
    return measure([sys.executable, HERE / "bare.py", library, url, bodies, str(count)], folder)


def run_curator(python: Path, bodies: Path, folder: Path, count: int) -> Usage:
    prompts = [body["messages"][0]["content"] for body in json.loads(bodies.read_bytes())]
    lines = (json.dumps({"input": prompt}) + "\n" for prompt in islice(cycle(prompts), count))
    (folder / "items.jsonl").write_text("".join(lines), encoding="utf-8")
    with start_provider(*VAST_QUOTA) as url:
        return measure([python.absolute(), HERE / "peers" / "curator_client.py", url, "items.jsonl"], folder)


def list_clients(url: str, bodies: Path, options: argparse.Namespace) -> list[Client]:
    clients = []
    for transport in options.transports:
        library, sizes = BASELINES[transport], SIZES[transport]
        bare = Client(f"bare {library}", partial(run_bare, url, library, bodies), sizes)
        clients += [
            bare,
            Client(f"Saiten, {transport}", partial(run_saiten, url, transport), sizes, bare, TARGETS[transport]),
        ]
    if options.curator:
        baseline = clients[0] if clients else None
        clients.append(Client("Curator", partial(run_curator, options.curator, bodies), CURATOR_SIZES, baseline))
    return clients


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transports", nargs="*", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--curator", type=Path, help="the Python of an environment that has bespokelabs-curator")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    options = parser.parse_args()
    with start_provider() as url, tempfile.TemporaryDirectory() as folder:
        clients = list_clients(url, record_bodies(Path(folder)), options)
        for number in range(1, options.rounds + 1):
            for client in clients:
                client.measure_round(options.scale)
                print(f"Round {number}, {client.name}: {client.rounds_ms[-1]:.3f} ms", file=sys.stderr)
    print(*clients, sep="\n")
    if missed := [client.name for client in clients if client.is_over_target]:
        sys.exit(f"Over the target: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
