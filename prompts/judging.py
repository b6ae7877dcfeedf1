"""The prompt for a judge."""

import re
from functools import cache
from typing import Any, NamedTuple

from ..schemas.base import to_json
from ..schemas.column_names import is_answer_key_name, is_label_name
from ..schemas.messages import Chat, to_chat
from ..schemas.records import Case, Criterion, Item
from ..schemas.suite import OVERALL, Suite, in_language
from .asking import expected_fields, generated_key, localise, own_fields
from .evidence import Showing, as_variable, is_conversation
from .examples import LabelledExample, show_example, show_scores
from .question_parts import question_for
from .questions import Questions, describe_rubrics, ends_of, shared_scale
from .suite import built_in_suites, load_suite
from .templates import render, variables_of
from .texts import say, texts

_OF_RESPONSE = ("contexts", "messages", "metadata", "cost_usd", "latency_ms")
JUDGE_VARIABLES = (
    *("rubrics", "instructions", "scale", "item_id", "scenario", "language"),
    *("input", "response", "reference", "expected", "tools", "axes", *_OF_RESPONSE),
)
# The start of a template, up to its first statement or its first value that differs from case to case.
_FIXED_START = re.compile(r"(?:[^{]|\{(?![{%#])|\{\{\s*(?:rubrics|instructions|scale\.\w+)\s*\}\})*")


class FilledPrompt(NamedTuple):
    """What a judge is sent for one case."""

    content: str | list[Chat]  # a list if it has images
    evidence: set[str]  # the kinds that it shows. They go into the judging hash
    shared_length: int = 0  # how many characters at its start are the same for other cases

    @property
    def text(self) -> str:
        return _text_of(self.content)


def _text_of(content: str | list[Chat]) -> str:
    return content if isinstance(content, str) else content[0]["text"]


