"""Two Dask workers' throughput against one's, all on this machine: python benchmarks/dask_scaling.py

A rate is the provider's replies over the time from its first request to its last reply, so start-up is left out.
"""

import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.dask_cluster import Cluster
from support.projects import Folder, served
from support.provider import Provider

CASES = {  # calls, latency in seconds, and the model's limits
    "CPU": (4000, 0.0, {}),
    "each worker's 256 calls in flight": (2000, 0.75, {}),
    "a shared max_concurrency of 16": (300, 0.2, {"max_concurrency": 16}),
}


def measure(home: Path, address: str, env: dict[str, str], case: str) -> float:
    calls, latency_s, limits = CASES[case]
    folder = Folder(tempfile.mkdtemp(dir=home))
    folder.write("items.jsonl", [{"input": f"Question {n}? " + "word " * 400} for n in range(calls)])
    with Provider(latency_s=latency_s, keeps_requests=False) as provider:
        folder.configure(models=served(provider, "a", **limits), systems=["a"], executor={"dask": address})
        process = folder.start("run", env=env)
        _, err = process.communicate()
        if process.returncode:
            raise SystemExit(err)
        return provider.stats["answered"] / (provider.stats["last_at"] - provider.stats["first_at"])


def main() -> None:
    rates: dict[str, list[float]] = {case: [] for case in CASES}
    env = {name: value for name, value in os.environ.items() if name.startswith("PREFECT_")}
    if "PREFECT_API_URL" not in env:
        raise SystemExit("Run `prefect server start`, and set PREFECT_API_URL to its address.")
    with tempfile.TemporaryDirectory() as home, Cluster(Path(home)) as cluster:
        for name in ("one", "two"):
            cluster.add_workers(**{name: env})
            for case in CASES:
                rates[case].append(measure(Path(home), cluster.address, env, case))
    print("| The limit | One worker, calls/s | Two workers, calls/s | Ratio |\n|---|---|---|---|")
    for case, (one, two) in rates.items():
        print(f"| {case} | {one:.0f} | {two:.0f} | {two / one:.2f} |")


if __name__ == "__main__":
    main()
