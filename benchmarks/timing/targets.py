"""Items through a function, judged responses and checked responses, each beside a peer on the same work."""

import json
import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import orjson
from harness import TESTS, Usage, measure, run_command, start_provider, write_judging_project, write_yaml

from .table import Bench, Row, each_further_s

sys.path.append(str(TESTS))
from support.provider import Provider  # pyright: ignore[reportMissingImports]

CLIENTS = Path(__file__).resolve().parents[1] / "peers"
FEW = 20
ROUNDS = 3
FULL_SIZE = 60_000
DISTINCT_BODIES = 200
# Curator sends three calls a second unless headers tell it of a larger quota.
VAST_QUOTA = ("--sends-headers", "--requests-per-s", "1e5", "--tokens-per-s", "1e9")
CHECKS = {
    "correct": "number",
    "cites": {"type": "regex", "pattern": r"\[\d+\]"},
    "polite": {"type": "contains", "value": "obviously", "negate": True},
}


def time_items(bench: Bench) -> Iterator[Row]:
    def time_client(python: Path, script: str, size: int) -> tuple[Usage, float]:
        """The median process on a few items, and the CPU seconds of each further item."""
        command = [python.absolute(), CLIENTS / script]
        rounds = [measure([*command, str(FEW)], bench.new_folder()) for _ in range(ROUNDS)]
        few = sorted(rounds, key=lambda usage: usage.cpu_s)[ROUNDS // 2]
        many = measure([*command, str(FEW + size)], bench.new_folder())
        return few, each_further_s(few, many, size)

    whole = f"{FEW} items through a function and a check, the whole process"
    size = bench.scaled(20_000)
    further = f"Each of {size:,} further items, by `saiten.evaluate`"
    few, further_s = time_client(Path(sys.executable), "saiten_items.py", size)
    if not bench.peers:
        yield Row(whole, few.cpu_s, few.peak_mib, most_ratio=1)
        yield Row(further, further_s, most_ratio=0.5)
        return
    pydantic_few, pydantic_s = time_client(bench.peers, "pydantic_items.py", size)
    inspect_few, inspect_s = time_client(bench.peers, "inspect_items.py", bench.scaled(500))
    yield Row(whole, few.cpu_s, few.peak_mib, ("pydantic-evals", pydantic_few.cpu_s), most_ratio=1)
    yield Row("The same", few.cpu_s, beside=("Inspect AI", inspect_few.cpu_s))
    yield Row(further, further_s, beside=("pydantic-evals, which stores nothing", pydantic_s), most_ratio=0.5)
    yield Row("The same", further_s, beside=("Inspect AI", inspect_s))


def time_judged(bench: Bench) -> Iterator[Row]:
    size = bench.scaled(FULL_SIZE, least=400)
    n_fewer = size // 20
    fewer = run_judged(bench, "direct", n_fewer)
    folder = bench.new_folder()
    write_judging_project(folder, bench.url, size, systems=2)
    usages = {"check": run_command(folder, "check")}
    live = run_command(folder, "run")
    further_s = each_further_s(fewer, live, size - n_fewer)
    bare_s = time_further(partial(run_bare, bench, "aiohttp", record_bodies(bench)), n_fewer, size)
    yield Row(f"Each further judged response, up to {size:,}", further_s, live.peak_mib, ("Bare aiohttp", bare_s), 2.5)
    rerun = run_command(folder, "run")
    yield Row("A rerun of those from the cache", rerun.cpu_s, rerun.peak_mib, ("The live run", live.cpu_s), 0.25)
    usages["review"] = run_command(folder, "review", "--out", "review.xlsx")
    usages["audit"] = run_command(folder, "audit")
    most_s = 3 if size >= FULL_SIZE else None  # a smaller input cannot show that it is met
    for name, usage in usages.items():
        yield Row(f"`{name}` on {size:,} responses", usage.cpu_s, usage.peak_mib, most_s=most_s)


def time_other_clients(bench: Bench) -> Iterator[Row]:
    sizes = (FEW, bench.scaled(3_000))
    bodies = record_bodies(bench)
    litellm_s = time_further(partial(run_judged, bench, "litellm"), *sizes)
    bare_s = time_further(partial(run_bare, bench, "litellm", bodies), *sizes)
    yield Row("Each further response judged through litellm", litellm_s, None, ("Bare litellm", bare_s), 1.25)
    if bench.curator:
        direct_s = time_further(partial(run_judged, bench, "direct"), *sizes)
        curator_s = time_further(partial(run_curator, bench, bench.curator, bodies), *sizes)
        yield Row("Each further response judged directly", direct_s, beside=("Curator", curator_s))


def time_checks(bench: Bench) -> Iterator[Row]:
    size = bench.scaled(FULL_SIZE)
    folder = bench.new_folder()
    write_checked_project(folder, size)
    usage = run_command(folder, "run")
    copy = measure([sys.executable, CLIENTS / "duckdb_copy.py", "items.jsonl", "responses.jsonl"], folder)
    beside = ("DuckDB reads, hashes and writes them", copy.cpu_s)
    yield Row(f"Three checks on {size:,} recorded responses", usage.cpu_s, usage.peak_mib, beside, 6)


def time_further(run: Callable[[int], Usage], small: int, large: int) -> float:
    return each_further_s(run(small), run(large), large - small)


def record_bodies(bench: Bench) -> Path:
    """A file of the request bodies that Saiten sends, for the other clients to send too."""
    folder = bench.new_folder()
    with Provider() as provider:
        write_judging_project(folder, provider.url, DISTINCT_BODIES)
        run_command(folder, "run")
    path = folder / "bodies.json"
    path.write_bytes(orjson.dumps(provider.requests))
    return path


def run_judged(bench: Bench, transport: str, count: int) -> Usage:
    folder = bench.new_folder()
    write_judging_project(folder, bench.url, count, systems=2, transport=transport)
    return run_command(folder, "run")


def run_bare(bench: Bench, library: str, bodies: Path, count: int) -> Usage:
    command = [sys.executable, CLIENTS.parent / "bare.py", library, bench.url, bodies, str(count)]
    return measure(command, bench.new_folder())


def run_curator(bench: Bench, python: Path, bodies: Path, count: int) -> Usage:
    folder = bench.new_folder()
    prompts = [body["messages"][0]["content"] for body in orjson.loads(bodies.read_bytes())]
    lines = (json.dumps({"input": prompt}) + "\n" for prompt in islice(cycle(prompts), count))
    (folder / "items.jsonl").write_text("".join(lines), encoding="utf-8")
    with start_provider(*VAST_QUOTA) as url:
        return measure([python.absolute(), CLIENTS / "curator_client.py", url, "items.jsonl"], folder)


def write_checked_project(folder: Path, n_responses: int) -> None:
    """Two systems' worked sums of about 500 characters, with a key in GSM8K's form."""
    rng = random.Random(0)
    with (folder / "items.jsonl").open("wb") as items, (folder / "responses.jsonl").open("wb") as responses:
        for number in range(n_responses // 2):
            terms = rng.choices(range(1000), k=8)
            question = f"Order {number} has boxes of {terms}. How many parts is that?"
            item = {"item_id": number, "input": question, "answer": f"Add them.\n#### {sum(terms)}"}
            items.write(orjson.dumps(item) + b"\n")
            for system in ("a", "b"):
                correct, cites, polite = (rng.random() < 0.8 for _ in CHECKS)
                steps = [f"The next box holds {term} parts, which we add to the running total." for term in terms]
                steps.append(f"{'[1] ' * cites}It is {'obviously ' * (not polite)}{sum(terms) + (not correct):,}.")
                response = {"item_id": number, "system": system, "response": "\n".join(steps)}
                responses.write(orjson.dumps(response) + b"\n")
    write_yaml(folder / "suite.yaml", {"rubrics": {code: {"check": check} for code, check in CHECKS.items()}})
    settings = {"suite": "suite.yaml", "items": "items.jsonl", "systems": [{"file": "responses.jsonl"}]}
    write_yaml(folder / "saiten.yaml", settings)
