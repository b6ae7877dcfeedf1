"""What each row of a review workbook shows."""

import json
from typing import Any, NamedTuple

from ...parsing.criteria import read_criteria
from ...parsing.episodes import describe_changes, split_opening
from ...prompts.evidence import is_conversation, number_passages
from ...readers.project import Project
from ...readers.scores.review_key import ReviewKey
from ...readers.scores.review_rows import NOTES_COLUMN, TURN_MARK
from ...schemas.base import text_or_json
from ...schemas.column_names import normalise_name
from ...schemas.images import without_images
from ...schemas.labels import RANDOM
from ...schemas.messages import Message, ToolCall, load_calls
from ...schemas.records import Case
from ...schemas.review import Briefing, Review, ReviewRow, fit_to_cell


class TextToLabel(NamedTuple):
    """A case, and the systems that wrote it. Only an expert is shown those, and has `notes` and `base_response`."""

    case: Case
    systems: list[str]
    notes: str = ""
    base_response: str | None = None


def make_review(project: Project, stage: str, selection: str, texts: list[TextToLabel], n_left_out: int) -> Review:
    suite = project.suite
    rubrics = suite.all_rubrics(stage)
    scales = project.label_suite(stage).scales(stage)
    briefings = [project.brief(stage, text.case) for text in texts]
    table = [_make_cells(project, stage, selection, *pair) for pair in zip(texts, briefings, strict=True)]
    taken = set(map(normalise_name, rubrics))

    def title_of(name: str) -> str:
        """A rubric may be called "language" or "comment"."""
        return f"{name} (text)" if normalise_name(name) in taken else name

    filled = {name for cells in table for name in cells if cells[name]}
    filled |= {"input", "response"} if stage == "judge" else {"input"}
    rows = []
    for text, cells, briefing in zip(texts, table, briefings, strict=True):
        shown = {title_of(name): fit_to_cell(without_images(cell)) for name, cell in cells.items() if name in filled}
        key = ReviewKey.of(text.case, text.systems, stage, selection, scales, shown)
        rows.append(ReviewRow(text.case.item, shown, key.to_cells(), briefing.images))
    asked = [code for code in rubrics if not rubrics[code].check] or rubrics  # a check is left out beside any other
    entries = [title_of("rater"), title_of("comment")]
    usual = sorted({text for briefing in briefings if not briefing.is_custom for text in briefing.instructions})
    return Review(suite, stage, selection, {code: scales[code] for code in asked}, entries, rows, n_left_out, usual)


def _make_cells(project: Project, stage: str, selection: str, text: TextToLabel, briefing: Briefing) -> dict[str, str]:
    """By column, in the sheet's order."""
    suite = project.suite
    case = text.case
    item = case.item
    cells = {"scenario": item.scenario if len(suite.scenarios) > 1 else "", "language": item.language}
    if selection != RANDOM:
        cells.update(selection=selection, item_id=item.item_id, system="\n".join(text.systems))
    cells.update(
        goal=text_or_json(item.context.get("goal") or "") if case.ending else "",
        tools="\n\n".join(map(_show_tool, case.offered_tools or [])),
        input=_show_turns(item.messages) if item.is_conversation else item.input,
        passages=number_passages(case.passages),
        trace=_show_turns(case.trace),
    )
    if is_conversation(case):
        cells.update(input=_show_turns(case.before_response), trace="")

    # People are shown what a judge is, so that their scores can be compared with the judge's.
    addresses = ["" if url.startswith("data:") else url for url in briefing.images]
    cells.update(
        images="\n".join(f"[image {number}] {address}".strip() for number, address in enumerate(addresses, 1)),
        axes="\n".join(f"{name}: {value}" for name, value in briefing.axes.items()),
        reference="\n".join(briefing.reference),
        expected="\n".join(f"{name}: {text_or_json(value)}" for name, value in briefing.expected.items()),
        judge_instruction="\n\n".join(briefing.instructions) if briefing.is_custom else "",
    )

    is_model = any(entry.model and entry.title == case.system for entry in project.settings.systems)
    hides_cost = selection == RANDOM and is_model  # a model's price would tell the rater which it is
    cells.update(
        base_response=text.base_response or "",
        response=case.text or "",
        tool_calls=_show_calls(load_calls(json.loads(case.tool_calls or "[]"))),
        metadata="" if case.metadata is None else text_or_json(without_images(case.metadata)),
        cost_usd="" if case.cost_usd is None or hides_cost else f"{case.cost_usd:g}",
    )
    if case.ending:
        opening, rest = split_opening(case.messages or [])
        cells.update(input=_show_turns(opening), trace="", response=_show_turns(rest), ended_by=case.ending)
        cells.update(changes="\n".join(describe_changes(case.state or "[]")))
    checklists = suite.checklists(stage, item.scenario)
    for code in suite.all_rubrics(stage):
        cells[f"{code} (criteria)"] = _show_criteria(item.context.get(checklists[code])) if code in checklists else ""
    return cells | {NOTES_COLUMN: text.notes}


def _show_criteria(cell: Any) -> str:
    try:
        return "\n".join(f"[{criterion.weight:+g}] {criterion.text}" for criterion in read_criteria(cell))
    except ValueError:  # the run may be older than the rubric
        return "This item has no checklist. Leave its score empty."


def _show_turns(messages: list[Message]) -> str:
    turns = ([TURN_MARK + message.role, message.readable, _show_calls(message.tool_calls)] for message in messages)
    return "\n\n".join("\n".join(filter(None, lines)) for lines in turns)


def _show_calls(calls: list[ToolCall]) -> str:
    return "\n".join(f"{call.name}({call.arguments})" for call in calls)


def _show_tool(tool: Any) -> str:
    function = tool.get("function") if isinstance(tool, dict) else None
    if not isinstance(function, dict):
        return text_or_json(tool)
    schema = function.get("parameters") or {}
    properties = schema["properties"] if isinstance(schema.get("properties"), dict) else {}
    rest = {name: value for name, value in schema.items() if name not in ("type", "properties")}
    lines = (f"  {name}: {text_or_json(value)}" for name, value in (*properties.items(), *rest.items()))
    return "\n".join([": ".join(filter(None, [function.get("name"), function.get("description")])), *lines])
