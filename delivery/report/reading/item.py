"""An item's page as HTML, which `web/item.html` lays out."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection
from markupsafe import Markup

from ....errors import InputError
from ....schemas.review import Briefing
from ....warehouse.run import Run
from ...cases import ShownCase, last_question, read_cases
from ..assets import render
from .differences import are_alike
from .texts import Texts

_LONGEST_CORRECTION = 20_000


def render_case(case: ShownCase, most_characters: int | None = None) -> Markup:
    """A text is cut at `most_characters`."""
    texts = Texts(case.item.language, most_characters, _find_original(case))
    return render("item.html", case=case, texts=texts)


def render_blind(
    run: Run, item_id: str, shown: Sequence[tuple[str, int]], briefings: Sequence[Briefing], *, db: DuckDBPyConnection
) -> Markup:
    """The item with the answers of these systems and trials, in order, and nothing on their authors or scores."""
    case = next(read_cases(db, run, [item_id]), None)
    if not case or not case.answers.keys() >= set(shown):
        raise InputError(f"Run {run.run_id} has no such response to the item {item_id!r}.")
    item = case.item
    case.answers = {place: case.answers[place] for place in shown}
    shown_fields = briefings[0].axes | briefings[0].expected  # any other may hold a verdict, or a system's name
    item.context |= shown_fields
    item.reference = briefings[0].reference
    texts = Texts(item.language, None, _find_original(case))
    return render(
        "blind.html",
        item=item,
        answers=list(case.answers.values()),
        fields=["tools", *shown_fields],
        briefings=briefings,
        texts=texts,
    )


def _find_original(case: ShownCase) -> str | None:
    """In a suite that corrects text: the input, or a field that it quotes, if a response nearly repeats that."""
    measured = [metric["name"] for answer in case.answers.values() for metric in answer["metrics"]]
    metrics = [*measured, *(case.suite.metrics if case.suite else [])]
    if case.run.manifest.suite != "gec" and not any(name.startswith(("gleu", "errant")) for name in metrics):
        return None
    asked = last_question(case.item.input)
    quoted = [value for value in case.item.context.values() if isinstance(value, str) and value in asked]
    responses = [answer["response"] for answer in case.answers.values() if answer["response"]]
    for text in [*sorted(quoted, key=len, reverse=True), asked]:
        if len(text) < _LONGEST_CORRECTION and any(are_alike(text, response) for response in responses):
            return text
    return None
