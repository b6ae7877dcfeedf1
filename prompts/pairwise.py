"""What the audits show a judge: two responses side by side, or one with filler added."""

from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from ..schemas.base import Strict
from ..schemas.images import without_images
from ..schemas.records import Case, Criterion
from ..schemas.suite import Rubric, Suite, Text, in_language
from ..schemas.yaml_file import YamlFile
from .asking import strict_object
from .evidence import Showing, is_conversation
from .questions import list_criteria
from .templates import render

WINNERS = ("A", "B", "tie")
_PADDED_BY = 0.5


class AuditTexts(Strict):
    """The texts of audits.yaml."""

    pair_prompt: Text
    criteria: Text
    padding: dict[str, list[str]]


@cache
def audit_texts() -> AuditTexts:
    return YamlFile(Path(__file__).with_name("audits.yaml"), "audits.yaml").validate(AuditTexts)


def pair_prompt(
    suite: Suite, first: Case, second: Case, attempt: int, criteria: dict[str, list[Criterion]] | None = None
) -> str | list[dict[str, Any]]:
    """A message's content. Passages that both responses had come once, and a response's own evidence follows it."""
    item, showing = first.item, Showing(first.item.language)
    rubrics, is_shared = suite.judged_rubrics("judge", item.scenario).items(), first.passages == second.passages

    def describe(code: str, rubric: Rubric) -> str:
        lines = [f"{code}: {in_language(rubric.description, item.language).strip()}"]
        if listed := (criteria or {}).get(code):
            weighed = list_criteria((f"{one.weight:+g}", one.text) for one in listed)
            lines += [in_language(audit_texts().criteria, item.language), weighed]
        return "\n".join(lines)

    def with_evidence(case: Case) -> str:
        response, passages = showing.fenced("response", case.shown), [] if is_shared else showing.passages(case)
        steps = showing.steps(case, "own_conversation" if is_conversation(case) else "trace")
        return "\n".join([response, *passages, *steps])

    values = {
        "rubrics": "\n".join(describe(code, one) for code, one in rubrics),
        "input": "\n".join(
            [showing.request(item.input), *(showing.passages(first) if is_shared and first.passages else [])]
        ),
        "reference": showing.fenced("reference", "\n".join(item.reference)) if item.reference else "",
        "first": with_evidence(first),
        "second": with_evidence(second),
        "attempt": attempt,
    }
    return showing.content(render(in_language(audit_texts().pair_prompt, item.language), values))


def pair_schema(reason_length: int | None = None) -> dict[str, Any]:
    reason = {"type": "string"} | ({"maxLength": reason_length} if reason_length else {})
    return strict_object({"reason": reason, "winner": {"type": "string", "enum": list(WINNERS)}})


def pad(response: str, language: str) -> str | None:
    """The response with filler sentences after it, which make it at least half as long again.

    None if there is no filler in its language, since a judge would rightly penalise a change of language.
    """
    sentences = audit_texts().padding.get(language.replace("_", "-").split("-")[0].lower())
    if not sentences or not response.strip():
        return None
    padding, upcoming, length = "", cycle(sentences), len(without_images(response))
    while len(padding) < _PADDED_BY * length:
        padding += next(upcoming)
    return f"{response}\n\n{padding.strip()}"
