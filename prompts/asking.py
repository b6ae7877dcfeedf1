"""The prompts for generating an item and for answering one."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ..parsing.values import as_text, is_empty
from ..schemas.base import to_json
from ..schemas.column_names import QUESTION_COLUMNS, is_answer_key_name, is_answer_name, is_label_name, plain_name
from ..schemas.images import with_image_hashes
from ..schemas.messages import Message, as_messages, find_user_turns
from ..schemas.records import Item
from ..schemas.suite import Generation, Suite, in_language
from .nested_answers import without_answers
from .question_parts import QUESTION_PARTS, own_input, question_for
from .suite import prompt_fields
from .templates import keys_of, render, variables_of
from .texts import say


def localise(suite: Suite, values: Mapping[str, Any], language: str) -> dict[str, Any]:
    """The same values, with each axis id replaced by its text."""
    texts = dict(values)
    for name in suite.axes.keys() & values.keys():
        if isinstance(values[name], str) and values[name] in suite.axes[name]:
            texts[name] = in_language(suite.axes[name][values[name]], language)
    return texts


def make_input(suite: Suite, scenario: str, language: str, fields: Mapping[str, Any]) -> str:
    """An item's `input`: the scenario's prompt filled in, unless that prompt wraps an input of its own."""
    spec = suite.scenarios[scenario]
    if spec.prompt is None or "input" in prompt_fields(spec, language):
        return fields["input"]
    needed = {name: fields[name] for name in prompt_fields(spec, language) if name in fields}
    shown = _without_nested_answers(suite, scenario, language, needed)
    return render(in_language(spec.prompt, language), localise(suite, shown, language))


def answer_fields(suite: Suite, scenario: str, language: str, names: Iterable[str]) -> list[str]:
    """The fields that reveal an item's answer: generated, named like one or its criteria, and not in the question."""
    spec = suite.scenarios[scenario]
    given = {*(spec.generate.fields if spec.generate else ()), *suite.checklists("judge", scenario).values()}
    answers = (name for name in names if name in given or is_answer_name(name) or is_label_name(name))
    return [name for name in answers if name not in prompt_fields(spec, language)]


def expected_fields(suite: Suite, item: Item) -> list[str]:
    """An item's own such fields. A column that is read as a response, a label or a score is none."""
    names = answer_fields(suite, item.scenario, item.language, item.context)
    return [name for name in names if name not in item.withheld]


def generated_key(suite: Suite, item: Item) -> list[str]:
    """The reference answer among the fields that a generator writes. Several fields make one JSON object."""
    generate = suite.scenarios[item.scenario].generate
    written = [name for name in expected_fields(suite, item) if name in generate.fields] if generate else []
    fields = {name: item.context[name] for name in key_fields(written) if not is_empty(item.context[name])}
    return [to_json(fields)] if len(fields) > 1 else [as_text(value) or "" for value in fields.values()]


def key_fields(written: list[str]) -> list[str]:
    """Of the generated fields that are not in the question, those named like an answer key or a label, or else all."""
    return list(filter(is_answer_key_name, written)) or list(filter(is_label_name, written)) or written


def checked_columns(suite: Suite) -> set[str]:
    """The plain names of the columns that any check reads."""
    return {plain_name(name) for check in suite.checks.values() for name in check.columns}


def hidden_fields(suite: Suite, scenario: str, language: str, names: Collection[str]) -> set[str]:
    """The columns that no system is given: the answer, a label, a checklist's criteria, and what a check reads."""
    asked = prompt_fields(suite.scenarios[scenario], language)
    checklists = {plain_name(rubric.checklist) for rubric in suite.rubrics.values() if rubric.checklist}
    scored = (checked_columns(suite) | checklists) - QUESTION_COLUMNS
    hidden = {name for name in names if plain_name(name) in scored and name not in asked}
    return hidden.union(answer_fields(suite, scenario, language, names))


def own_fields(item: Item) -> dict[str, str]:
    return {"item_id": item.item_id, "input": own_input(item), "scenario": item.scenario, "language": item.language}


