"""What a person who labels a text is shown of the judges' prompts, so that both score from the same evidence."""

import json
import re
from collections.abc import Iterable

from ..schemas.records import Case
from ..schemas.review import Briefing
from ..schemas.suite import Suite
from .asking import localise
from .evidence import Showing
from .judging import JudgePrompt

_FENCED = re.compile(r"<((\w+)-[0-9a-f]{12})>\n(.*?)\n</\1>", re.DOTALL)


def brief(suite: Suite, stage: str, case: Case, own_prompts: Iterable[str | None]) -> Briefing:
    """All that any judge with one of these prompts is sent for the case, but for rubrics and the form of its reply."""
    item = case.item
    briefing = Briefing()
    showing = Showing(item.language)
    fenced = {}
    for own_prompt in dict.fromkeys(own_prompts) or [None]:
        prompt = JudgePrompt(suite, stage, item.scenario, item.language, own_prompt)
        text = prompt.fill_for_people(case, showing)
        fenced |= {name: content for _, name, content in _FENCED.findall(text)}
        instruction = _FENCED.sub(lambda found: found[3] if found[2] == "metadata" else f"[{found[2]}]", text)
        if instruction not in briefing.instructions:
            briefing.instructions.append(instruction)
        briefing.is_custom |= prompt.is_custom
    briefing.images = list(showing.images)
    briefing.expected = json.loads(fenced.get("expected", "{}"))
    if briefing.expected.pop("reference", None) or "reference" in fenced:
        briefing.reference = item.reference
    if "axes" in fenced:
        known = localise(suite, item.context, item.language)
        briefing.axes = {name: known[name] for name in suite.axes if name in known}
    return briefing
