"""Time queries on a warehouse of 100 runs and 10 million scores, against the same on its first run alone.

python benchmarks/large_warehouse.py [--runs 100]

One real run stores 100,000 recorded scores. The other runs are copies of its Parquet files under other ids.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import duckdb
import pyarrow
import pyarrow.parquet as pq

import saiten
from saiten.warehouse import catalog
from saiten.warehouse.files import md5
from saiten.warehouse.run import Run

RUBRICS = [f"rubric{number}" for number in range(5)]
QUERIES = ("from leaderboard", "from latest.leaderboard", "select system, avg(score) from scores group by all")


def first_run(folder: Path) -> Run:
    rng = random.Random(0)
    rows = (
        {"item_id": item, "input": f"Question {item}?", "system": f"system{system}", "response": f"{rng.random()}"}
        | {"judge": "judge", "reason": f"Because {rng.random()}."}
        | {rubric: rng.randint(1, 10) for rubric in RUBRICS}
        for item in range(2000)
        for system in range(10)
    )
    (folder / "all.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "suite.yaml").write_text(
        json.dumps({"rubrics": {rubric: {"description": "Good."} for rubric in RUBRICS}})
    )
    source = {"file": "all.jsonl"}
    project = {"suite": "suite.yaml", "items": source, "systems": [source], "judging": {"judges": [source]}}
    (folder / "saiten.yaml").write_text(json.dumps(project))
    return saiten.run(folder / "saiten.yaml")


def copy_run(run: Run, number: int) -> None:
    run_id, root = f"copy{number}", run.warehouse.local_dir
    parts = {table: [part.replace(run.run_id, run_id) for part in files] for table, files in run.manifest.parts.items()}
    for table, files in run.manifest.parts.items():
        for source, target in zip(files, parts[table], strict=True):
            rows = pq.read_table(root / source)
            rows = rows.set_column(0, rows.field(0), pyarrow.repeat(run_id, len(rows)))
            with run.warehouse.writing(target) as draft:
                pq.write_table(rows, draft, compression="zstd")
    changes = {"run_id": run_id, "parts": parts, "started_at": run.manifest.started_at + timedelta(days=number)}
    copies = (part for files in parts.values() for part in files)
    changes["part_checksums"] = {part: md5((root / part).read_bytes()).hexdigest() for part in copies}
    changes["date"] = run.manifest.date + timedelta(days=number)
    run.warehouse.write_manifest(run.manifest.model_copy(update=changes))


def seconds(action: Any, times: int = 5) -> float:
    """CPU seconds, with those of child processes."""

    def used() -> float:
        children = os.times()
        return time.process_time() + children.children_user + children.children_system

    def once() -> float:
        started = used()
        action()
        return used() - started

    return median(once() for _ in range(times))


def measure(folder: Path, run: Run) -> dict[str, float]:
    def in_duckdb(query: str) -> None:
        with duckdb.connect(run.warehouse.local_dir / catalog.FILE_NAME, read_only=True) as connection:
            connection.execute(query).fetchall()

    found = {"rebuilding the views": seconds(partial(catalog.rebuild, run.warehouse), 1)}
    found |= {f"DuckDB, opening included: {query}": seconds(partial(in_duckdb, query)) for query in QUERIES}
    command = [sys.executable, "-m", "saiten", "sql", QUERIES[0], "--format", "csv"]
    found[f"saiten sql: {QUERIES[0]}"] = seconds(partial(subprocess.check_output, command, cwd=folder))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    n_runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        run = first_run(Path(name))
        small = measure(Path(name), run)
        for number in range(1, n_runs):
            copy_run(run, number)
        large = measure(Path(name), run)
        print(f"{n_runs} runs, {run.sql('select count(*) from scores')[0][0].as_py():,} scores")
    for what, taken in large.items():
        print(f"{taken:6.2f} s  {taken / small[what]:5.1f} x one run  {what}")


if __name__ == "__main__":
    main()
