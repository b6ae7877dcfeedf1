"""The texts that an expert should review first, and what the judges said of them."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, zip_longest
from typing import NamedTuple

import duckdb

from ...errors import InputError
from ...warehouse import catalog
from ...warehouse.run import Run
from ...warehouse.sql import read_sql

# By query. The first two are a tenth of the scale, less a rounding error, and the last is a share of the responses.
_LEAST_GAPS = {"judges_disagree": 0.099999999, "people_disagree": 0.099999999, "metric_disagrees": 0.25}


class PickedText(NamedTuple):
    """A text that is picked for review, and why."""

    item_id: str
    system: str | None
    trial: int | None
    why: str
    base_response: str | None = None

    @property
    def place(self) -> tuple[str, str | None, int | None]:
        return self.item_id, self.system, self.trial


def find_regressions(base: Run, new: Run) -> list[PickedText]:
    """The gate's regressions, the largest first."""
    from ..compare.gate import compare  # slow to import, and only this kind of review needs it

    result = compare(base, new, n_examples=sys.maxsize // 4)
    if not result.systems:
        raise InputError(" ".join(result.problems) or f"The base run {base.manifest.title} has no response to compare.")
    return [
        PickedText(
            fall.item_id,
            fall.system,
            fall.trial,
            f"Its {result.measure} fell from {fall.base:.3g} to {fall.new:.3g}.",
            fall.base_response,
        )
        for fall in result.regressions
    ]


def find_disagreements(run: Run, stage: str) -> list[PickedText]:
    """Where judges differ from each other, from people or from a metric. The three take turns, widest gap first."""
    if not run.choice(stage):
        raise InputError(f"No judge scored the {stage} stage of {run.manifest.title}. Leave out --disagreements.")
    with _connect(run) as connection:
        if connection.execute(read_sql(__file__, "has_two_sides"), {"stage": stage}).fetchone() == (False,):
            raise InputError(
                f"The run {run.manifest.title} has one judge's scores, and no labels or metric to compare them with. "
                "Run several judges with `select: panel`, or leave out --disagreements to label a random sample."
            )
        kinds = [
            connection.execute(read_sql(__file__, name), {"stage": stage, "least_gap": least_gap}).fetchall()
            for name, least_gap in _LEAST_GAPS.items()
        ]
    return [PickedText(*row) for row in chain.from_iterable(zip_longest(*kinds)) if row]


def describe_verdicts(run: Run, stage: str, picks: list[PickedText]) -> list[str]:
    """For each pick, every judge's scores and reasons."""
    values = {"stage": stage, "items": [pick.item_id for pick in picks]}
    lines = defaultdict(list)
    with _connect(run) as connection:
        for *place, line in connection.execute(read_sql(__file__, "verdict_lines"), values).fetchall():
            lines[tuple(place)].append(line.strip())
    return ["\n".join(lines[pick.place]) for pick in picks]


@contextmanager
def _connect(run: Run) -> Iterator[duckdb.DuckDBPyConnection]:
    with catalog.connect_to_runs(run.warehouse, [run.manifest]) as connection:
        connection.execute(read_sql(__file__, "judge_scores"))
        yield connection
