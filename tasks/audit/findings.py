"""An audit's outcome for one judge, and its row in the `audits` table."""

from dataclasses import dataclass
from typing import Any

from ...schemas.base import Scale
from ...stats.bias import Figure

FAIR_VALUES = {
    "position": 0.5,
    "self_preference": 0.0,
    "reasoning_preference": 0.0,
    "length": 0.0,
    "length_padding": 0.0,
    "instability": 0.0,
}


@dataclass(frozen=True)
class Finding:
    """What a figure means or, without one, why there is none."""

    meaning: str
    figure: Figure | None = None

    def to_row(self, judge: str, audit: str) -> dict[str, Any]:
        fair, figure = FAIR_VALUES[audit], self.figure
        row = {"judge": judge, "audit": audit, "fair_value": fair}
        if figure is None:
            return row | {"n": 0, "meaning": f"Not measured: {self.meaning}"}
        figures = {"value": figure.value, "low": figure.low, "high": figure.high, "n": figure.n}
        return row | figures | {"is_biased": bool(figure.side_of(fair)), "meaning": self.meaning}


STOPPED = Finding("the audit stopped before these calls were made. The same command resumes it.")


def reach_of(scale: Scale) -> float:
    """How far off, in points, an unseen item is taken to be where all that were seen agree."""
    return scale.span / 4


def points(value: float) -> str:
    return f"{abs(value):.2f} points {'less' if round(value, 2) < 0 else 'more'}"
