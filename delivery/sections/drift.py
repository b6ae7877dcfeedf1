"""A run's rows of the `drift` view."""

from collections import defaultdict

from ...schemas.base import Scale
from ...warehouse.run import Run
from ...wording import describe_judge_change, listed, name_reference, name_tested, on_scale, percentage_points
from ..blocks import Row, Section, Sentence, Table

_VERDICTS = {"drop": "DROP", "steady": "steady", "inconclusive": "no drop shown, nor ruled out"}


def drift(run: Run) -> Section | None:
    """The share that was scored, and a slice, are shown only where they fell."""
    rows = run.rows("drift")
    scores = [row for row in rows if row["measure"] == "score"]
    if not scores:
        return None
    scale = run.scale_of()
    tolerance = scores[0]["tolerance"]
    title = f"Drift, in raw scores, with a tolerance of {tolerance:.3g}"
    if scale.is_pass_fail:
        title = f"Drift, in pass rates, with a tolerance of {percentage_points(tolerance)}"
    left_out = defaultdict(list)
    for row in scores:
        if row["detail"]:
            left_out[row["reference"], row["detail"]].append(row["system"])
    notes = [
        f"Not compared with the {reference} ({listed(systems)}): {detail}."
        for (reference, detail), systems in left_out.items()
    ]
    moved = next((row for row in scores if row["has_judge_moved"] and not row["cause"]), None)
    if moved:
        risk = " A judge that scores higher can hide a drop in a system." if moved["judge_change"] > 0 else ""
        change = describe_judge_change(moved, scale)
        notes.append(
            f"The judge's scoring shifted, or a check changed. {change}, against {name_reference(moved)}.{risk}"
        )
    shown = [row for row in rows if row["verdict"] in (_VERDICTS if row["measure"] == "score" else ["drop"])]
    of_slices = run.rows("drift_by_slice")
    shown += [row for row in of_slices if row["verdict"] == "drop"]
    if of_slices:
        n_compared = sum(row["verdict"] != "not_compared" for row in of_slices)
        notes.append(f"Slices: {n_compared:,} of {len(of_slices):,} tests had enough responses. See `drift_by_slice`.")
    header = ["system", "against", "change", "95% interval", "judge's change", "verdict"]
    table = Table(header, ([name_tested(row), name_reference(row), *_figures(row, scale)] for row in shown))
    return Section(title, table, *(Sentence(note, "quiet") for note in notes))


def _figures(row: Row, scale: Scale) -> list[str]:
    if row["measure"] == "scored_share":
        return [f"{row['change']:+.0%}", f"{row['low']:+.0%} to {row['high']:+.0%}", "-", "DROP in the share scored"]
    figures = ([row["change"]], [row["low"], row["high"]], [row["judge_change"]])
    return [*(on_scale(scale, *values, signed=True) for values in figures), _VERDICTS[row["verdict"]]]
