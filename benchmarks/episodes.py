"""Measure the CPU time and memory of episodes of ten steps against a mock, beside Inspect AI on the same work.

    python benchmarks/episodes.py [--inspect PYTHON] [--episodes N]

An episode has nine tool calls and a reply, and a check of its final state. CPU time is that of a whole run, with its
start-up and its child processes. Saiten also runs a quarter of the episodes, to show whether its memory grows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import TESTS, Usage, measure, run_command, write_yaml

sys.path.append(str(TESTS))
from support.provider import Provider  # pyright: ignore[reportMissingImports]

STEPS = 10
TARGET = 0.1
MOST_GROWTH = 1.25
ENVIRONMENT = '''
class Store:
    def __init__(self, item):
        self.stock = {}

    def restock(self, product: str, count: int) -> dict:
        """Add to the stock of a product.

        Args:
            product: The product's name.
            count: How many to add.
        """
        self.stock[product] = self.stock.get(product, 0) + count
        return {"product": product, "in_stock": self.stock[product]}

    def state(self):
        return {"stock": self.stock}
'''


def play_agent(body: dict[str, Any]) -> str | dict[str, Any]:
    n_results = sum(message["role"] == "tool" for message in body["messages"])
    if n_results == STEPS - 1:
        return "All is restocked."
    function = {"name": "restock", "arguments": json.dumps({"product": f"p{n_results}", "count": 2})}
    return {"tool_calls": [{"id": f"call_{n_results}", "type": "function", "function": function}]}


def write_items(folder: Path, count: int) -> None:
    expected = {"stock": {f"p{step}": 2 for step in range(STEPS - 1)}}
    rows = ({"input": f"Restock shelf {number}.", "expected_state": expected} for number in range(count))
    (folder / "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def run_saiten(folder: Path, url: str) -> Usage:
    (folder / "store.py").write_text(ENVIRONMENT, encoding="utf-8")
    write_yaml(folder / "suite.yaml", {"rubrics": {"outcome": {"check": "state"}}})
    settings = {
        "suite": "suite.yaml",
        "items": "items.jsonl",
        "environment": "store:Store",
        "models": {"agent": {"model": "openai/agent", "api_base": url, "price": {"input": 1, "output": 4}}},
        "systems": ["agent"],
    }
    write_yaml(folder / "saiten.yaml", settings)
    usage = run_command(folder, "run")
    query = [sys.executable, "-m", "saiten", "sql", "select score from latest.leaderboard", "--format", "json"]
    if json.loads(subprocess.check_output(query, cwd=folder)) != [{"score": 1}]:
        sys.exit("Not every episode passed.")
    return usage


def run_episodes(count: int, inspect: Path | None = None) -> Usage:
    """The mock runs in this process, so it counts in nobody's figures."""
    with tempfile.TemporaryDirectory() as name, Provider(play_agent, keeps_requests=False) as provider:
        folder = Path(name)
        write_items(folder, count)
        if inspect:
            peer = Path(__file__).resolve().parent / "peers" / "inspect_episodes.py"
            usage = measure([inspect.absolute(), peer, provider.url, "items.jsonl"], folder)
        else:
            usage = run_saiten(folder, provider.url)
    if provider.stats["answered"] != count * STEPS:
        sys.exit(f"The mock answered {provider.stats['answered']:,} calls, not {count * STEPS:,}.")
    print(f"{'Inspect AI' if inspect else 'Saiten'}, {count:,} episodes: {usage}", flush=True)
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect", type=Path, help="the Python of an environment that has inspect-ai and openai")
    parser.add_argument("--episodes", type=int, default=1000)
    options = parser.parse_args()
    n_fewer = options.episodes // 4
    fewer = run_episodes(n_fewer)
    full = run_episodes(options.episodes)
    step_ms = 1000 * (full.cpu_s - fewer.cpu_s) / (options.episodes - n_fewer) / STEPS
    growth = full.peak_mib / fewer.peak_mib
    print(f"A further step takes {step_ms:.2f} ms of CPU. Four times the episodes take {growth:.2f} x the memory.")
    is_missed = growth > MOST_GROWTH
    if options.inspect:
        share = full.cpu_s / run_episodes(options.episodes, options.inspect).cpu_s
        print(f"Saiten takes {share:.3f} x Inspect AI's CPU time, target {TARGET:g}.")
        is_missed |= share > TARGET
    if is_missed:
        sys.exit("Over the target.")


if __name__ == "__main__":
    main()
