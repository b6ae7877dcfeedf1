"""What a judge is shown of two responses side by side, or in an audit of one with filler added."""

from itertools import cycle
from typing import Any

from ..schemas.images import without_images
from ..schemas.messages import Chat
from ..schemas.records import Case, Criterion
from ..schemas.suite import Suite, in_language
from .asking import strict_object
from .evidence import Showing, is_conversation
from .questions import list_weighed, reason_schema
from .texts import say, texts

WINNERS = ("A", "B", "tie")
_PADDED_BY = 0.5


def pair_prompt(
    suite: Suite, first: Case, second: Case, attempt: int, criteria: dict[str, list[Criterion]] | None = None
) -> str | list[Chat]:
    """A message's content. Passages that both responses had come once, and a response's own evidence follows it."""
    item = first.item
    showing = Showing(item.language)
    is_shared = first.passages == second.passages
    rubrics = []
    for code, rubric in suite.judged_rubrics("judge", item.scenario).items():
        rubrics.append(f"{code}: {in_language(rubric.description, item.language).strip()}")
        if criteria and criteria.get(code):
            rubrics += [say("audits.criteria", item.language), list_weighed(criteria[code])]
    rubrics = rubrics or [texts("pairwise")["rubrics"]["quality"]["description"]]  # the scenario has only checks

    def with_evidence(case: Case) -> str:
        opening = [showing.opening(case)] if case.ending else []  # a simulated user opens each in other words
        response = showing.response(case)
        passages = [] if is_shared else showing.passages(case)
        steps = showing.steps(case, "own_conversation" if is_conversation(case) else "trace")
        return "\n".join([*opening, response, *passages, *steps])

    request = [showing.request(item.question), *(showing.passages(first) if is_shared and first.passages else [])]
    text = say(
        "audits.pair_prompt",
        item.language,
        rubrics="\n".join(rubrics),
        input="\n".join(request),
        reference=showing.fenced("reference", "\n".join(item.reference)) if item.reference else "",
        first=with_evidence(first),
        second=with_evidence(second),
        attempt=attempt,
    )
    return showing.content(text)


def pair_schema(reason_length: int | None = None) -> dict[str, Any]:
    return strict_object({"reason": reason_schema(reason_length), "winner": {"type": "string", "enum": list(WINNERS)}})


def pad(response: str, language: str) -> str | None:
    """The response with filler sentences after it, which make it at least half as long again.

    None if there is no filler in its language, since a judge would rightly penalise a change of language.
    """
    sentences = texts("audits")["padding"].get(language.replace("_", "-").split("-")[0].lower())
    if not sentences or not response.strip():
        return None
    wanted_length = _PADDED_BY * len(without_images(response))
    upcoming = cycle(sentences)
    padding = ""
    while len(padding) < wanted_length:
        padding += next(upcoming)
    return f"{response}\n\n{padding.strip()}"
