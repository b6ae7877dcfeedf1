"""Taking the answers out of a column that holds an object or a list, before a system is given it."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any

from ..parsing.values import as_json, as_text
from ..schemas.column_names import QUESTION_COLUMNS, is_answer_name, is_label_name, plain_name

IsHidden = Callable[[str], bool]


def without_answers(column: str, value: Any, checked: Collection[str], asked: Collection[str]) -> Any:
    """A column's value without the keys that are named like an answer or a label, or that are in `checked`.

    `asked` are the keys that the scenario's prompt names, which are part of the question.
    """
    if column == "tools":  # a schema's keys name parameters
        return value

    def is_hidden(key: str) -> bool:
        return key not in asked and (is_answer_name(key) or is_label_name(key) or plain_name(key) in checked)

    def is_hidden_in_list(key: str) -> bool:
        """A list's entries are the question's data: a graph's edges have a `target`, and options have a `label`."""
        return key not in asked and is_answer_name(key) and plain_name(key) != "target"

    name = plain_name(column)
    if name == "metadata":
        return without_keys(value, is_hidden, is_hidden)
    return without_keys(value, is_hidden_in_list if name in QUESTION_COLUMNS else is_hidden, is_hidden_in_list)


def is_goal(value: Any, goal: Any) -> bool:
    """Whether it has the same words."""
    return _words_of(value).casefold() == _words_of(goal).casefold() != ""


def _words_of(value: Any) -> str:
    return " ".join((as_text(as_json(value)) or "").split())


def _without_quotes(value: Any, goal: Any) -> Any:
    """A goal of a few words, such as "cancel order", may stand in any text by chance."""
    words = _words_of(goal)
    is_short = words.count(" ") < 3 and len(words.encode()) < 30
    if is_short or words.casefold() not in _words_of(value).casefold():
        return value
    return re.sub(r"(?i)" + r"\s+".join(map(re.escape, words.split())), "", value)


def without_goal(value: Any, goal: Any) -> Any:
    """Without any key called `goal`, and any copy or quote of the goal, at any depth. JSON in a text stays a text."""
    parsed = as_json(value)
    if isinstance(parsed, dict):
        others = (key for key in parsed if plain_name(key) != "goal" and not is_goal(parsed[key], goal))
        kept = {key: without_goal(parsed[key], goal) for key in others}
    elif isinstance(parsed, list):
        kept = [without_goal(part, goal) for part in parsed if not is_goal(part, goal)]
    else:
        return _without_quotes(value, goal) if isinstance(value, str) else value
    return _in_form_of(value, parsed, kept)


def without_keys(value: Any, is_hidden: IsHidden, is_hidden_in_list: IsHidden) -> Any:
    """JSON in a text, as a CSV cell holds it, stays a text, and is unchanged unless a key is taken out."""
    parsed = as_json(value)
    if isinstance(parsed, dict):
        kept = {
            key: without_keys(part, is_hidden, is_hidden_in_list) for key, part in parsed.items() if not is_hidden(key)
        }
    elif isinstance(parsed, list):
        kept = [without_keys(part, is_hidden_in_list, is_hidden_in_list) for part in parsed]
    else:
        return value
    return _in_form_of(value, parsed, kept)


def _in_form_of(value: Any, parsed: Any, kept: Any) -> Any:
    if kept == parsed:
        return value
    return json.dumps(kept, ensure_ascii=False) if isinstance(value, str) else kept
