"""What a reader of the gate's verdict should also know. The words are in notes.j2."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from ...sharing import shared_status_detail
from ...wording import count, how_to_label, listed
from ..judge.averaging import Averaging
from .verdict import describe_other_questions

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent), trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.do"]
)


def describe_revised(n_items: int) -> str:
    return f"The references, other columns or expected calls of {count(n_items, 'item')} differ between the runs."


def write_notes(**facts: Any) -> list[str]:
    functions = (count, listed, how_to_label, shared_status_detail, describe_other_questions, describe_revised)
    facts |= {function.__name__: function for function in functions}
    text = _TEMPLATES.get_template("notes.j2").render(facts, average_of=Averaging.of_run)
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n") if paragraph.strip()]
