"""A run's rows of the `drift` view, as people read them."""

from collections import defaultdict
from typing import Any

from ..text_table import text_table
from ..wording import count, figure, interval, listed, wrap

Row = dict[str, Any]

_VERDICTS = {"drop": "DROP", "steady": "steady", "inconclusive": "no drop shown, nor ruled out"}
_CAUSES = {
    "system": "so the change is in the system or its traffic",
    "judge": "so the judge moved, and there is no evidence that the system did",
    "both": "so the judge moved, and the system or its traffic fell too",
    "unknown": "which does not show whether the judge or the system changed",
}


def describe_alarm(rows: list[Row], run_id: str) -> str | None:
    """Why the run exits with 1, or None. A drop against both references is reported once."""
    drops: dict[tuple[str, str], Row] = {}
    for row in rows:
        if row["verdict"] == "drop":
            drops.setdefault((row["system"], row["measure"]), row)
    if not drops:
        return None
    return (
        f"Drift: {' '.join(map(_describe_drop, drops.values()))} To accept this level, set drift.baseline to {run_id}."
    )


def _describe_drop(row: Row) -> str:
    now, before = row["value"], row["value"] - row["change"]
    if row["measure"] == "scored_share":
        return (
            f"{1 - now:.0%} of the responses of {row['system']} have no score, against {max(0, 1 - before):.0%} in "
            f"{_reference(row)}. Failures can hide a drop: the `failures` view lists them."
        )
    fall = f"{row['system']} fell to {now:.2f}, from {before:.2f} in {_reference(row)} ({_change(row)})."
    if row.get("judge_change") is None:
        return f"{fall} It takes five labelled items to tell whether the judge or the system changed."
    return f"{fall} {_describe_judge(row)}, {_CAUSES[row['cause']]}."


def _reference(row: Row) -> str:
    return "the baseline" if row["reference"] == "baseline" else count(len(row["reference_runs"]), "earlier run")


def _change(row: Row) -> str:
    return f"{figure(row['change'], signed=True)}, {interval(row['low'], row['high'], signed=True)}"


def _describe_judge(row: Row) -> str:
    change, margin = (
        figure(row["judge_change"], signed=True),
        interval(row["judge_low"], row["judge_high"], signed=True),
    )
    return f"On the unchanged labelled texts the judge's scores changed by {change} ({margin})"


def describe_drift(rows: list[Row]) -> str:
    """The summary's section."""
    header, cells = drift_table(rows)
    table = text_table(header, cells) if cells else ""
    return "\n".join(filter(None, [drift_title(rows), table, *map(wrap, drift_notes(rows))]))


def drift_title(rows: list[Row]) -> str:
    scores = [row for row in rows if row["measure"] == "score"]
    return f"Drift, in raw scores, with a tolerance of {scores[0]['tolerance']:.3g}" if scores else ""


def drift_table(rows: list[Row]) -> tuple[list[str], list[list[str]]]:
    """The share that was scored is shown only where it fell."""
    shown = [row for row in rows if row["verdict"] in (_VERDICTS if row["measure"] == "score" else ["drop"])]
    return ["system", "against", "change", "95% interval", "judge's change", "verdict"], [_cells(row) for row in shown]


def drift_notes(rows: list[Row]) -> list[str]:
    scores = [row for row in rows if row["measure"] == "score"]
    left_out = defaultdict(list)
    for row in scores:
        if row["detail"]:
            left_out[row["reference"], row["detail"]].append(row["system"])
    notes = [
        f"Not compared with the {reference} ({listed(systems)}): {detail}."
        for (reference, detail), systems in left_out.items()
    ]
    if moved := next((row for row in scores if row["has_judge_moved"] and not row["cause"]), None):
        risk = " A judge that scores higher can hide a drop in a system." if moved["judge_change"] > 0 else ""
        notes.append(f"The judge moved. {_describe_judge(moved)}, against {_reference(moved)}.{risk}")
    return notes


def _cells(row: Row) -> list[str]:
    if row["measure"] == "scored_share":
        change = [f"{row['change']:+.0%}", f"{row['low']:+.0%} to {row['high']:+.0%}", "-", "DROP in the share scored"]
    else:
        change = [figure(row["change"], signed=True), interval(row["low"], row["high"], signed=True)]
        change += [figure(row["judge_change"], signed=True), _VERDICTS[row["verdict"]]]
    return [row["system"], _reference(row), *change]
