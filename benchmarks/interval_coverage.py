"""Measure how often the leaderboard's 95% intervals cover the truth, on EduBench's published scores.

python benchmarks/interval_coverage.py FOLDER [--trials 1000] [--judge gpt-4o]

FOLDER holds the files that examples/edubench reads. Their 198 questions stand for a population. Each trial draws 22 a
scenario from it with replacement, the same for every system, and keeps the labels of some, spread over the scenarios.
"""

import argparse
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np

from saiten.stats.intervals import bounded_change, bounded_mean, estimate_mean, fit_to_scale
from saiten.stats.ppi import estimate_with_predictions

LOWEST, HIGHEST = 1, 10
LABELLED = (20, 30, 50, 100)
_OVERALL_SCORES = """
with human as (
    select item_id, system, rubric, avg(score) as score from read_csv($labels) group by all
),
judged as (
    select item_id, system, rubric, avg(score) as score from read_csv($scores)
    where $judge in (judge, 'panel') and score between 1 and 10 group by all
)
select scenario, system, avg(human.score) as human, if(count(judged.score) = count(*), avg(judged.score), 'nan') as raw
from human left join judged using (item_id, system, rubric) join read_json($items) using (item_id)
group by system, item_id, scenario
order by system, item_id
"""


def read_scores(folder: Path, judge: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The humans' and the judge's overall scores, as system by item, and each item's scenario."""
    files = {"labels": "human_labels.csv", "scores": "judge_scores.csv", "items": "items.jsonl"}
    parameters = {name: str(folder / file) for name, file in files.items()} | {"judge": judge}
    rows = duckdb.execute(_OVERALL_SCORES, parameters).fetchnumpy()
    shape = (len(set(rows["system"])), -1)
    scenarios = np.unique(rows["scenario"], return_inverse=True)[1]
    return rows["human"].reshape(shape), rows["raw"].reshape(shape), scenarios.reshape(shape)[0]


def simulate(human: np.ndarray, raw: np.ndarray, scenarios: np.ndarray, trials: int) -> dict[str, np.ndarray]:
    """For each kind of interval, an array of trial by system: whether it covered, and its width."""
    rng, results = np.random.default_rng(0), defaultdict(list)
    groups = [np.flatnonzero(scenarios == scenario) for scenario in np.unique(scenarios)]
    true_human, true_raw = ([estimate_mean(row, scenarios).value for row in table] for table in (human, raw))
    leads = [raw[upper] - raw[lower] for upper, lower in pairwise(np.argsort(true_raw)[::-1])]
    true_leads = [estimate_mean(lead, scenarios).value for lead in leads]

    def record(name: str, intervals: list[tuple[float, ...]], truths: list[float]) -> None:
        pairs = zip(intervals, truths, strict=True)
        results[name].append([(low <= truth <= high, high - low) for (_, low, high), truth in pairs])

    for _ in range(trials):
        # The scenarios take turns, so that any first n items are spread over all of them.
        drawn = np.column_stack(
            [rng.choice(groups[at], len(groups[at])) for at in rng.permutation(len(groups))]
        ).ravel()
        strata, width = scenarios[drawn], HIGHEST - LOWEST
        scores = [bounded_mean(row[drawn], strata, LOWEST, HIGHEST) for row in raw]
        record("score", scores, true_raw)
        record("score, against the humans' mean", scores, true_human)
        record("lead", [bounded_change(lead[drawn], strata, width) for lead in leads], true_leads)
        for n in LABELLED:
            labels = np.where(np.arange(len(drawn)) < n, human[:, drawn], np.nan)
            for name, predictions in (("human_score", raw[:, drawn]), ("labels alone", np.zeros(raw.shape))):
                found = [estimate_with_predictions(*rows, strata) for rows in zip(labels, predictions, strict=True)]
                shown = [fit_to_scale(one, LOWEST, HIGHEST) for one in found]
                record(f"{name}, {n} labelled", shown, true_human)
    return {name: np.array(rows) for name, rows in results.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--judge", default="gpt-4o")
    options = parser.parse_args()
    print(f"{'interval':34}covers  by system      width")
    for name, result in simulate(*read_scores(options.folder, options.judge), options.trials).items():
        covers, width = result.mean(axis=0).T
        print(f"{name:34}{covers.mean():6.1%}  {covers.min():5.1%}-{covers.max():5.1%}  {width.mean():7.3f}")


if __name__ == "__main__":
    main()