def for_system(suite: Suite, item: Item, is_program: bool = True) -> Item:
    """All that a system of any kind is given: never the answer, what a check reads, a label, or another response."""
    context = _visible_columns(suite, item) | ({} if is_program else item.source_passage)
    if QUESTION_PARTS in item.context:
        context[QUESTION_PARTS] = item.context[QUESTION_PARTS]
    return Item(item.item_id, item.scenario, item.language, item.question, context, turn=item.turn)


def system_input(suite: Suite, item: Item) -> dict[str, Any]:
    """The same, as the columns that a program or a template gets."""
    return _visible_columns(suite, item) | own_fields(item)


def _visible_columns(suite: Suite, item: Item) -> dict[str, Any]:
    if not item.context:
        return {}
    hidden = {QUESTION_PARTS, *item.withheld, *hidden_fields(suite, item.scenario, item.language, item.context)}
    columns = {name: value for name, value in item.context.items() if name not in hidden}
    return _without_nested_answers(suite, item.scenario, item.language, columns)


def _without_nested_answers(suite: Suite, scenario: str, language: str, columns: Mapping[str, Any]) -> dict[str, Any]:
    prompt = suite.scenarios[scenario].prompt
    asked = keys_of(in_language(prompt, language)) if prompt else ()
    checked = checked_columns(suite)
    return {name: without_answers(name, value, checked, asked) for name, value in columns.items()}


def system_messages(suite: Suite, item: Item, own_prompt: str | None = None) -> list[Message]:
    """The conversation that a model answers.

    A system's own prompt with variables replaces the scenario's. One without is a system message before it.
    """
    scenario = suite.scenarios[item.scenario]
    if own_prompt and variables_of(own_prompt):
        return _with_last_turn(suite, item, own_prompt)
    opening = [Message.of("system", render(own_prompt, {}))] if own_prompt else []
    if scenario.prompt and "input" in prompt_fields(scenario, item.language):
        return opening + _with_last_turn(suite, item, in_language(scenario.prompt, item.language))
    return opening + item.messages


def _with_last_turn(suite: Suite, item: Item, template: str) -> list[Message]:
    """In a conversation, a template rewrites the text of the user's last turn and leaves the rest, images too."""
    messages = list(as_messages(question_for(item, variables_of(template))))
    values = localise(suite, system_input(suite, item) | item.source_passage, item.language)
    turns = find_user_turns(messages)
    if not turns:
        return [Message.of("user", render(template, values))]
    last = messages[turns[-1]]
    messages[turns[-1]] = last.with_text(render(template, values | {"input": last.text}))
    return messages


def generation_prompt(suite: Suite, spec: Generation, language: str, axes: Mapping[str, str], variation: int) -> str:
    """The request for one item. `variation` sets it apart from others with the same context."""
    examples = in_language(spec.examples, language) if spec.examples else []
    task = render(in_language(spec.prompt, language), localise(suite, axes, language) | {"language": language})
    example = to_json(examples[variation % len(examples)]) if examples else ""
    return with_reply_format(task, language, spec.fields, variation, example)


def with_reply_format(task: str, language: str, fields: Iterable[str], variation: int, example: str = "") -> str:
    keys = ", ".join(f'"{name}"' for name in fields)
    ending = say("defaults.generation_format", language, example=example, variation=variation, fields=keys)
    return f"{task}\n\n{ending}"


def strict_object(properties: dict[str, Any]) -> dict[str, Any]:
    """An object as OpenAI's strict mode wants it: everything required and nothing else allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def question_text(suite: Suite, item: Item) -> str:
    """What sets an item apart from others: its question, without the words that the scenario puts around it."""
    names = sorted(prompt_fields(suite.scenarios[item.scenario], item.language) - suite.axes.keys())
    if names and QUESTION_PARTS not in item.context and all(isinstance(item.context.get(name), str) for name in names):
        return "\n".join(item.context[name] for name in names)
    return "\n".join(copy_text(message) for message in item.messages if message.role != "system")


def copy_text(message: Message) -> str:
    """A message's words, with a hash in place of each image, for finding copies."""
    return Message.from_chat(with_image_hashes(message.chat)).text
