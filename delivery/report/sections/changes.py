"""What changed: against a base run, and across scheduled runs."""

from ....schemas.comparison import ChangedResponse, GateResult
from ...results import Run
from ...terminal.drift import drift_notes, drift_table, drift_title
from ...terminal.gate import describe_runs, detail_tables, example_scores, explain_verdict, systems_table
from .blocks import Block, card, clip, table, text
from .history import scheduled_runs

N_EXAMPLES = 20
_MOST_CHARACTERS = 3000
_TONES = {"pass": "good", "fail": "bad", "inconclusive": "warning"}


def what_changed(run: Run, gate: GateResult | str | None, *, is_served: bool = False) -> list[Block]:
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
    history = run.warehouse.skip_damaged(
        lambda: scheduled_runs(run, is_served=is_served), "the report's history", needed=[run.run_id]
    )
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
