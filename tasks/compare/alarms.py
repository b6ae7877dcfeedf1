"""What a scheduled run says when its scores fell, or could not be compared."""

from typing import Any

from ...schemas.base import Scale
from ...wording import describe_judge_change, listed, name_reference, name_tested, on_scale

Row = dict[str, Any]

_MOST_SLICES = 3
_CAUSES = {
    "system": "so the change is in the system or its traffic",
    "judge": "so the judge's scoring shifted or a check changed, and nothing shows that the system got worse",
    "both": "so the judge's scoring shifted or a check changed, and the system or its traffic changed too",
    "unknown": "which does not show whether the judge or the system changed",
}


def describe_alarm(rows: list[Row], run_id: str, scale: Scale) -> str | None:
    """Why the run exits with 1, or None. A drop against both references is reported once."""
    drops: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row["verdict"] == "drop":
            drops.setdefault((name_tested(row), row["measure"]), row)
    if not drops:
        return None
    of_slices = sorted((row for row in drops.values() if "part" in row), key=lambda row: row["change"])
    shown = [row for row in drops.values() if "part" not in row] + of_slices[:_MOST_SLICES]
    falls = " ".join(_describe_drop(row, scale) for row in shown)
    return f"Drift: {falls} To accept this level, set drift.baseline to {run_id}."


def describe_unwatched(systems: list[str], run_id: str, n_nights: int) -> str:
    """The command has a line of its own, which is never wrapped."""
    name = f"{run_id}-rejudged"
    return (
        f"Drift is not being watched for {listed(systems)}: the judging changed, so earlier runs cannot be compared. "
        f"It resumes once {n_nights} scheduled runs have the new judging. To have the next run compared, run this, "
        f"and set drift.baseline to {name}:\n  saiten rejudge {run_id} --name {name}"
    )


def _describe_drop(row: Row, scale: Scale) -> str:
    now = row["value"]
    before = row["value"] - row["change"]
    if row["measure"] == "scored_share":
        return (
            f"{1 - now:.0%} of the responses of {row['system']} have no score, against {max(0, 1 - before):.0%} in "
            f"{name_reference(row)}. The `failures` view says why."
        )
    levels = f"to {on_scale(scale, now)}, from {on_scale(scale, before)}"
    change = on_scale(scale, row["change"], signed=True)
    margin = on_scale(scale, row["low"], row["high"], signed=True)
    fall = f"{name_tested(row)} fell {levels} in {name_reference(row)} ({change}, {margin})."
    if row["judge_change"] is None:
        return f"{fall} It takes five labelled items to tell whether the judge or the system changed."
    return f"{fall} {describe_judge_change(row, scale)}, {_CAUSES[row['cause']]}."
