"""Who is best: the leaderboard, the metrics, and quality against cost."""

from collections import defaultdict
from dataclasses import replace

from ...schemas.base import Scale
from ...warehouse.run import Run
from ...wording import (
    count,
    count_unscored,
    figure,
    latency,
    listed,
    on_scale,
    score_and_interval,
    scored_count,
    unit_cost,
)
from ..blocks import Block, Chart, ChartMark, Row, Section, Sentence, Table, responses_link
from .endings import endings
from .leads import describe_human_lead, describe_leader, describe_ties
from .slices import slices_that_stand_out
from .trials import reliability, trials
from .win_rates import win_rates

_MOST_ITEMS_SHOWN = 20

# By the leaderboard's column: its title, and how a value is written.
COST_MEASURES = {
    "cost_per_item_usd": ("cost per item", unit_cost),
    "latency_p50_ms": ("p50 latency", latency),
    "latency_p95_ms": ("p95 latency", latency),
}


def who_is_best(run: Run) -> Section:
    rows = run.rows("leaderboard")
    measured = metrics(run)
    preferred = win_rates(run)
    if preferred and not rows:
        return Section("Who is best?", preferred, measured, endings(run))
    if not rows:
        caveat = " Metrics have no interval: `saiten gate` tests a change." if measured else ""
        return Section(
            "Who is best?", f"No judge scored this run, so there is no leaderboard.{caveat}", measured, endings(run)
        )
    n_unscored = sum(map(count_unscored, rows))
    gaps = f"The leaderboard leaves out {count(n_unscored, 'response')} without a score. The list of failures says why."
    return Section(
        "Who is best?",
        *reliability(run).blocks,
        Sentence(f"{describe_leader(run)} {describe_human_lead(run)}", "lead"),
        Sentence(gaps, "warning") if n_unscored else None,
        leaderboard(run, names_leader=False),
        preferred,
        *trials(run, _MOST_ITEMS_SHOWN),
        endings(run),
        _quality_against(rows, run.scale_of(), "cost_per_item_usd", "cost"),
        _quality_against(rows, run.scale_of(), "latency_p50_ms", "latency"),
        measured,
    )


def leaderboard(run: Run, names_leader: bool = True) -> Section:
    rows = run.rows("leaderboard")
    scale = run.scale_of()
    label_scale = run.label_scale_of()
    costs = {column: how for column, how in COST_MEASURES.items() if any(row[column] is not None for row in rows)}
    table = Table.of(
        {
            "#": row["rank"],
            **score_cells(row, scale),
            "human estimate": on_scale(label_scale, row["human_score"]),
            "human interval": on_scale(label_scale, row["human_low"], row["human_high"]),
        }
        | {title: write(row[column]) for column, (title, write) in costs.items()}
        for row in rows
    )
    marks = [score_mark(row, scale) for row in rows]
    if label_scale.ends == scale.ends:  # one axis cannot show two scales
        marks += [_human_mark(row, scale) for row in rows if row["human_score"] is not None]
    series = ["The checks' score" if run.has_only_checks else "The judge's score", "Human estimate"]
    chart = Chart("leaderboard", "rows", score_title(scale.is_pass_fail), marks, scale.is_pass_fail, keys=series)
    unit = "as pass rates" if scale.is_pass_fail else f"on a scale of {scale}"
    title = f"Leaderboard, {unit}{', calibrated' if run.calibration() else ''}"
    leader = describe_leader(run) if names_leader and sum(bool(row["rank"]) for row in rows) > 1 else ""
    return Section(title, chart, table, leader, note=describe_ties(run))


def standings(run: Run) -> list[Block | str]:
    """The results in brief, for a page with little room."""
    scores = *reliability(run).blocks, leaderboard(run), describe_human_lead(run), *trials(run)
    return [*scores, win_rates(run), slices_that_stand_out(run), endings(run), metrics(run)]


def metrics(run: Run) -> Section:
    """Adjacent metrics with equal counts share one `scored` column."""
    by_metric: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in run.rows("metrics"):
        by_metric[row["metric"]][row["system"]] = row
    systems = list(next(iter(by_metric.values()), {}))
    columns = [["system", *systems]]
    for metric, by_system in by_metric.items():
        counts = ["scored", *(scored_count(by_system[system]) for system in systems)]
        if columns[-1] == counts:
            columns.pop()
        columns += [[metric, *(figure(by_system[system]["value"], 4) for system in systems)], counts]
    header, *rows = zip(*columns, strict=True)
    return Section("Metrics", Table(header, rows))


def score_cells(row: Row, scale: Scale) -> Row:
    """From a row of the leaderboard or the history."""
    return {
        "system": row["system"],
        "score": on_scale(scale, row["score"]),
        "95% interval": on_scale(scale, row["low"], row["high"]),
        "scored": scored_count(row),
    }


def score_title(is_rate: bool) -> str:
    return f"{'Pass rate' if is_rate else 'Score'}, with its 95% interval"


def score_mark(row: Row, scale: Scale) -> ChartMark:
    """From a row of the leaderboard or the history."""
    system = row["system"]
    values = row["score"], row["low"], row["high"]
    hint = f"{system}: {score_and_interval(scale, *values)}, {scored_count(row, 'scored')}"
    note = "(no score)" if row["score"] is None else ""
    return ChartMark(system, *values, on_scale(scale, row["score"]), hint, responses_link(system=system), note)


def _human_mark(row: Row, scale: Scale) -> ChartMark:
    system = row["system"]
    values = row["human_score"], row["human_low"], row["human_high"]
    hint = f"{system}, human estimate: {score_and_interval(scale, *values)}"
    link = responses_link(system=system, sort="people")
    return ChartMark(system, *values, on_scale(scale, row["human_score"]), hint, link, series=1)


def _quality_against(rows: list[Row], scale: Scale, column: str, measure: str) -> Section | None:
    """Drawn where at least two systems have both a score and a known cost, or latency."""
    title, write = COST_MEASURES[column]
    known = [row for row in rows if None not in (row[column], row["score"])]
    if len(known) < 2:
        return None
    marks = []
    for row in known:
        is_beaten = any(_beats(other, row, column) for other in known)
        note = write(row[column]) + ("" if is_beaten else ", unbeaten")
        marks.append(replace(score_mark(row, scale), x=row[column], note=note, is_muted=is_beaten))
    name, x_title, unit = ("value", "Cost per item", "$") if measure == "cost" else (measure, f"{title}, in ms", "")
    is_rate = scale.is_pass_fail
    chart = Chart(name, "costs", score_title(is_rate), marks, is_rate, x_title, x_unit=unit)
    note = f"Nothing beats {listed([mark.name for mark in marks if not mark.is_muted])} on both score and {measure}."
    left_out = [row["system"] for row in rows if row not in known]
    if left_out:
        note += f" Not drawn, because a score or a {measure} is missing: {listed(left_out)}."
    return Section(f"Quality against {measure}", chart, note=note)


def _beats(row: Row, other: Row, column: str) -> bool:
    """Whether it is as good in both score and `column`, and better in one."""
    gains = round(row["score"] - other["score"], 9), round(other[column] - row[column], 12)
    return min(gains) >= 0 and max(gains) > 0
