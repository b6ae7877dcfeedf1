"""Which classes each system takes for which others."""

from collections import Counter, defaultdict

from ...schemas.failures import FAILED_CLASS, OTHER_CLASS
from ...warehouse.run import Run
from ...wording import excerpt
from ..blocks import Chart, ChartMark, Section, Sentence

_MOST_CLASSES = 15
_MOST_CHARS = 40  # of a class's name
_UNFOLDED_SYSTEMS = 3
_NOT_DRAWN = "(not drawn)"


def confusion_matrices(run: Run) -> list[Section]:
    by_system: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for row in run.rows("confusion"):
        by_system[row["system"]][row["expected"], row["predicted"]] = row["n"]
    return [
        Section(f"Confusion matrix of {system}", *_draw(counts), is_folded=place >= _UNFOLDED_SYSTEMS)
        for place, (system, counts) in enumerate(by_system.items())
    ]


def _draw(counts: Counter[tuple[str, str]]) -> tuple[Chart, Sentence]:
    """Of many classes, those with the most mistakes are drawn. A mark's value is its share of its row."""
    totals = Counter[str]()
    mistakes = Counter[str]()
    for (expected, predicted), n in counts.items():
        totals[expected] += n
        mistakes[expected] += n * (expected != predicted)
    rows = sorted(sorted(totals, key=lambda name: (-mistakes[name], name))[:_MOST_CLASSES])
    last_columns = [_NOT_DRAWN, OTHER_CLASS, FAILED_CLASS]
    cells = Counter[tuple[str, str]]()
    for (expected, predicted), n in counts.items():
        if expected in rows:
            cells[expected, predicted if predicted in rows + last_columns else _NOT_DRAWN] += n
    used = {predicted for _, predicted in cells}
    columns = rows + [name for name in last_columns if name in used and name not in rows]
    marks = []
    for expected in rows:
        for predicted in columns:
            n = cells[expected, predicted]
            share = n / totals[expected]
            hint = f"{expected} taken for {predicted}: {n:,} of {totals[expected]:,}"
            marks.append(
                ChartMark(excerpt(expected, _MOST_CHARS), share, figure=f"{n:,}", hint=hint, note=f"{share:.0%}")
            )
    note = (
        f"Only the {len(rows)} of {len(totals):,} classes with most mistakes are drawn. The `confusion` view has all."
    )
    chart = Chart("confusion", "confusion", "", marks, keys=[excerpt(name, _MOST_CHARS) for name in columns])
    return chart, Sentence(note if len(rows) < len(totals) else "", "quiet")
