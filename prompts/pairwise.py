"""What the audits show a judge: two responses side by side, or one with filler added."""

from functools import cache
from itertools import cycle
from pathlib import Path
from typing import Any

from ..schemas.base import Strict
from ..schemas.records import Case
from ..schemas.suite import Suite, Text, in_language
from ..schemas.yaml_file import YamlFile
from .asking import strict_object
from .judging import fence
from .templates import render

WINNERS = ("A", "B", "tie")
_PADDED_BY = 0.5


class AuditTexts(Strict):
    """The texts of audits.yaml."""

    pair_prompt: Text
    padding: dict[str, list[str]]


@cache
def audit_texts() -> AuditTexts:
    return YamlFile(Path(__file__).with_name("audits.yaml"), "audits.yaml").validate(AuditTexts)


def pair_prompt(suite: Suite, first: Case, second: Case, attempt: int) -> str:
    item = first.item
    rubrics = suite.rubrics_for("judge", item.scenario).items()
    values = {
        "rubrics": "\n".join(f"{code}: {in_language(one.description, item.language).strip()}" for code, one in rubrics),
        "input": fence("input", item.input),
        "reference": fence("reference", "\n".join(item.reference)) if item.reference else "",
        "first": fence("response", first.shown),
        "second": fence("response", second.shown),
        "attempt": attempt,
    }
    return render(in_language(audit_texts().pair_prompt, item.language), values)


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
    padding, upcoming = "", cycle(sentences)
    while len(padding) < _PADDED_BY * len(response):
        padding += next(upcoming)
    return f"{response}\n\n{padding.strip()}"
