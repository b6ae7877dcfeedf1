"""The texts that most need an expert's eye, and what the judges said of them."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, zip_longest
from typing import NamedTuple

import duckdb

from ...delivery.results import Run
from ...errors import InputError
from ...schemas.base import Scale
from ...warehouse import catalog
from ..compare.gate import compare

_LEAST_GAP = 0.1  # of the scale's range
_LEAST_RANK_GAP = 0.25  # of the responses

# Every judge's mean score of each cell. Candidates that were not chosen scored only the labelled texts.
_MARKS = {
    "judge": """
        select item_id, system, judge, rubric, score, reason, null::double as human_score from scores
        union all by name
        select r.item_id, r.system, judge, rubric, score, reason, human_score
        from label_scores join responses r using (response_id)
    """,
    "quality": """
        select item_id, null::varchar as system, judge, rubric, score, reason, null::double as human_score
        from item_scores
        union all by name
        select item_id, judge, rubric, score, reason, human_score from label_scores where stage = 'quality'
    """,
}
_MEANS = """
create temp view marks as
select item_id, system, judge, rubric, avg(score) as score, min(reason) as reason, avg(human_score) as human_score
from ({marks}) where score is not null group by all
"""
_AMONG_JUDGES = """
select item_id, system, format('The judges differ on {}: {} gives {:.3g} and {} gives {:.3g}.',
    rubric, first(judge order by score desc, judge), max(score), first(judge order by score, judge), min(score))
from marks group by item_id, system, rubric having max(score) - min(score) >= $least
order by max(score) - min(score) desc, item_id, system, rubric
"""
_WITH_PEOPLE = """
with cells as (
    select item_id, system, rubric, avg(score) as judged, avg(human_score) as human,
        abs(judged - (human * $slope + $shift)) as gap
    from marks where list_contains($judges, judge) group by item_id, system, rubric
)
select item_id, system,
    format('The judge and people differ on {}: it gives {:.3g} and they give {:.3g}{}.', rubric, judged, human, $scale)
from cells where gap >= $least order by gap desc, item_id, system, rubric
"""
# A metric has a scale of its own, so the two are compared by rank, with ties at their middle.
_WITH_METRIC = """
with ranked as (
    select item_id, system, metric, raw_score, value, abs(
        (rank() over (alike order by raw_score) - rank() over (alike order by raw_score desc))
        - (rank() over (alike order by value) - rank() over (alike order by value desc))
    ) / (2 * count(*) over alike) as gap
    from response_scores join item_metrics using (item_id, system)
    where raw_score is not null and value is not null window alike as (partition by metric)
)
select item_id, system,
    format('The judge gives {:.3g} overall, but {} is {:.2f}, which ranks it far apart.', raw_score, metric, value)
from ranked where gap >= $least order by gap desc, item_id, system, metric
"""


class Pick(NamedTuple):
    """A text that is singled out, and why."""

    item_id: str
    system: str | None
    why: str
    base_response: str | None = None


def find_regressions(base: Run, new: Run) -> list[Pick]:
    """The gate's regressions, the largest first."""
    result = compare(base, new, n_examples=sys.maxsize // 4)
    if not result.systems:
        raise InputError(" ".join(result.problems) or f"The base run {base.manifest.title} has no response to compare.")
    return [
        Pick(
            one.item_id,
            one.system,
            f"Its {result.measure} fell from {one.base:.3g} to {one.new:.3g}.",
            one.base_response,
        )
        for one in result.regressions
    ]


def find_disagreements(run: Run, stage: str, label_scale: Scale) -> list[Pick]:
    """Of each kind that the run has, the widest first. Their gaps do not compare, so the kinds take turns."""
    if not (choice := run.choice(stage)):
        raise InputError(f"No judge scored the {stage} stage of {run.manifest.title}. Leave out --disagreements.")
    scale = run.scale
    least, slope = {"least": _LEAST_GAP * scale.span - 1e-9}, scale.span / label_scale.span
    people = {"judges": choice["judges"], "slope": slope, "shift": scale.min - slope * label_scale.min}
    people["scale"] = "" if label_scale == scale else f" on their scale of {label_scale}"
    queries = [(_AMONG_JUDGES, least), (_WITH_PEOPLE, least | people)]
    if stage == "judge" and run.rows("metrics", ["metric"]):
        queries.append((_WITH_METRIC, {"least": _LEAST_RANK_GAP}))
    with _connect(run, stage) as connection:
        others = connection.sql("select count(distinct judge) > 1 or count(human_score) > 0 from marks").fetchall()
        if others == [(False,)] and len(queries) == 2:
            raise InputError(
                f"The run {run.manifest.title} has one judge's scores, and no labels or metric to set them against. "
                "Run several judges with `select: panel`, or leave out --disagreements to label a random sample."
            )
        kinds = [connection.execute(query, values).fetchall() for query, values in queries]
    return [Pick(*row) for row in chain.from_iterable(zip_longest(*kinds)) if row]


def describe_verdicts(run: Run, stage: str, picks: list[Pick]) -> list[str]:
    """For each pick, every judge's scores and reasons."""
    query = """
        select item_id, system, format('{}, {}: {:.3g}. {}', rubric, judge, score, coalesce(reason, ''))
        from marks where item_id in (select unnest($items::varchar[])) order by rubric, judge
    """
    lines = defaultdict(list)
    with _connect(run, stage) as connection:
        for item_id, system, line in connection.execute(query, {"items": [one.item_id for one in picks]}).fetchall():
            lines[item_id, system].append(line.strip())
    return ["\n".join(lines[pick.item_id, pick.system]) for pick in picks]


@contextmanager
def _connect(run: Run, stage: str) -> Iterator[duckdb.DuckDBPyConnection]:
    with catalog.connect_to_runs(run.warehouse, [run.manifest]) as connection:
        connection.execute(_MEANS.format(marks=_MARKS[stage]))
        yield connection
