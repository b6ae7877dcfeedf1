"""The prompt and the reply schema for a judge."""

from typing import Any

from ..schemas.base import hash_text, to_json
from ..schemas.records import Case
from ..schemas.suite import Rubric, Suite, in_language
from .asking import answer_fields, item_values, localise, strict_object
from .suite import defaults
from .templates import render, variables_of

JUDGE_VARIABLES = (
    *("rubrics", "instructions", "scale", "item_id", "scenario", "language"),
    *("input", "response", "reference", "expected", "tools", "axes"),
)


def fence(name: str, text: str) -> str:
    """Wrap text in tags, as data. The tag ends in the text's own hash, so the text cannot hold the closing tag."""
    tag = f"{name}-{hash_text(text)[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"


class JudgePrompt:
    """One judge's prompt for one scenario and language, with the parts that its calls share built once."""

    def __init__(self, suite: Suite, stage: str, scenario: str, language: str, own_prompt: str | None) -> None:
        self._suite, self._language = suite, language
        rubrics = suite.rubrics_for(stage, scenario)
        self.names = {code: list((rubric.name or {}).values()) for code, rubric in rubrics.items()}
        self._template, instructions = _choose_template(suite, stage, language, own_prompt)
        self._variables = variables_of(self._template)
        scale = {"min": f"{suite.scale.min:g}", "max": f"{suite.scale.max:g}"}
        heading = render(in_language(defaults().rubrics_heading, language), {"scale": scale})
        described = "\n\n".join([heading, *(_describe(code, rubric, language) for code, rubric in rubrics.items())])
        self._fixed = {"rubrics": described, "instructions": instructions, "scale": scale}
        self._opening = "" if "rubrics" in self._variables else f"{described}\n\n"
        self._ending = render(
            in_language(defaults().verdict_format, language), {"scale": scale, "codes": ", ".join(rubrics)}
        )

    def text(self, case: Case) -> str:
        item = case.item
        known = localise(self._suite, item.context | item_values(self._suite, item), item.language)
        answers = answer_fields(self._suite, item.scenario, item.language, item.context)
        data = {
            "input": item.input,
            "response": case.shown,
            "reference": "\n".join(item.reference),
            "expected": to_json({name: item.context[name] for name in answers}) if answers else "",
            "tools": to_json(item.context["tools"]) if item.context.get("tools") else "",
            "axes": "\n".join(f"{name}: {known[name]}" for name in self._suite.axes if name in item.context),
        }
        # A labelled text from outside the run has no context, and is judged without it.
        values = dict.fromkeys(self._variables, "") | known | self._fixed
        for name in self._variables & data.keys():
            values[name] = fence(name, data[name]) if data[name] or name == "response" else ""
        return f"{self._opening}{render(self._template, values)}\n\n{self._ending}"

    def retry_note(self, codes: list[str], attempt: int) -> str:
        """Added to a repeated request, since at temperature 0 the same prompt would get the same reply."""
        values = {"codes": ", ".join(codes), "attempt": attempt}
        return "\n\n" + render(in_language(defaults().verdict_retry, self._language), values)

    def schema(self, reason_length: int | None = None) -> dict[str, Any]:
        """The verdict's JSON schema.

        `reason_length` is for the local runtime, whose grammar can also make a small model score every rubric in order.
        """
        scale, codes = self._suite.scale, list(self.names)
        kind, convert = ("integer", int) if scale.is_whole else ("number", float)
        score = {"type": kind, "minimum": convert(scale.min), "maximum": convert(scale.max)}
        reason = {"type": "string"} | ({"maxLength": reason_length} if reason_length else {})

        def entry(allowed: list[str]) -> dict[str, Any]:
            return strict_object({"principle": {"type": "string", "enum": allowed}, "reason": reason, "score": score})

        entries = {"prefixItems": [entry([code]) for code in codes]} if reason_length else {"items": entry(codes)}
        return strict_object({"detailed_scores": {"type": "array"} | entries})


def _choose_template(suite: Suite, stage: str, language: str, own_prompt: str | None) -> tuple[str, str]:
    """The template and its instructions. A prompt with no variables replaces only the instructions."""
    if stage == "quality":
        texts = (defaults().quality_instructions, defaults().quality_prompt, suite.quality_prompt)
    else:
        texts = (defaults().judge_instructions, defaults().judge_prompt, suite.judge_prompt)
    instructions, template, of_suite = (in_language(text, language) if text else "" for text in texts)
    for prompt in filter(None, (of_suite, own_prompt)):
        if variables_of(prompt):
            template = prompt
        else:
            instructions = render(prompt, {})
            if "instructions" not in variables_of(template):
                template += "\n\n{{ instructions }}"
    return template, instructions


def _describe(code: str, rubric: Rubric, language: str) -> str:
    name = f" ({in_language(rubric.name, language)})" if rubric.name else ""
    bands = (f"- {band}: {in_language(text, language).strip()}" for band, text in rubric.bands.items())
    return "\n".join([f"{code}{name}: {in_language(rubric.description, language).strip()}", *bands])
