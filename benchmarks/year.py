"""Time `runs`, a new night and `prune` on a year of nightly runs, against the same on a tenth of a year.

python benchmarks/speed.py --rows nights

One real night asks a system and a judge on loopback. The other nights are copies of its files and cached replies
under other ids, keys and dates. Commands run in this process, so that Python's start-up does not hide how they grow.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pyarrow
import pyarrow.parquet as pq

from saiten.llm.journal.database import Journal
from saiten.llm.journal.segments import Segments
from saiten.schemas.base import hash_text
from saiten.warehouse.files import md5
from saiten.warehouse.manifest import Manifest
from saiten.warehouse.store import JOURNAL, SEGMENTS, Warehouse

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.projects import Folder, served
from support.provider import Provider

KEPT = 30


def copy_night(warehouse: Warehouse, journal: Journal, night: Manifest, days_before: int) -> None:
    root, earlier = warehouse.local_dir, timedelta(days=days_before)
    run_id = f"{night.started_at - earlier:%Y%m%d-%H%M%S}-{days_before:06x}"
    times = {"date": night.date - earlier, "started_at": night.started_at - earlier}
    for part in (root / "parts" / night.run_id).iterdir():
        rows = pq.read_table(part)
        for name, value in ({"run_id": run_id} | times).items():
            if name in rows.column_names:
                rows = rows.set_column(
                    rows.column_names.index(name), rows.field(name), pyarrow.repeat(value, len(rows))
                )
        with warehouse.writing(f"parts/{run_id}/{part.name}") as draft:
            pq.write_table(rows, draft, compression="zstd")
    for path in (root / "manifests").glob(f"{night.run_id}.*"):
        manifest = Manifest.model_validate_json(path.read_text(encoding="utf-8").replace(night.run_id, run_id))
        if manifest.sequence > 1:  # the first would be numbered as a new run, made after its date
            checksums = {part: md5((root / part).read_bytes()).hexdigest() for part in manifest.all_parts}
            warehouse.write_manifest(manifest.model_copy(update=times | {"part_checksums": checksums}))
    shutil.copy(root / "reports" / f"{night.run_id}.html", root / "reports" / f"{run_id}.html")
    for row in journal.read_run(night.run_id):
        journal.add(row._replace(run_id=run_id, key=hash_text(run_id, row.key)))  # no night pays for a cached key
    Segments(warehouse.url(SEGMENTS), journal, print).push()


def measure(folder: Folder, n_nights: int) -> Iterator[tuple[str, float]]:
    """Each command, with its CPU seconds."""

    def seconds(*arguments: object) -> float:
        started = time.process_time()
        result = folder.saiten(*arguments)
        assert result.code == 0, result.err
        return time.process_time() - started

    seconds("run", "--kind", "scheduled")
    warehouse = Warehouse(str(folder.results))
    night = warehouse.find_run()
    with closing(Journal(warehouse.local_dir / JOURNAL)) as journal:
        for days_before in range(1, n_nights):
            copy_night(warehouse, journal, night, days_before)
    assert len(json.loads(folder.saiten("runs", "--format", "json").out)) == n_nights
    yield "runs", seconds("runs")
    yield "a query, with new views", seconds("sql", "from leaderboard")
    yield "a query of every night", seconds("sql", "select system, avg(score) from scores group by all")
    yield "a query of latest", seconds("sql", "from latest.leaderboard")
    yield "a new night", seconds("run", "--kind", "scheduled")
    yield f"prune --keep {KEPT}", seconds("prune", "--keep", KEPT, "--yes")
    yield "a new night, after pruning", seconds("run", "--kind", "scheduled")
    yield f"prune --keep {KEPT}, the next day", seconds("prune", "--keep", KEPT, "--yes")


def measure_sizes(sizes: tuple[int, int], n_items: int) -> list[list[tuple[str, float]]]:
    """What `measure` gives for each number of nights."""
    os.environ["PREFECT_API_URL"] = ""
    os.environ.pop("SAITEN_WAREHOUSE", None)
    results = []
    with tempfile.TemporaryDirectory() as scratch, Provider() as provider:
        for n_nights in sizes:
            folder = Folder(tempfile.mkdtemp(dir=scratch))
            folder.write_items(n_items)
            models = served(provider, "a", "judge")
            folder.configure(models=models, systems=["a"], judging={"judges": ["judge"]}, drift={})
            results.append(list(measure(folder, n_nights)))
    return results
