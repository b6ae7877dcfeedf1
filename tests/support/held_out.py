"""Calibration on EduBench, measured in SQL on items whose labels the run never saw."""

import csv
import random

from support.data import shared_data
from support.projects import recorded_edubench

_MEASURE = """
with cells as (
    select item_id, system, rubric, avg(score) as human from read_csv('{path}')
    where item_id not in (select item_id from latest.labels) group by all
),
overall as (
    select item_id, system, round(avg(human), 9) as human, round(any_value(score), 9) as score
    from cells join latest.response_scores using (item_id, system) group by all
),
pairs as (
    select (1 + sign(a.score - b.score)) / 2 as credit
    from overall a join overall b on a.item_id = b.item_id and a.human > b.human
)
select avg(abs(score - human)) as mae, avg(abs(raw_score - human)) as raw_mae,
    (select avg(credit) from pairs) as "order"
from cells join latest.final_scores using (item_id, system, rubric)
"""


def shuffled_items(seed):
    items = sorted({row["item_id"] for row in _labels()})
    random.Random(seed).shuffle(items)
    return items


def measure_held_out(folder, labelled_items):
    """Run a calibrated panel with the labels of these items. Returns mae, raw_mae and order on the others."""
    wanted = set(labelled_items)
    given = folder.write("given.csv", [row for row in _labels() if row["item_id"] in wanted])
    folder.configure(**recorded_edubench(labels=given, select="panel", calibrate=True)).run()
    return folder.sql(_MEASURE.format(path=shared_data("edubench/human_labels.csv")))[0]


def measure_five_folds(folder, seed):
    items = shuffled_items(seed)
    folds = [measure_held_out(folder, set(items) - set(items[fold::5])) for fold in range(5)]
    return {name: sum(fold[name] for fold in folds) / 5 for name in folds[0]}


def _labels():
    with shared_data("edubench/human_labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))
