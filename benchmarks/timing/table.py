"""A row of the table, and what every group of rows is given."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import Usage

HEADER = "| Work | CPU | Peak MiB | Beside it | Ratio | Target |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Bench:
    """A scratch folder, a provider's URL and the options."""

    scratch: Path
    url: str
    scale: float
    peers: Path | None
    curator: Path | None

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def scaled(self, size: int, least: int = 100) -> int:
        return max(least, round(size * self.scale))


@dataclass(frozen=True)
class Row:
    """`beside` names another measurement and gives its CPU seconds. A target limits the ratio, or else the time."""

    work: str
    cpu_s: float
    peak_mib: float | None = None
    beside: tuple[str, float] | None = None
    most_ratio: float | None = None
    most_s: float | None = None

    @property
    def ratio(self) -> float | None:
        """None for a time that noise has taken to zero or below, as it can a difference of two small runs."""
        if self.beside and self.beside[1] > 0 and self.cpu_s > 0:
            return self.cpu_s / self.beside[1]
        return None

    @property
    def is_missed(self) -> bool:
        if self.most_ratio:
            return self.ratio is not None and self.ratio > self.most_ratio
        return self.most_s is not None and self.cpu_s > self.most_s

    def describe_target(self) -> str:
        verdict = "**missed**" if self.is_missed else "met"
        if self.most_ratio:
            return f"{self.most_ratio:g} ×, {verdict if self.ratio else 'not measured'}"
        return f"{self.most_s:g} s, {verdict}" if self.most_s else ""

    def __str__(self) -> str:
        cells = [
            self.work,
            format_time(self.cpu_s),
            f"{self.peak_mib:.0f}" if self.peak_mib else "",
            f"{self.beside[0]}: {format_time(self.beside[1])}" if self.beside else "",
            f"{self.ratio:.2f} ×" if self.ratio else "",
            self.describe_target(),
        ]
        return f"| {' | '.join(cells)} |"


def format_time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def each_further_s(small: Usage, large: Usage, n_further: int) -> float:
    """The difference between two sizes leaves start-up out."""
    return (large.cpu_s - small.cpu_s) / n_further
