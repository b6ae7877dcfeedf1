"""The suite's scheduled runs, up to the one that is shown."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from ...warehouse.manifest import Manifest
from ...warehouse.nights import find_slot, is_same_night, list_nights, list_unscored_nights, place_in_time
from ...warehouse.run import Run
from ...wording import count, dollars, listed, total_dollars
from ..blocks import Block, Chart, Row, Section, Sentence, Table
from .leaderboard import score_cells, score_mark, score_title

_MOST_RUNS = 90


def scheduled_runs(run: Run, is_served: bool) -> list[Block]:
    """With `is_served`, each night links to its page in the viewer."""
    run.warehouse.require_nights()
    runs = [other for other in run.warehouse.runs() if other.suite == run.manifest.suite]
    ordered = sorted([*list_nights(runs), *list_unscored_nights(runs)], key=place_in_time)
    earlier = [night for night in ordered if place_in_time(night) <= place_in_time(run.manifest)]
    nights = earlier[-_MOST_RUNS:]
    if not nights:
        return []
    scored = [Run(run.warehouse, night) for night in nights if "history" in night.parts]
    run.warehouse.fetch(part for night in scored for part in night.manifest.parts["history"])
    stretches = [list(group) for _, group in groupby(scored, lambda night: night.manifest.scoring_hash)]
    breaks = [stretch[0].run_id for stretch in stretches[1:]]
    recalibrated = [stretch for stretch in stretches if len({night.calibration() for night in stretch}) > 1]
    raw = {night.run_id for stretch in recalibrated for night in stretch}
    per_day = Counter(night.date for night in nights)

    columns = []
    marks = []
    figures = []
    for place, manifest in enumerate(nights):
        night = Run(run.warehouse, manifest)
        rows = night.rows("history")
        if night.run_id in raw:
            rows = [row | {"score": row["raw_score"], "low": None, "high": None} for row in rows]
        column = _describe_night(manifest, per_day[manifest.date] > 1)
        link = f"/runs/{night.run_id}" if is_served and not manifest.pruned_at else None
        if night.run_id == run.run_id:
            link = "#responses"
        columns.append(column | {"day": manifest.date, "is_break": night.run_id in breaks, "link": link})
        marks += [replace(score_mark(row, night.scale_of()), x=place) for row in rows if row["score"] is not None]
        figures[:0] = [
            {"date": column["date"], **cells, **column, "scoring_hash": manifest.scoring_hash}
            for cells in [score_cells(row, night.scale_of()) for row in rows] or [{}]
        ]

    # Their causes are left out: one may quote a text, which erasing that night would leave here.
    troubles = [_describe_night(night, per_day[night.date] > 1) for night in nights if night.status != "complete"]
    note = f"{count(len(nights), 'scheduled run')} up to this one"
    replaced = [
        other
        for other in runs
        if other.kind == "scheduled"
        and other.run_id not in {night.run_id for night in nights}
        and any(is_same_night(other, night) for night in nights)
    ]
    cost = total_dollars([night.cost_usd for night in nights + replaced])
    if cost:
        note += f", which cost {cost}"
        note += f" with the {count(len(replaced), 'run')} that they replaced" if replaced else ""
    statuses = Counter(night["status"] for night in troubles)
    if statuses:
        note += f": {listed([f'{number:,} {status}' for status, number in statuses.items()])}"
        note += ". A run that is not complete is shaded, and its scores are not drawn"
    note += "."
    if earlier != nights:
        note += f" The `runs` and `history` views have the {len(earlier) - len(nights):,} before them too."
    if breaks:
        note += " At a dotted line the judging changed: scores on its two sides cannot be compared."
    if raw:
        note += " Where the calibration changed along a line, the line shows raw scores, with no interval."
    is_rate = all(night.scale_of().is_pass_fail for night in scored)
    chart = Chart("nights", "nights", score_title(is_rate), marks, is_rate, keys=columns)
    return [
        Section("Scheduled runs", chart, Sentence(note, "quiet"), Table.of(reversed(troubles))),
        Section("Scheduled runs, as a table", Table.of(figures), is_folded=True),
    ]


def _describe_night(night: Manifest, shares_its_day: bool) -> Row:
    """A run that shares its day has the time of its slot or start too, in the schedule's time zone."""
    date = str(night.date)
    moment = find_slot(night) if night.is_dated else night.started_at
    if shares_its_day and moment:
        zone = night.schedule.now().tzinfo if night.schedule else None
        date += f" {moment.astimezone(zone):%H:%M}"
    status = "unfinished" if night.status == "running" else night.status  # a killed run is stored as running
    return {
        "date": date,
        "status": status,
        "alarm": night.state.drift.alarm and "drift",
        "the run's cost": dollars(night.cost_usd),
    }
