"""Two runs side by side, paired by item and system name. The base's test items and systems set the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import numpy as np

from ...delivery.results import Run
from ...schemas.comparison import Example, MetricChange
from ...schemas.records import shown_response
from ...warehouse import catalog
from ...warehouse.quoting import literal

SCORE = "score"
Columns = dict[str, np.ndarray]

_PAIRS = """
create temp table pairs as
with side as (
    select run_id, item_id, system, scenario, hash(input) as input_hash, response_id, value,
        hash(reference, context -> 'expected_calls') as expected_hash
    from responses join items using (run_id, item_id) left join ({values}) using (run_id, item_id, system)
    where run_id in ({base}, {new}) and split = 'test'
)
select item_id, system, b.scenario, b.value as base, n.value as new, n.run_id is null as is_missing,
    coalesce(b.input_hash != n.input_hash, false) as is_reworded,
    coalesce(b.expected_hash != n.expected_hash, false) as expects_otherwise,
    not is_missing and b.response_id is distinct from n.response_id as is_changed
from (from side where run_id = {base}) b left join (from side where run_id = {new}) n using (item_id, system)
order by system, item_id;

create temp table cells as
select item_id, system, scenario, rubric, b.raw_score as base, n.raw_score as new
from pairs
join (from final_scores where run_id = {base}) b using (item_id, system)
join (from final_scores where run_id = {new}) n using (item_id, system, rubric)
order by system, rubric, item_id
"""
_EXAMPLES = """
with moved as (
    from pairs where (new - base) * $sign > 1e-9 order by (new - base) * $sign desc, item_id, system limit $limit
),
most as (
    select item_id, system, first(rubric order by (new - base) * $sign desc, rubric) as rubric
    from cells semi join moved using (item_id, system) group by all
),
reasons as (
    select item_id, system, rubric, first(reason order by score * $sign desc, judge, repeat) as reason
    from most left join (from scores where run_id = $new and list_contains($judges, judge) and reason != '')
    using (item_id, system, rubric) group by all
)
select item_id, system, input, [b.response, b.tool_calls], [n.response, n.tool_calls], base, new, rubric, reason
from moved
join (select item_id, input from items where run_id = $new) using (item_id)
join (from responses where run_id = $base) b using (item_id, system)
join (from responses where run_id = $new) n using (item_id, system)
left join reasons using (item_id, system)
order by (new - base) * $sign desc, item_id, system
"""
_METRICS = """
with side as (
    select run_id, system, metric, any_value(m.value) as value, bit_xor(hash(item_id)) as scored
    from metrics m left join (from item_metrics where value is not null) using (run_id, system, metric)
    where run_id in ($base, $new) group by all
)
select system, metric, b.value, n.value, if(b.scored = n.scored, n.value - b.value, null)
from (from side where run_id = $base) b left join (from side where run_id = $new) n using (system, metric)
order by system, metric
"""


class Pairing:
    """Queries on the paired rows. An unscored value is NaN."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, base: Run, new: Run) -> None:
        self._connection, self._runs = connection, {"base": base.run_id, "new": new.run_id}
        self._judges = new.chosen_judges("judge")

    def by_system(self) -> dict[str, Columns]:
        return {system: columns for (system,), columns in self._grouped("pairs", "system")}

    def by_part(self, part: str) -> Iterator[tuple[tuple[Any, ...], Columns]]:
        """By system and `part`, which is scenario or rubric."""
        return self._grouped("cells" if part == "rubric" else "pairs", "system", part)

    def metrics(self) -> list[MetricChange]:
        return [MetricChange(*row) for row in self._connection.execute(_METRICS, self._runs).fetchall()]

    def examples(self, sign: int, limit: int) -> list[Example]:
        """The items that fell most (-1), or rose most (1)."""
        values = self._runs | {"sign": sign, "limit": limit, "judges": self._judges or [""]}
        return [
            Example(item_id, system, text, shown_response(*before), shown_response(*after), *rest)
            for item_id, system, text, before, after, *rest in self._connection.execute(_EXAMPLES, values).fetchall()
        ]

    def _grouped(self, table: str, *keys: str) -> Iterator[tuple[tuple[Any, ...], Columns]]:
        names = ", ".join(keys)
        query = f"select * replace (coalesce(base, 'nan') as base, coalesce(new, 'nan') as new) from {table}"
        columns = self._connection.execute(query).fetchnumpy()
        for group in self._connection.execute(f"select distinct {names} from {table} order by all").fetchall():
            among = np.logical_and.reduce([columns[key] == value for key, value in zip(keys, group, strict=True)])
            yield group, {name: np.asarray(column[among]) for name, column in columns.items()}


@contextmanager
def pair_runs(base: Run, new: Run, measure: str = SCORE) -> Iterator[Pairing]:
    """`measure` is the raw overall score, or a metric's name."""
    values = "select run_id, item_id, system, raw_score as value from response_scores"
    if measure != SCORE:
        values = f"select run_id, item_id, system, value from item_metrics where metric = {literal(measure)}"
    runs = {run.run_id: run.manifest for run in (new, base)}
    with catalog.connect_to_runs(new.warehouse, list(runs.values())) as connection:
        connection.execute(_PAIRS.format(values=values, base=literal(base.run_id), new=literal(new.run_id)))
        yield Pairing(connection, base, new)
