"""The gate's findings."""

from collections.abc import Callable, Sequence
from functools import partial

from ...schemas.base import PASS_FAIL, Scale
from ...schemas.comparison import ChangedResponse, ComparedRun, GateResult, PartChange, ScoreChange, SystemChange
from ...schemas.suite import OVERALL
from ...sharing import SHARE_TEXTS, may_share_texts
from ...stats.gate import is_regression
from ...wording import dollars, excerpt, figure, on_scale, percentage_points
from ..blocks import Block, Bullets, ChangedCase, Section, Sentence, Table
from ..markdown import to_markdown
from ..text import to_text
from .leaderboard import COST_MEASURES


def gate_text(result: GateResult) -> str:
    return to_text(Section(f"Gate: {result.verdict}", *explain_verdict(result)), *overview(result))


def gate_markdown(result: GateResult) -> str:
    """The most important part comes first, so that a cut at a size limit loses the least."""
    comment = Section(
        f"Saiten gate: {result.verdict}",
        *explain_verdict(result),
        *overview(result),
        *breakdowns(result),
        *changed_cases(result, {}, may_quote=may_share_texts()),  # the Markdown is made to be posted
    )
    return to_markdown(comment) + "\n"


def explain_verdict(result: GateResult) -> list[str]:
    """The reasons for the verdict, a sentence each."""
    is_pass_rate = OVERALL in result.pass_rates
    allowed = f"the tolerance of {percentage_points(result.tolerance) if is_pass_rate else f'{result.tolerance:g}'}"
    if result.verdict == "pass":
        return [f"The intervals rule out a drop larger than {allowed}."]
    reasons = list(result.problems)
    for found in result.systems:
        change = found.change
        if found.verdict == "inconclusive" and result.n_not_asked:
            reasons.append(f"For {found.system}, the items that were asked do not settle the verdict.")
        elif change is not None and found.high is not None and is_regression(change, found.high, result.tolerance):
            fall = percentage_points(-change) if is_pass_rate else _formatter(result)(-change)
            reasons.append(f"{found.system} fell by {fall}, which is significant and more than {allowed}.")
        elif found.doubts:
            reasons += found.doubts
        elif found.verdict == "inconclusive":
            cause = _what_would_settle(found)
            reasons.append(f"For {found.system}, a drop larger than {allowed} is neither shown nor ruled out. {cause}")
    return reasons


def _what_would_settle(found: SystemChange) -> str:
    if found.items_needed is not None:
        items = "items" if found.n_inputs == found.n_paired else "distinct inputs"
        return f"About {found.items_needed:,} {items} would settle it, up from {found.n_inputs:,}."
    return "Too few items are scored in both runs." if found.low is None else "The drop is right at the tolerance."


def overview(result: GateResult) -> list[Block]:
    interval = "interval" if result.n_not_asked else "95% interval"
    rows = [
        [
            found.system,
            found.verdict,
            *_figures(result, found),
            f"{found.n_paired:,} of {found.n_total:,}",
            found.n_changed,
        ]
        for found in result.systems
    ]
    return [
        Table(["system", "verdict", "base", "new", "change", interval, "paired", "changed"], rows),
        Sentence(f"Base: {_describe_run(result.base)}. New: {_describe_run(result.new)}.", "quiet"),
        Bullets(result.notes),
        Section("Kinds of failure that grew, as shares of the responses", _grown_kinds(result)),
    ]


def _grown_kinds(result: GateResult) -> Table:
    show = partial(on_scale, PASS_FAIL)
    rows = [
        [found.system, found.kind, show(found.base), show(found.new), show(found.change, signed=True), found.n_paired]
        for found in result.failure_kinds
        if found.change > 0
    ]
    return Table(["system", "kind", "base", "new", "change", "paired"], rows)


def breakdowns(result: GateResult) -> list[Section]:
    metrics = [
        [found.system, found.metric, figure(found.base, 4), figure(found.new, 4), figure(found.change, 4, signed=True)]
        for found in result.metrics
    ]
    costs = []
    for found in result.cost_and_latency:
        title, write = COST_MEASURES[found.metric]
        relative = f"{found.change / found.base:+.0%}" if found.change is not None and found.base else None
        costs.append([found.system, title, write(found.base), write(found.new), relative])
    tables = {
        "By scenario": _parts_table(result, "scenario", result.by_scenario),
        "By slice": _parts_table(result, "slice", result.by_slice),
        "By rubric": _parts_table(result, "rubric", result.by_rubric),
        "Metrics": Table(["system", "metric", "base", "new", "change"], metrics),
        "Cost and latency": Table(["system", "measure", "base", "new", "change"], costs),
    }
    return [Section(title, table, is_folded=True) for title, table in tables.items()]


def _formatter(result: GateResult, rubric: str = OVERALL) -> Callable[..., str]:
    scale = PASS_FAIL if rubric in result.pass_rates else Scale()
    return partial(on_scale, scale, digits=2 if result.tolerance >= 0.1 else 3)


def _figures(result: GateResult, found: ScoreChange, rubric: str = OVERALL) -> list[str]:
    show = _formatter(result, rubric)
    return [
        show(found.base),
        show(found.new),
        show(found.change, signed=True),
        show(found.low, found.high, signed=True),
    ]


def _parts_table(result: GateResult, part: str, changes: Sequence[PartChange]) -> Table | None:
    if len({found.part for found in changes}) < 2:
        return None
    rows = [
        [
            found.system,
            found.part,
            *_figures(result, found, found.part if part == "rubric" else OVERALL),
            found.n_paired,
        ]
        for found in sorted(changes, key=lambda found: (found.system, found.change or 0))
    ]
    return Table(["system", part, "base", "new", "change", "95% interval", "paired"], rows)


def _describe_run(run: ComparedRun) -> str:
    name = f"{run.name} ({run.run_id})" if run.name else run.run_id
    cost = "at an unknown cost" if run.cost_usd is None else f"cost {dollars(run.cost_usd)}"
    return ", ".join(filter(None, [name, run.git_sha and f"commit {run.git_sha[:8]}", cost]))


def changed_cases(result: GateResult, languages: dict[str, str], *, may_quote: bool = True) -> list[Section]:
    """`languages` has each item's, by which a browser picks Chinese or Japanese glyphs."""

    def describe(examples: Sequence[ChangedResponse]) -> Sequence[Block]:
        cases = [
            ChangedCase(
                found, " → ".join(map(_formatter(result), (found.base, found.new))), languages.get(found.item_id, "")
            )
            for found in examples
        ]
        if may_quote or not cases:
            return cases
        rows = [[excerpt(case.example.item_id, 500), case.example.system, case.scores] for case in cases]
        return [Table(["item", "system", "score"], rows), Sentence(f"To quote their texts here, set {SHARE_TEXTS}.")]

    return [
        Section("Worst regressions", *describe(result.regressions)),
        Section("Best gains", *describe(result.gains), is_folded=True),
    ]
