"""The audits of each judge's biases."""

from collections import defaultdict

from ...schemas.base import Scale
from ...warehouse.run import Run
from ...wording import figure, listed, on_scale
from ..blocks import Block, Bullets, Row, Section, Sentence, Table

_CHANCE = "A 95% interval misses one time in twenty, so with many audits a fair judge may be flagged by chance."


def audits(run: Run) -> list[Block]:
    measured = defaultdict(list)
    unmeasured = defaultdict(list)
    for row in run.rows("audits"):
        if row["value"] is None:
            unmeasured[row["audit"], row["meaning"]].append(row["judge"])
        else:
            measured[row["judge"]].append(row)
    if not measured and not unmeasured:
        return [Sentence("The judges' biases have not been measured. `saiten audit` adds them.", "quiet")]
    reasons = [f"{audit} ({listed(judges)}). {why}" for (audit, why), judges in unmeasured.items()]
    return [
        *(_audits_of(judge, rows, judge in run.chosen_judges("judge")) for judge, rows in measured.items()),
        Section("Audits that could not be made", Bullets(reasons), is_folded=bool(measured)),
        Sentence(_CHANCE if measured else "", "quiet"),
    ]


def _audits_of(judge: str, rows: list[Row], is_chosen: bool) -> Section:
    flagged = listed([row["audit"] for row in rows if row["is_biased"]]) or "none"
    return Section(
        f"Audits of {judge}{' (chosen)' if is_chosen else ''}: {flagged} flagged, of {len(rows)} measured",
        Table.of(map(_cells, rows)),
        Bullets([f"{row['audit']}: {row['meaning']}" for row in rows]),
        is_folded=not is_chosen,
    )


def _cells(row: Row) -> Row:
    is_signed = row["audit"] not in ("position", "instability")
    return {
        "audit": row["audit"],
        "value": figure(row["value"], signed=is_signed),
        "95% interval": on_scale(Scale(), row["low"], row["high"], signed=is_signed),
        "fair": f"{row['fair_value']:g}",
        "n": row["n"],
        "result": "FLAGGED" if row["is_biased"] else "not flagged",
    }
