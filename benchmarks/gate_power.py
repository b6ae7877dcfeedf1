"""Measure the gate's false alarms and its power, on EduBench's published scores.

python benchmarks/gate_power.py FOLDER [--trials 1000]

FOLDER holds the files that examples/edubench reads. Each trial draws 22 items a scenario, 198 in all. The differences
between two real systems, moved to a mean of 0 or of -0.5, stand for a change that rewrites every output.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
from interval_coverage import read_scores

from saiten.stats.gate import corrected_level, decide
from saiten.stats.intervals import estimate_mean

SPAN, TOLERANCE = 9, 0.18
QWEN_MAX, QWEN_7B = 2, 4  # systems are in the order of their names


def share_failed(changes: list[np.ndarray], scenarios: np.ndarray, n_systems: int, trials: int) -> float:
    rng, failed = np.random.default_rng(0), 0
    groups = [np.flatnonzero(scenarios == scenario) for scenario in np.unique(scenarios)]
    for _ in range(trials):
        drawn = np.concatenate([rng.choice(group, 22) for group in groups])
        failed += any(
            decide(changes[at][drawn], scenarios[drawn], SPAN, TOLERANCE, corrected_level(n_systems)).verdict == "fail"
            for at in rng.choice(len(changes), n_systems, replace=False)
        )
    return failed / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=1000)
    arguments = parser.parse_args()
    for judge in ("gpt-4o", "deepseek-v3", "panel"):
        human, raw, scenarios = read_scores(arguments.folder, judge)
        pairs = [one - other for one, other in combinations(raw, 2)]
        level = [pair - estimate_mean(pair, scenarios).value for pair in pairs]
        cases = {
            "no change": (level, 1),
            "no change, five systems": (level, 5),
            "half a point": ([pair - 0.5 for pair in level], 1),
            "Qwen Max to Qwen2.5-7B": ([raw[QWEN_7B] - raw[QWEN_MAX]], 1),
        }
        for name, (changes, n_systems) in cases.items():
            print(f"{judge:12} {name:24} fails {share_failed(changes, scenarios, n_systems, arguments.trials):.1%}")
        drop = estimate_mean(human[QWEN_MAX] - human[QWEN_7B], scenarios).value
        print(f"{judge:12} the raters put that last drop at {drop:.2f}")


if __name__ == "__main__":
    main()
