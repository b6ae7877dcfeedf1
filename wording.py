"""Numbers and lists as people read them."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .schemas.base import Scale, text_or_json
from .schemas.images import without_images

SECTIONS = {"quality": "quality", "judge": "judging"}  # of the project file, for each stage that has judges
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text with its control characters, other than line ends, written as escapes."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:,.2f}" if amount == 0 or amount >= 0.1 else f"${amount:.4f}"


def total_dollars(costs: Iterable[float | None]) -> str:
    """Empty if no cost is known."""
    costs = list(costs)
    known = [cost for cost in costs if cost is not None]
    return f"{'' if known == costs else 'at least '}{dollars(sum(known))}" if known else ""


def unit_cost(amount: float | None) -> str:
    """The cost of one response, which may be far below a cent, to two figures."""
    if amount is None:
        return "unknown"
    decimals = max(2, 1 - int(f"{amount:e}".partition("e")[2]))
    return f"${amount:,.{decimals}f}"


def latency(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "unknown"
    return f"{milliseconds:.0f} ms" if milliseconds < 999.5 else f"{milliseconds / 1000:,.1f} s"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def figure(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    return "-" if value is None else f"{value:{'+' if signed else ''}.{digits}f}"


def on_scale(scale: Scale, *values: float | None, signed: bool = False, digits: int = 2) -> str:
    """A score, or the two ends of an interval. With `signed` they are differences.

    A pass rate is a percentage, "91.5%", and a difference of pass rates is in percentage points, "+2.5 pts".
    """
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return "-"
    if not scale.is_pass_fail:
        return " to ".join(figure(value, digits, signed=signed) for value in known)
    if signed:
        return " to ".join(figure(100 * value, 1, signed=True) for value in known) + " pts"
    return " to ".join(map(_percentage, known))


def score_and_interval(scale: Scale, score: float | None, *interval: float | None, signed: bool = False) -> str:
    """As in "7.50 (7.10 to 7.90)", or the score alone if it has no interval."""
    shown = on_scale(scale, score, signed=signed)
    return shown if None in interval else f"{shown} ({on_scale(scale, *interval, signed=signed)})"


def describe_certainty(scale: Scale, low: float | None, high: float | None, row: Mapping[str, Any]) -> str:
    """A mean's interval, if it has one, and the counts in its row."""
    counts = scored_count(row, "scored")
    return counts if low is None else f"95% interval {on_scale(scale, low, high)}, {counts}"


def score_text(value: float | None, scale: Scale) -> str:
    """One response's score. Between fail and pass, it is the share of the repeats, raters or rubrics that passed."""
    if value is None:
        return "no score"
    if scale.is_pass_fail:
        return {0.0: "fail", 1.0: "pass"}.get(value) or f"{_percentage(value)} pass"
    return figure(value)


def verdict_text(verdict: Mapping[str, Any], scale: Scale) -> str:
    """The `score` that one judge or rater gave, or the `failure`."""
    score = verdict["score"]
    if score is None and verdict.get("failure"):
        return f"failed ({verdict['failure']})"
    return score_text(score, scale) if score is None or scale.is_pass_fail else f"{round(score, 2):g}"


def criterion_text(criterion: Mapping[str, Any]) -> str:
    """How the judges' verdicts on one line of a checklist fell."""
    n_met = criterion["n_met"]
    if not criterion["n_scored"]:
        return f"failed ({criterion['failure']})"
    return {0: "not met", criterion["n_scored"]: "met"}.get(n_met, f"met in {n_met} of {criterion['n_scored']}")


def percentage_points(size: float) -> str:
    """The size of a difference of pass rates, in a sentence."""
    return f"{100 * size:.3g} percentage point{'' if f'{100 * size:.3g}' == '1' else 's'}"


def _percentage(rate: float) -> str:
    """One fail in 10,000 is not shown as 100%."""
    return ">99.9%" if 0.9995 <= rate < 1 - 1e-9 else "<0.1%" if 1e-9 < rate < 0.0005 else f"{rate:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def scored_count(row: Mapping[str, Any], verb: str = "") -> str:
    """How many of a mean's items have a score, as in "58 of 60", and how many of their responses are failures."""
    failed = f", {_count_failed(row)} failed" if row.get("n_failed") else ""
    return f"{row['n_scored']:,} of {row['n_total']:,} {verb}".rstrip() + failed


def _count_failed(row: Mapping[str, Any]) -> str:
    """With trials, more responses can fail than there are items. Only the leaderboard says how many there were."""
    if "n_trials" not in row:
        return count(row["n_failed"], "response")
    of_trials = f" of {row['n_trials']:,} trials" if (row["n_trials"] or 0) > row["n_total"] else ""
    return f"{row['n_failed']:,}{of_trials}"


def count_unscored(row: Mapping[str, Any]) -> int:
    """The responses that a row of the leaderboard leaves out."""
    return row["n_trials"] - row["n_trials_scored"] if row.get("n_trials") else row["n_total"] - row["n_scored"]


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def readable_text(value: Any) -> str:
    """A stored text or JSON value, with a mark in place of each image."""
    return text_or_json(without_images(value))


def excerpt(text: str, most_characters: int) -> str:
    return text if len(text) <= most_characters else f"{text[:most_characters]}…"


def wrap_with_causes(text: str) -> str:
    """The first line, and each later one as a bullet. Those are not wrapped, so that a search finds a message whole."""
    first, *causes = text.split("\n")
    return "\n".join([wrap(first), *(f"- {cause}" for cause in causes if cause.strip())])


def wrap(text: str, bullet: str = "") -> str:
    indent = " " * len(bullet)
    return textwrap.fill(
        text, 110, initial_indent=bullet, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def name_slice(name: str, value: str) -> str:
    """As in list_responses.sql."""
    return f"{name} = {value}"


def name_tested(drift: Mapping[str, Any]) -> str:
    """What a row of `drift` or `drift_by_slice` is about."""
    return f"{drift['system']} ({drift['part']})" if drift.get("part") else drift["system"]


def name_reference(drift: Mapping[str, Any]) -> str:
    """What a row of the `drift` view compares a run with."""
    return "the baseline" if drift["reference"] == "baseline" else count(len(drift["reference_runs"]), "earlier run")


def describe_judge_change(drift: Mapping[str, Any], scale: Scale) -> str:
    change = score_and_interval(scale, drift["judge_change"], drift["judge_low"], drift["judge_high"], signed=True)
    return f"On unchanged texts the scoring changed by {change}"


def how_to_label(stage: str, name: str = "labels") -> str:
    """The end of a sentence."""
    options = f"--stage quality --out {name}-items.xlsx" if stage == "quality" else f"--out {name}.xlsx"
    in_viewer = "label responses in `saiten view`, or " if stage == "judge" else ""
    use = f"have people fill that in, and name it under {SECTIONS[stage]}.labels."
    return f"{in_viewer}run `saiten review {options}`, {use}"
