"""Every command that works on one machine, and the features that add to a run, on a large input beside a small one."""

import csv
import random
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Usage, measure, run_command, write_yaml

from .table import Bench, Row

FEW = 20
SYSTEMS = ("old", "new")
WORDS = ["refund", "été", "order,", '"late"', "配送", "退款申请", "возврат", "**parcel**", "\n-", "<b>", "7.5%"]
COMMANDS = (
    "check",
    "run --name before",
    "run --name after",  # from the cache
    "runs",
    "show q3",
    "sql 'from latest.leaderboard'",
    "judges",
    "gate before after",
    "report",
    "report --run after --base before",
    "review --out review.xlsx",
    "audit",
    "explain --model judge",
    "publish --to published",
    "rejudge before --name rejudged",
    "rm rejudged --yes",
    "prune --keep 1 --yes",
)
READ_RESULTS = "import saiten; saiten.open().run().results"


def write_project(folder: Path, url: str, n_responses: int, **settings: Any) -> None:
    """Unlike the other rows' inputs: one CSV file, in three scripts, with texts of very different lengths."""
    rng = random.Random(0)

    def write_text() -> str:
        return " ".join(rng.choices(WORDS, k=3 + int(rng.lognormvariate(3.5, 1))))

    with (folder / "log.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item_id", "input", "region", "system", "response"])
        for number in range(n_responses // len(SYSTEMS)):
            item = [f"q{number}", f"Ticket {number}: {write_text()}", f"region {number % 20}"]
            writer.writerows([*item, system, f"Hello. {write_text()}"] for system in SYSTEMS)
    rubrics = {"helpful": {"description": "It helps."}, "greets": {"check": {"type": "contains", "value": "Hello"}}}
    write_yaml(folder / "suite.yaml", {"rubrics": rubrics})
    project = {
        "suite": "suite.yaml",
        "models": {"judge": {"model": "openai/judge", "api_base": url, "price": {"input": 1, "output": 4}}},
        "items": "log.csv",
        "systems": [{"file": "log.csv"}],
        "judging": {"judges": ["judge"]},
    }
    write_yaml(folder / "saiten.yaml", project | settings)


def run_commands(bench: Bench, n_responses: int) -> dict[str, Usage]:
    folder = bench.new_folder()
    write_project(folder, bench.url, n_responses)
    usages = {f"`{command}`": run_command(folder, *shlex.split(command)) for command in COMMANDS}
    usages["`Run.results` in Python"] = measure([sys.executable, "-c", READ_RESULTS], folder)
    return usages


def time_commands(bench: Bench) -> Iterator[Row]:
    for command in ("--help", "init"):
        usage = run_command(bench.new_folder(), command)
        yield Row(f"`{command}`", usage.cpu_s, usage.peak_mib)
    size = bench.scaled(5_000)
    small = run_commands(bench, FEW)
    for name, usage in run_commands(bench, size).items():
        yield Row(f"{name}, {size:,} responses", usage.cpu_s, usage.peak_mib, (f"On {FEW}", small[name].cpu_s))


def time_features(bench: Bench) -> Iterator[Row]:
    size = bench.scaled(5_000)

    def run_with(**settings: Any) -> Usage:
        folder = bench.new_folder()
        write_project(folder, bench.url, size, **settings)
        return run_command(folder, "run")

    plain = run_with()
    features = {
        "20 slices": run_with(slices=["region"]),
        "a pairwise judge": run_with(judging={"judges": ["judge"], "pairwise": {"judge": "judge"}}),
    }
    for name, usage in features.items():
        yield Row(f"`run` with {name}, {size:,} responses", usage.cpu_s, usage.peak_mib, ("Without", plain.cpu_s))
    n_items = bench.scaled(2_000, least=200)
    usage = run_five_stages(bench, n_items)
    beside = ("On 100", run_five_stages(bench, 100).cpu_s)
    yield Row(f"`run` from generating to exporting, {n_items:,} items", usage.cpu_s, usage.peak_mib, beside)


def run_five_stages(bench: Bench, n_items: int) -> Usage:
    """The EduBench paper's pipeline: generate and score items, rank five systems on some, and export the rest."""
    folder = bench.new_folder()
    systems = [f"system-{number}" for number in range(1, 6)]
    settings = {
        "suite": "edubench",
        "models": {name: {"model": f"openai/{name}", "api_base": bench.url} for name in ["writer", "judge", *systems]},
        "items": {"generate": {"model": "writer", "count": n_items}, "test": 36},
        "quality": {"judges": ["judge"]},
        "systems": systems,
        "judging": {"judges": ["judge"]},
        "export": {"formats": ["sft"]},
    }
    write_yaml(folder / "saiten.yaml", settings)
    return run_command(folder, "run")
