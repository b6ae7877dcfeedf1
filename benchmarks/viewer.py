"""`saiten view` with 100,000 responses and 5,000 labels: how long each request takes, and the server's memory.

    python benchmarks/viewer.py [--sizes N ...] [--rounds N] [--keep FOLDER]

Responses and scores are recorded, so nothing is called. It exits with 1 if a target is missed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
import numpy as np
import orjson
import psutil
from harness import RUBRICS, configure_recorded, run_command

import saiten
from saiten.readers.scores.review_key import LABEL_KEY, ReviewKey
from saiten.warehouse.cases import load_cases, load_items

N_SYSTEMS = 5
N_LABELS = 5000
CHINESE = [chr(code) for code in range(0x4E00, 0x4E40)]
MOST_S = 0.5
IDLE_PERCENT = 3  # of one core
MOST_GROWTH = 1.25  # of memory, from the end of the first round to the end of the last


def write_project(folder: Path, responses: int, is_revised: bool) -> None:
    """Responses of about 1,000 characters and reasons of about 100, in words that follow Zipf's law.

    The revised responses end in Chinese, and have other scores.
    """
    rng, letters = np.random.default_rng(0), random.Random(0)
    words = np.array(
        ["".join(letters.choices("etaoinshrdlucmfw", k=letters.randint(2, 9))) for _ in range(20_000)], "O"
    )
    letters.seed(is_revised)

    def text(n_words: int) -> str:
        return " ".join(words[(len(words) ** rng.random(n_words)).astype(int)])

    with (
        (folder / "items.jsonl").open("wb") as items,
        (folder / "responses.jsonl").open("wb") as answers,
        (folder / "scores.jsonl").open("wb") as scores,
    ):
        for number in range(responses // N_SYSTEMS):
            items.write(orjson.dumps({"item_id": f"q{number}", "input": text(30)}) + b"\n")
            for system in range(N_SYSTEMS):
                key = {"item_id": f"q{number}", "system": f"system-{system}"}
                ending = "".join(letters.choices(CHINESE, k=20 * is_revised))
                response = f"**{text(5)}**\n\n{text(150)} #{number}.{ending}"
                answers.write(orjson.dumps(key | {"response": response}) + b"\n")
                for rubric in RUBRICS:
                    score = {"rubric": rubric, "score": letters.randint(1, 10), "reason": f"{text(15)} {is_revised}"}
                    scores.write(orjson.dumps(key | score) + b"\n")
    configure_recorded(folder)


def write_labels(folder: Path, n_labels: int) -> None:
    """The file of a rater who has labelled the first responses in the viewer."""
    run, rng = saiten.open(folder / "results").run(), random.Random(0)
    items = load_items(run.warehouse, run.manifest, item_id=[f"q{number}" for number in range(n_labels // N_SYSTEMS)])
    with (folder / "viewer-labels.jsonl").open("wb") as labels:
        for case in load_cases(run.warehouse, run.manifest, items):
            shown = {"input": case.item.input, "response": case.text or ""}
            key = ReviewKey.of(case, [case.system or ""], "judge", "random", run.scales(), shown)
            row = {"item_id": case.item.item_id, "system": case.system, "rater": "ann", "selection": "random"}
            row |= {rubric: rng.randint(1, 10) for rubric in RUBRICS}
            labels.write(orjson.dumps(row | shown | {LABEL_KEY: key.to_cell()}) + b"\n")


@contextmanager
def start_viewer(folder: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    command = [sys.executable, "-m", "saiten", "view", "results", "--port", "0", "--no-open"]
    command += ["--labels", "viewer-labels.jsonl"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            address = server.stdout.readline().strip()
            with httpx.Client(base_url=address.partition("/?")[0], trust_env=False, timeout=300) as client:
                client.get(address).raise_for_status()
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def requests_of_a_round(rng: random.Random, responses: int) -> dict[str, str]:
    """No two rounds ask the same, so no cache of results could help."""
    n_items = responses // N_SYSTEMS
    return {
        "a page": f"/responses?page={rng.randint(1, responses // 100)}",
        "a filtered, sorted page": f"/responses?system=system-1&rubric=clarity&sort=-score&min={rng.randint(1, 9)}",
        "a search with one item's matches": f"/responses?q=%23{rng.randrange(n_items)}.",
        "a search with many matches": f"/responses?q={''.join(rng.sample('etaoin', 3))}",
        "a search for three words": f"/responses?q={'+'.join(''.join(rng.sample('etaoinshrd', 5)) for _ in range(3))}",
        "a search in Chinese": f"/responses?q={''.join(rng.sample(CHINESE, 2))}",
        "an item": f"/item?id=q{rng.randrange(n_items)}",
    }


def prepare(folder: Path, responses: int) -> None:
    """Two runs, unless they are there already, and a file of labels."""
    if not (folder / "results" / "reports").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for is_revised in (False, True):
            write_project(folder, responses, is_revised)
            run_command(folder, "run")
    write_labels(folder, min(N_LABELS, responses // 20))


def time_requests(folder: Path, responses: int, n_rounds: int) -> tuple[dict[str, tuple[float, ...]], list[float]]:
    """Each kind of request's median wall and CPU seconds, and the server's MiB after each round."""
    run_id, base_id = saiten.open(folder / "results").runs()["run_id"].to_pylist()
    rng = random.Random(0)
    times, memory = dict[str, list[tuple[float, float]]](), list[float]()
    with start_viewer(folder) as (client, server):

        def ask(what: str, path: str, label: dict | None = None) -> httpx.Response:
            started, cpu_s = time.perf_counter(), sum(server.cpu_times()[:2])
            method, origin = "POST" if label else "GET", {"Origin": str(client.base_url).rstrip("/")}
            reply = client.request(method, f"/runs/{run_id}{path}", json=label, headers=origin).raise_for_status()
            times.setdefault(what, []).append((time.perf_counter() - started, sum(server.cpu_times()[:2]) - cpu_s))
            return reply

        def label_next(prefix: str = "") -> None:
            shown = ask(f"{prefix}the next to label", "/label/response?rater=ann").json()
            label = {"seen": shown["seen"], "scores": dict.fromkeys(RUBRICS, 5)}
            ask(f"{prefix}saving a label", f"/label/response?rater=ann&at={shown['at']}", label)

        started = time.perf_counter()
        while server.cpu_percent(1) > IDLE_PERCENT:  # it prepares the newest run as it starts
            pass
        ready_s, ready_cpu_s = time.perf_counter() - started - 1, sum(server.cpu_times()[:2])
        print(f"Idle {ready_s:.0f} s after its first page, with {ready_cpu_s:.1f} s of CPU since its start")
        ask("once: the run's summary", "")
        ask("once: the first list", "/responses")
        ask("once: the first search", "/responses?q=tea")
        label_next("once: ")
        ask("once: the agreement", "/label/agreement?rater=ann")
        for _ in range(n_rounds):
            label_next()
            for what, path in requests_of_a_round(rng, responses).items():
                ask(what, path)
            memory.append(server.memory_info().rss / 2**20)
        ask("the agreement", "/label/agreement?rater=ann")
        ask("once: a comparison", f"?base={base_id}")
        ask("once: its first list", f"/responses?sort=change&base={base_id}")
        with ThreadPoolExecutor() as pool:
            comparing = pool.submit(ask, "once: another tolerance", f"?base={base_id}&tolerance=0.5")
            label_next("meanwhile: ")
            comparing.result()
    return {what: tuple(map(median, zip(*taken, strict=True))) for what, taken in times.items()}, memory


def measure(folder: Path, responses: int, n_rounds: int) -> list[str]:
    """Prints the figures, and returns the targets that were missed."""
    times, memory = time_requests(folder, responses, n_rounds)
    print(f"{responses:,} responses, at a load average of {os.getloadavg()[0]:.1f}. Medians:")
    missed = []
    for what, (wall_s, cpu_s) in times.items():
        print(f"  {wall_s:6.2f} s, {cpu_s:5.2f} s of CPU  {what}")
        missed += [f"{what} in under {MOST_S} s"] if wall_s >= MOST_S else []
    print(f"  Memory: {memory[0]:.0f} MiB after one round, {memory[-1]:.0f} MiB after {n_rounds}", flush=True)
    return missed + (["flat memory"] if memory[-1] > MOST_GROWTH * memory[0] else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="Keep the runs in this folder, and reuse those that are there.")
    options, missed = parser.parse_args(), list[str]()
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            folder = (options.keep or Path(scratch)) / str(size)
            prepare(folder, size)
            missed += [f"{target}, on {size:,} responses" for target in measure(folder, size, options.rounds)]
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
