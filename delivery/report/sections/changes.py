"""What changed: against a base run, and across scheduled runs."""

from collections import Counter
from itertools import groupby

from ....schemas.base import Scale
from ....schemas.comparison import ChangedResponse, GateResult
from ....warehouse.comparable import ScoringHashes
from ....warehouse.manifest import Manifest
from ....warehouse.nights import find_slot, list_nights, place_in_time
from ...results import Run
from ...terminal.drift import drift_notes, drift_table, drift_title
from ...terminal.gate import describe_runs, detail_tables, example_scores, explain_verdict, systems_table
from ...wording import count, on_scale, scored_count
from .blocks import Block, Row, card, chart, clip, table, text

N_EXAMPLES = 20
_MOST_RUNS, _MOST_CHARACTERS = 90, 3000
_TONES = {"pass": "good", "fail": "bad", "inconclusive": "warning"}


def what_changed(run: Run, gate: GateResult | str | None) -> list[Block]:
    """`gate` is the comparison with a base, or why there could be none."""
    if isinstance(gate, GateResult):
        blocks = _gate(run, gate)
    elif gate:
        blocks = text(f"Not compared with the base. {gate}", "warning")
    else:
        blocks = text("To compare this run with another: `saiten report --base RUN`.", "quiet")
    rows, scale = run.rows("drift"), run.scale_of()
    notes = (text(note, "quiet") for note in drift_notes(rows, scale))
    drift = card(drift_title(rows, scale), table(*drift_table(rows, scale)), *notes)
    history = run.warehouse.skip_damaged(lambda: _history(run), "the report's history", needed=[run.run_id])
    return blocks + text(run.drift_alarm, "bad") + text(run.drift_warning, "warning") + history + drift


def _gate(run: Run, result: GateResult) -> list[Block]:
    notes = (text(note, "quiet") for note in [*result.notes, describe_runs(result)])
    blocks = text(" ".join([f"Gate: {result.verdict}.", *explain_verdict(result)]), _TONES[result.verdict])
    blocks += card("Against the base", table(*systems_table(result)), *notes)
    for title, rows in detail_tables(result).items():
        blocks += card(title, table(*rows), is_folded=True)
    item_ids = [one.item_id for one in (*result.regressions, *result.gains)]
    items = run.warehouse.rows_where(run.manifest, "items", ["item_id", "language"], item_id=item_ids)
    languages = {row["item_id"]: row["language"] for row in items}  # a browser picks Chinese or Japanese glyphs by it
    blocks += card("Worst regressions", [_example(result, one, languages) for one in result.regressions])
    return blocks + card("Best gains", [_example(result, one, languages) for one in result.gains], is_folded=True)


def _example(result: GateResult, one: ChangedResponse, languages: dict[str, str]) -> Block:
    texts = {"input": one.input, "base": one.base_response, "new": one.new_response, "reason": one.reason}
    about = {"item_id": one.item_id, "system": one.system, "rubric": one.rubric, "scores": example_scores(result, one)}
    about["language"] = languages.get(one.item_id, "")
    return {"kind": "example"} | about | {name: clip(words, _MOST_CHARACTERS) for name, words in texts.items()}


def _history(run: Run) -> list[Block]:
    own, warehouse = run.manifest, run.warehouse
    earlier = [
        one
        for one in list_nights(warehouse.runs())
        if one.suite == own.suite and place_in_time(one) <= place_in_time(own)
    ]
    nights = earlier[:_MOST_RUNS][::-1]
    if not nights:
        return text("Scores over time appear here once a judge has scored a scheduled run.", "quiet")
    warehouse.fetch(part for night in nights for part in night.parts["history"])
    lines, cells, starts = [], [], []
    scales = {night.judging_hash: Run(warehouse, night).scale_of() for night in nights}
    has_raw_line, per_day = False, Counter(night.date for night in nights)
    for scoring_hash, group in groupby(nights, ScoringHashes(warehouse.runs()).of):
        alike = list(group)
        scale = scales[alike[0].judging_hash]
        by_night: dict[str, list[Row]] = {}
        for one in alike:
            by_night.setdefault(_moment(one, per_day[one.date]), []).extend(warehouse.rows(one, "history"))
        if len({(Run(warehouse, one).choice("judge") or {}).get("calibration") for one in alike}) > 1:
            by_night, has_raw_line = {at: list(map(_as_raw, rows)) for at, rows in by_night.items()}, True
        starts.append(next(iter(by_night)))
        lines += _lines(by_night)
        cells += [_cells(at, row, scoring_hash, scale) for at, rows in by_night.items() for row in rows]
    note = f"{count(len(nights), 'scheduled run')} up to this one, with 95% intervals."
    if len(earlier) > len(nights):
        note += f" The `history` view has the {len(earlier) - len(nights):,} before them too."
    if len(starts) > 1:
        note += " At a dotted line the judging changed: scores on its two sides cannot be compared."
    if has_raw_line:
        note += " Where the calibration changed along a line, the line shows raw scores, with no interval."
    is_pass_rate = all(scale.is_pass_fail for scale in scales.values())
    drawn = chart("nights", "Each system's score over time", lines=lines, breaks=starts[1:], is_pass_rate=is_pass_rate)
    header = ["date", "system", "score", "95% interval", "scored", "scoring_hash"]
    figures = table(header, sorted(cells, key=lambda row: row[0], reverse=True))
    return card("Scheduled runs", drawn, text(note, "quiet")) + card(
        "Scheduled runs, as a table", figures, is_folded=True
    )


def _moment(night: Manifest, n_that_day: int) -> str:
    """Its date. If that has several runs, also the time of its slot or start, in the schedule's time zone."""
    moment = find_slot(night) if night.is_dated else night.started_at
    if n_that_day == 1 or not moment:
        return str(night.date)
    zone = night.schedule.now().tzinfo if night.schedule else None
    return f"{night.date} {moment.astimezone(zone):%H:%M:%S.%f}"


def _as_raw(row: Row) -> Row:
    return row | {"score": row["raw_score"], "low": None, "high": None}


def _lines(by_night: dict[str, list[Row]]) -> list[Row]:
    """A line for each system over runs with the same judging. A run without its score leaves a gap."""
    nights = [{row["system"]: row for row in rows} for rows in by_night.values()]
    columns = ("score", "low", "high", "n_scored", "n_total")
    return [
        {"system": system, "at": list(by_night)}
        | {name: [night.get(system, {}).get(name) for night in nights] for name in columns}
        for system in dict.fromkeys(system for night in nights for system in night)
    ]


def _cells(at: str, row: Row, scoring_hash: str | None, scale: Scale) -> list[str]:
    figures = [on_scale(scale, row["score"]), on_scale(scale, row["low"], row["high"]), scored_count(row)]
    return [at[:16], row["system"], *figures, scoring_hash or "-"]
