"""A run in progress, and one stage of it."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ... import log
from ...llm.client import Client
from ...masking import mask
from ...readers.inputs import Inputs
from ...readers.project import Project
from ...schemas.progress import Step, Tally
from ...scorers.base import Scorer
from ...warehouse.bindings import TABLE as BINDINGS
from ...warehouse.manifest import Manifest
from ...warehouse.store import Warehouse
from ...warehouse.writer import Commit, from_columns
from ..evaluation import Evaluation
from .shards import Executor, Outcome, Shard, Work, in_shards, run_shards
from .text_size import MOST_HELD_CHARS, count_chars

_BUFFERED_ROWS = 1000
_TABLES_OF_LONG_TEXTS = ("items", "failures")


@dataclass
class ActiveRun:
    """A run that this process holds. In a rehearsal, `guessed_stages` are those in which a request was not sent."""

    evaluation: Evaluation
    warehouse: Warehouse
    manifest: Manifest
    client: Client
    executor: Executor
    is_fresh: bool
    is_rehearsal: bool = False
    guessed_stages: set[str] = field(default_factory=set)

    @property
    def project(self) -> Project:
        return self.evaluation.project

    @property
    def inputs(self) -> Inputs:
        return self.evaluation.inputs

    def judges(self, stage: str) -> list[Scorer]:
        """The candidate judges of the `quality` or the `judge` stage."""
        return self.evaluation.judges[stage]

    def earlier_runs(self) -> list[Manifest]:
        """The warehouse's other runs, the newest first."""
        return [run for run in self.warehouse.runs() if run.run_id != self.manifest.run_id]

    def rows(self, table: str, columns: list[str] | None = None) -> Iterator[dict[str, Any]]:
        return self.warehouse.rows(self.manifest, table, columns)

    @contextmanager
    def stage(self, name: str) -> Iterator["Stage"]:
        """Everything written inside is committed at the end, or not at all."""
        with Commit(self.warehouse, self.manifest, name, is_kept=not self.is_rehearsal) as commit:
            stage = Stage(self, name, commit)
            yield stage
            self.manifest = stage.commit()


class Stage:
    """Where a stage's work gets its calls made and its rows written."""

    def __init__(self, run: ActiveRun, name: str, commit: Commit) -> None:
        self.run = run
        self.name = name
        self.project = run.project
        self.suite = run.project.suite
        self.evaluation = run.evaluation
        self.n_total = self.n_failed = 0  # their ratio is the failure rate
        self.state = run.manifest.state.model_copy(deep=True)  # committed with the rows
        self.changes: dict[str, Any] = {}  # to the manifest's own fields
        self.replaced: set[str] = set()  # tables whose earlier rows give way to this stage's
        self._commit = commit
        self._started = time.monotonic()
        self._tally = Tally()
        self._buffers: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._buffered_chars: dict[str, int] = defaultdict(int)
        self._said = {row["message"] for row in run.rows("notices")}

    def write(self, table: str, rows: Iterable[dict[str, Any]]) -> None:
        buffer = self._buffers[table]
        for row in rows:
            buffer.append(row)
            if table in _TABLES_OF_LONG_TEXTS:
                self._buffered_chars[table] += count_chars(row)
            if len(buffer) >= _BUFFERED_ROWS or self._buffered_chars[table] >= MOST_HELD_CHARS:
                self._commit.add(table, buffer)
                buffer.clear()
                self._buffered_chars[table] = 0

    def write_columns(self, table: str, columns: Mapping[str, Any]) -> None:
        """Many rows, as a sequence or an array for each column."""
        self._commit.add(table, from_columns(table, self.run.manifest.run_id, columns))

    def fail(self, kind: str, detail: str, raw_reply: str | None = None, **where: Any) -> None:
        """Record a failure. `where` is any of item_id, system, trial, judge and rubric."""
        detail = f"{detail}\nThe reply: {raw_reply}" if raw_reply else detail
        row = {"stage": self.name, "kind": kind, "detail": detail, "raw_reply": raw_reply, "trial": 0}
        self.write("failures", [row | where])

    def count(self, system: str, n_failed: int, n_total: int) -> None:
        """Add to the stage's failure rate, and to the system's own."""
        self.n_failed += n_failed
        self.n_total += n_total
        failures = self.state.of(self.name).failures
        failed_before, total_before = failures.get(system, (0, 0))
        failures[system] = failed_before + n_failed, total_before + n_total

    def notice(self, kind: str, message: str) -> None:
        message = mask(message)  # as it is stored, since two that differ only in a secret are one notice
        if message not in self._said:
            self._said.add(message)
            self.write("notices", [{"stage": self.name, "kind": kind, "message": message}])

    def map(self, step: str, work: Work, units: Iterable[Any], total: int) -> Iterator[tuple[Any, Any]]:
        """Each unit with the result of `work` on it, in no set order. Only a window of units is held in memory."""
        for shard, outcome in self.map_shards(step, work, units, total):
            yield from zip(shard.units, outcome.results, strict=True)

    def map_shards(
        self, step: str, work: Work | None, units: Iterable[Any], total: int
    ) -> Iterator[tuple[Shard, Outcome]]:
        """The same by the shard. Work that never waits needs no `work`: do it on each shard, and add to its tally."""
        if not total:
            return
        client = self.run.client
        progress = Step(f"{self.name} {step}".strip(), total)
        finished = Tally()
        retries = self.state.of(self.name).retries
        with (log.Audience() if self.run.is_rehearsal else log.audience).follow(progress) as redraw:

            def show(running: list[Tally]) -> None:
                progress.tally = finished.plus(running)
                progress.longest_wait = client.find_longest_wait()
                progress.batches = client.batches.describe_wait()
                redraw()

            shards = client.batches.holding_back(in_shards(self.name, work, units))
            for shard, outcome in run_shards(self.run.executor, shards, show):
                self._commit.add("calls", outcome.calls)
                for name, number in outcome.retries.items():
                    retries[name] = retries.get(name, 0) + number
                for message in outcome.notices:
                    self.notice("calls", message)
                yield shard, outcome
                finished = finished.plus([outcome.tally])
            progress.tally = finished
        self._tally = self._tally.plus([finished])
        if finished.unsent:
            self.run.guessed_stages.add(self.name)

    def commit(self) -> Manifest:
        tally = self._tally
        summary = {
            "stage": self.name,
            "duration_s": time.monotonic() - self._started,
            "n_total": self.n_total,
            "n_failed": self.n_failed,
            "n_calls": tally.paid,
            "n_cached": tally.cached,
            "cost_usd": None if tally.unpriced else tally.cost_usd,
        }
        self.write("stages", [summary])
        for note in self.run.inputs.notes:
            self.notice("input", note)
        self._write_bindings()
        for table, rows in self._buffers.items():
            self._commit.add(table, rows)
        self.run.client.flush()
        changes = {"stages": [*self.run.manifest.stages, self.name], "state": self.state}
        return self._commit.finish(changes | self.changes, self.replaced)

    def _write_bindings(self) -> None:
        """With the first stage after the files were read, since the run may end before one that uses their scores."""
        bindings = self.run.inputs.bindings
        if bindings.has_new and not (bindings.is_stored and BINDINGS in self.run.manifest.parts):
            self.write(BINDINGS, bindings.rows(self.run.inputs.today))
            self.replaced.add(BINDINGS)
            bindings.is_stored = True
