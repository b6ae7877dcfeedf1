"""Whether a run reached a score, and the message that a test shows if it did not."""

import shlex
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..schemas.base import Scale
from ..schemas.comparison import GateResult
from ..schemas.readable_calls import readable_response
from ..sharing import is_output_shared, shared_status_detail
from ..warehouse.run import Run
from ..wording import count, count_unscored, describe_certainty, excerpt, on_scale, printable
from .blocks import Row
from .publish.flat_tables import read_results
from .sections.activity import headline
from .sections.gate import gate_text

_N_WORST = 3
_MOST_CHARACTERS = 300
_ROUNDING = 1e-9


def explain_low_score(run: Run, at_least: float, system: str | None) -> str | None:
    """None if the run is complete, and `system`, or else every system, has that score."""
    scale = run.scale_of()
    if not (isinstance(at_least, int | float) and scale.min < at_least <= scale.max):
        raise InputError(f"at_least: give a score above {scale.min:g} and up to {scale.max:g}, not {at_least!r}.")
    rows = {row["system"]: row for row in run.rows("leaderboard")}
    if rows and system is not None and system not in rows:
        raise InputError(f'system: the run has no "{system}". {suggest(system, rows)}')
    rows = {name: row for name, row in rows.items() if system in (None, name)}
    at_worst = _score_at_worst(run)
    low = [name for name in rows if at_worst.get(name, scale.min) < at_least - _ROUNDING]
    if run.status == "complete" and rows and not low:
        return None
    lines = [_describe_score(rows[name], at_least, scale) for name in low]
    if run.status != "complete":
        lines.insert(0, _headline(run))
    elif not rows:
        lines.append(f"Run {run.manifest.title} has no scores. Give it systems, and rubrics with a check or a judge.")
    worst = _describe_worst(run, low or list(rows)) if rows else ""
    return _with_command(run, "\n".join(lines), worst)


def explain_regression(run: Run, result: GateResult | None) -> str:
    """There is no `result` for a run that is not complete."""
    if result is None:
        return _with_command(run, _headline(run))
    scale = run.scale_of()
    cases = [
        _describe_case(
            f"{case.item_id}, {case.system}: {on_scale(scale, case.base)} before, {on_scale(scale, case.new)} now",
            {
                "input": case.input,
                "before": readable_response(case.base_response),
                "now": readable_response(case.new_response),
                case.rubric or "reason": case.reason,
            },
        )
        for case in result.regressions[:_N_WORST]
    ]
    return _with_command(run, gate_text(result), "\n".join(["The largest drops:", *cases]) if cases else "")


def _headline(run: Run) -> str:
    return headline(run, shared_status_detail(run.manifest) if is_output_shared() else run.manifest.status_detail)


def _score_at_worst(run: Run) -> dict[str, float]:
    """With the responses that were left unscored at the bottom of the scale, so that no failure makes a test pass."""
    by_scenario = run.manifest.state.judge.averaging.average == "scenarios"
    rows = run.query("scores_at_worst", by_scenario=by_scenario, bottom=run.scale.min)
    return {row["system"]: row["score"] for row in rows}


def _describe_score(row: Row, at_least: float, scale: Scale) -> str:
    certainty = describe_certainty(scale, row["low"], row["high"], row)
    score = f"{row['system']} scored {on_scale(scale, row['score'])} ({certainty})"
    wanted = on_scale(scale, at_least)
    if row["score"] is not None and row["score"] < at_least - _ROUNDING:
        return f"{score}, which is below {wanted}."
    return f"{score}, but it could be below {wanted}, with {count(count_unscored(row), 'response')} unscored."


def _describe_worst(run: Run, systems: list[str]) -> str:
    """The lowest scores. A response with no score comes after those at the bottom of the scale."""
    results = read_results(run)
    table = results.select(["system", "split", "score"]).to_pylist()
    places = [at for at, row in enumerate(table) if row["system"] in systems and row["split"] == "test"]
    places = [at for at in places if table[at]["score"] != run.scale.max]
    places.sort(key=lambda at: run.scale.min + _ROUNDING if table[at]["score"] is None else table[at]["score"])
    cases = []
    for row in results.take(places[:_N_WORST]).to_pylist() if places else ():
        texts = {"input": row["input"], "response": row["response"] or row["tool_calls"]}
        if row["failure_detail"]:
            lines = [line for line in row["failure_detail"].splitlines() if not line.startswith(("Traceback", "  "))]
            texts[row["failure"] or row["judge_failure"] or "failure"] = " ".join(lines)
        for code, scale in run.scales().items():
            if row.get(f"score_{code}") not in (None, scale.max):
                texts[code] = row[f"reason_{code}"]
        score = "no score" if row["score"] is None else on_scale(run.scale_of(), row["score"])
        cases.append(_describe_case(f"{row['item_id']}, {row['system']}: {score}", texts))
    return "\n".join(["The worst responses:", *cases]) if cases else ""


def _describe_case(title: str, texts: dict[str, Any]) -> str:
    """A log that others can read, as in GitHub Actions, gets no text."""
    shown = {} if is_output_shared() else texts
    lines = [f"    {name}: {excerpt(' '.join(text.split()), _MOST_CHARACTERS)}" for name, text in shown.items() if text]
    return "\n".join([f"- {title}", *lines])


def _with_command(run: Run, *paragraphs: str) -> str:
    place = run.warehouse.location
    if Path(place).parent == Path.cwd():
        place = Path(place).name
    command = shlex.join(["saiten", "view", place, "--run", run.run_id])
    return printable("\n\n".join(filter(None, [*paragraphs, f"To read every response: {command}"])))