class JudgePrompt:
    """One judge's prompt for one scenario and language, with the parts that its calls share built once."""

    def __init__(self, suite: Suite, stage: str, scenario: str, language: str, own_prompt: str | None) -> None:
        self._suite = suite
        self._language = language
        self.rubrics = suite.judged_rubrics(stage, scenario)
        self.has_checklists = any(rubric.checklist for rubric in self.rubrics.values())
        self._template, instructions, self._is_built_in = _choose_template(suite, stage, language, own_prompt)
        self._variables = variables_of(self._template)
        self.is_custom = (
            not self._is_built_in or instructions not in texts("defaults")[f"{stage}_instructions"].values()
        )
        shared = shared_scale(suite, self.rubrics.values())
        described = describe_rubrics(suite, self.rubrics, language)
        self._fixed = {"rubrics": described, "instructions": instructions, "scale": ends_of(shared or suite.scale)}
        self._opening = "" if "rubrics" in self._variables else f"{described}\n\n"
        fixed_start = self._opening + render(_FIXED_START.findall(self._template)[0], self._fixed)
        self._fixed_start = f"{fixed_start.rstrip()}\n\n"
        self._format = "defaults.verdict_format" if shared else "scales.verdict_format"
        self._plain = Questions.of(suite, self.rubrics, {})
        self._ending = self._ask_for(self._plain)
        self._blanks = dict.fromkeys(self._variables, "")  # a labelled text from outside the run has no context
        self._answer_fields: dict[tuple[tuple[str, ...], ...], list[str]] = {}
        self._shared: dict[str, str] = {}
        self._shown: dict[tuple[LabelledExample, ...], str] = {(): ""}

    def questions(self, criteria: dict[str, list[Criterion]]) -> Questions:
        """What is asked about an item whose checklists have these criteria."""
        return Questions.of(self._suite, self.rubrics, criteria) if criteria else self._plain

    def _ask_for(self, questions: Questions) -> str:
        codes = ", ".join(questions.names)
        ending = say(self._format, self._language, codes=codes, has_criteria=bool(questions.checklists), **self._fixed)
        return "\n\n".join([*questions.show_criteria(self._language), ending])

    def show(self, examples: tuple[LabelledExample, ...]) -> str:
        """Each example has only the kinds of evidence that this prompt shows for the text to be scored."""
        if examples not in self._shown:
            evidence = self._variables | ({"contexts", "messages"} if self._is_built_in else set())
            blocks = [say("examples.opening", self._language)]
            for number, example in enumerate(examples, 1):
                title = say("examples.title", self._language, number=number)
                text = show_example(example.case, evidence, self._answer_to(example.case.item), self._language)
                scores = show_scores(example, {*self.rubrics, OVERALL}, self._language)
                blocks.append("\n".join([title, *text, *scores]))
            self._shown[examples] = "\n\n".join([*blocks, say("examples.closing", self._language)])
        return self._shown[examples]

    def _answer_to(self, item: Item) -> str:
        if "reference" in self._variables and item.reference:
            return "\n".join(item.reference)
        if "expected" in self._variables:
            return self._expected(item)
        return "\n".join(item.reference) if self._is_built_in and self._has_key_column(item) else ""

    def fill(self, case: Case, questions: Questions | None = None, examples: str = "") -> FilledPrompt:
        """`examples`, from `show`, come before all that differs from case to case, so that providers can cache them."""
        showing = Showing(self._language)
        text = self._with_examples(self._opening + render(self._template, self._values(case, showing)), examples)
        if is_conversation(case):
            text += f"\n\n{showing.say('conversation')}"
        ending = self._ask_for(questions) if questions and questions.checklists else self._ending
        if examples not in self._shared:
            self._shared[examples] = self._with_examples(self._fixed_start, examples).rstrip()
        shared = self._shared[examples]
        content = showing.content(text, ending)
        return FilledPrompt(content, showing.kinds, len(shared) if _text_of(content).startswith(shared) else 0)

    def fill_for_people(self, case: Case, showing: Showing) -> str:
        """Without the rubrics, the examples and the form of the reply."""
        text = render(self._template, self._values(case, showing) | {"rubrics": ""})
        return showing.take_images(f"{text}\n\n{showing.say('conversation')}" if is_conversation(case) else text)

    def _values(self, case: Case, showing: Showing) -> dict[str, Any]:
        """A built-in template shows the evidence after the request. A user's own shows only what it names."""
        item = case.item
        variables = self._variables
        columns = localise(self._suite, item.context | own_fields(item), item.language)
        values = {**self._blanks, **columns, **self._fixed}
        in_turns = is_conversation(case)
        has_key = self._has_key_column(item)
        reference = "\n".join(item.reference)
        if "input" in variables and case.ending:
            values["input"] = showing.opening(case)
        elif "input" in variables:
            values["input"] = showing.request(case.before_response if in_turns else question_for(item, variables))
        if self._is_built_in:
            sections = showing.passages(case) + ([] if in_turns else showing.steps(case))
            if has_key and not variables & {"reference", "expected"}:
                sections += [showing.say("answer_key"), showing.fenced("reference", reference)]
            values["input"] = "\n".join([values["input"], *sections])
        else:
            values |= self._of_response(case, showing)
        if reference and ("reference" if has_key else "expected") in variables:
            showing.kinds.add("answer_key")
        if "reference" in variables:
            values["reference"] = showing.fenced_if_any("reference", reference)
        if "expected" in variables:
            values["expected"] = showing.fenced_if_any("expected", self._expected(item))
        if "tools" in variables:
            values["tools"] = showing.fenced_if_any("tools", case.offered_tools)
        if "axes" in variables:
            axes = "\n".join(f"{name}: {columns[name]}" for name in self._suite.axes if name in item.context)
            values["axes"] = showing.fenced_if_any("axes", axes)
        if "response" in variables:
            values["response"] = showing.response(case)
        return values

    def _with_examples(self, text: str, examples: str) -> str:
        if not examples:
            return text
        rubrics = f"{self._fixed['rubrics']}\n\n"
        head = rubrics if text.startswith(rubrics) else ""
        return f"{head}{examples}\n\n{text.removeprefix(head)}"

    def _expected_fields(self, item: Item) -> list[str]:
        """They are found once for all items with the same columns."""
        columns = tuple(item.context), item.withheld
        if columns not in self._answer_fields:
            self._answer_fields[columns] = expected_fields(self._suite, item)
        return self._answer_fields[columns]

    def _has_key_column(self, item: Item) -> bool:
        """Whether a column such as `answer`, or a generated field, gave the item's references.

        `reference` columns alone are not added to a template that leaves them out: gec's are for its metrics.
        """
        if not item.reference:
            return False
        keys = filter(is_answer_key_name, self._expected_fields(item))
        is_given = any(item.context[name] not in (None, "") for name in keys)
        return is_given or item.reference == generated_key(self._suite, item)

    def _expected(self, item: Item) -> str:
        """The fields that hold an item's answer. A built-in template shows only a label that was generated."""
        generate = self._suite.scenarios[item.scenario].generate
        written = generate.fields if generate else ()
        fields = {
            name: item.context[name]
            for name in self._expected_fields(item)
            if name in written or not (self._is_built_in and is_label_name(name))
        }
        if item.reference and not self._has_key_column(item):
            fields["reference"] = item.reference if len(item.reference) > 1 else item.reference[0]
        return to_json(fields) if fields else ""

    def _of_response(self, case: Case, showing: Showing) -> dict[str, Any]:
        """An item's column of the same name stays as it is, except that a response's own passages replace it."""
        values = {}
        columns = case.item.context
        for name in filter(self._variables.__contains__, _OF_RESPONSE):
            own = to_chat(case.messages) if name == "messages" and case.messages else getattr(case, name)
            is_withheld = name in case.item.withheld  # then the column holds the first system's value
            if name in columns and (own == columns[name] or not (is_withheld or name == "contexts")):
                continue
            if own is not None:
                values[name] = as_variable(name, showing.take_images(own))
                showing.kinds.update({name} - {"cost_usd", "latency_ms"})
            elif is_withheld:
                values[name] = ""
        return values

    def retry_note(self, codes: list[str], attempt: int) -> str:
        """Added to a repeated request, since at temperature 0 the same prompt would get the same reply."""
        return "\n\n" + say("defaults.verdict_retry", self._language, codes=", ".join(codes), attempt=attempt)


@cache
def _built_in_templates() -> set[str]:
    suites = [load_suite(path, path.name) for path in built_in_suites().values()]
    return {text for suite in suites for text in (suite.judge_prompt or {}).values()}


def _choose_template(suite: Suite, stage: str, language: str, own_prompt: str | None) -> tuple[str, str, bool]:
    """The template, its instructions, and whether it is Saiten's, as that of a copy of a built-in suite is too.

    A prompt with no variables replaces only the instructions.
    """
    template = in_language(texts("defaults")[f"{stage}_prompt"], language)
    instructions = in_language(texts("defaults")[f"{stage}_instructions"], language)
    of_suite = suite.quality_prompt if stage == "quality" else suite.judge_prompt
    is_built_in = True
    for prompt in filter(None, (in_language(of_suite, language) if of_suite else None, own_prompt)):
        if variables_of(prompt):
            template = prompt
            is_built_in = prompt != own_prompt and prompt in _built_in_templates()
        else:
            instructions = render(prompt, {})
            if "instructions" not in variables_of(template):
                template += "\n\n{{ instructions }}"
    return template, instructions, is_built_in
