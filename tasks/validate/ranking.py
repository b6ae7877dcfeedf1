"""Which candidate is best on the labelled sample, and which cannot be told from it."""

from dataclasses import dataclass, field

import numpy as np

from ...schemas.suite import POOLED
from .comparing import Comparison
from .labelled import Sample

MIN_COVERAGE = 0.9


@dataclass(frozen=True)
class Ranking:
    """`tied` starts with the best. It is empty where no candidate scored enough, or nothing could be measured."""

    metric: str
    tied: list[str] = field(default_factory=list)
    able: list[str] = field(default_factory=list)


def rank(sample: Sample, comparison: Comparison, select: str, rubric: str = POOLED) -> Ranking:
    """By `select`, or by the next figure that these labels allow: MAE needs one scale, and order needs pairs."""
    able = {name: one for name, one in sample.judges.items() if comparison.coverage(one, rubric) >= MIN_COVERAGE}
    metrics = [one for one in (select, "mae", "spearman") if one != "panel" and (one != "mae" or sample.is_same_scale)]
    for metric in metrics if able else ():
        merits = comparison.merits(metric, able, rubric)
        if measured := [name for name in able if not np.isnan(merits[name].value)]:
            best, *others = sorted(measured, key=lambda name: -round(merits[name].value, 9))
            tied = [name for name in others if not (merits[best] - merits[name]).is_clearly_positive]
            return Ranking(metric, [best, *tied], list(able))
    return Ranking(metrics[0], able=list(able))
