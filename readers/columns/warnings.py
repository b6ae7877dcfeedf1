"""Warnings about columns that probably do not go where the user expects. None of them changes how a file is read."""

import difflib
from collections.abc import Iterator, Mapping

from ...prompts.asking import hidden_fields
from ...schemas.base import to_json
from ...schemas.column_names import is_answer_name, is_label_name, plain_name
from ...schemas.entries import SystemEntry
from ..expressions import path_to
from ..item_files import ItemFile
from ..reading import Reading
from .listing import SHADOWED_NAMES, ColumnListing
from .prompt_use import ITEM_COLUMNS, known_columns, system_prompt_variables
from .proposals import looks_like_answer

_NEARLY_ALL = 0.9
_MAX_SHOWN = 12


def warn_about_columns(reading: Reading, files: list[ItemFile], systems: Mapping[str, SystemEntry]) -> None:
    listing = reading.listing
    for file in files:
        for warn in (_misnamed, _unused_key, _read_by_functions, _left_out):
            for message in warn(reading, file):
                reading.problems.note(listing.title_of(file.rules.source), message)
    for title, message in _unread(listing):
        reading.problems.note(title, message)
    keys = sorted({key for file in files for key in file.keys})
    for system, entry in systems.items():
        if keys and entry.file:
            _warn_if_key_is_copy(reading, system, entry.file[0].name, keys)


def _unread(listing: ColumnListing) -> Iterator[tuple[str, str]]:
    of_items = {key for columns in listing.files.values() for key, column in columns.items() if column.is_of_items}
    for title, columns in listing.files.items():
        names = [
            column.name
            for key, column in columns.items()
            if not (column.uses or column.may_go_unread) and (column.is_of_items or key not in of_items)
        ]
        if not names:
            continue
        shown = ", ".join(map(to_json, names[:_MAX_SHOWN]))
        if len(names) > _MAX_SHOWN:
            shown += f" and {len(names) - _MAX_SHOWN:,} more"
        advice = f"To store one with the response, map it with `columns: {{metadata: {names[0]}}}`."
        if any(column.is_of_items for column in columns.values()):
            advice = (
                "No model sees such a column unless a prompt names it. "
                f"For a score for each of its values, add `slices: [{path_to(names[0])}]`."
            )
        yield title, f"nothing reads the column{'s' if len(names) > 1 else ''} {shown}. {advice}"


def _misnamed(reading: Reading, file: ItemFile) -> Iterator[str]:
    absent = [ours for ours in (*ITEM_COLUMNS, "reference") if ours not in file.names]
    for name in sorted(file.names.keys() - known_columns(reading.project.suite) - file.roles["key"]):
        for near in difflib.get_close_matches(name.casefold(), absent, n=1, cutoff=0.85):
            yield f'the column "{name}" is only kept as context. Did you mean "{near}"?'
    for name in sorted((file.filled - file.roles["withheld"]).intersection(SHADOWED_NAMES)):
        shown = reading.listing.shown_to_judges
        if name in shown or (shown and name != "axes"):
            yield (
                f"in a judge's prompt, {{{{ {name} }}}} is Saiten's own variable and not the column \"{name}\". To "
                f"show a judge the column, rename it with `columns: {{item_{name}: {name}}}` and use that name."
            )


def _unused_key(reading: Reading, file: ItemFile) -> Iterator[str]:
    """An answer key that is not read as one, or that nothing reads."""
    listing = reading.listing
    suite = reading.project.suite
    if file.keys:
        is_scored = suite.metrics or any(
            check.compares or check.function or check.program for check in suite.checks.values()
        )
        is_shown = any(listing.shows_key(key) or plain_name(key) in file.rules.named for key in file.keys)
        if listing.shown_to_judges and not (is_scored or is_shown):
            yield f'no judge\'s prompt shows the answer key "{file.keys[0]}". Add {{{{ reference }}}} to the prompt.'
        return
    for name in sorted(file.filled):
        column = listing.column(file.rules.source, name)
        mapping = f"map it with `columns: {{reference: {column.name}}}`."
        if is_label_name(name) and "reference" in listing.shown_to_judges:
            if all(use.startswith("checks only") for use in column.uses):
                yield (
                    f'judges are not shown "{column.name}", since it may be a person\'s verdict. If it is the right '
                    f"answer, {mapping}"
                )
        elif looks_like_answer(name) and all(use.startswith("sent to") for use in column.uses):
            yield f'no judge or check reads "{column.name}". If it is the answer key, {mapping}'


def _read_by_functions(reading: Reading, file: ItemFile) -> Iterator[str]:
    """A function may read a column as its expected value or as a part of the question, and its source cannot tell."""
    suite = reading.project.suite
    source = file.rules.source
    programs = reading.listing.programs
    hidden = set[str]().union(*(hidden_fields(suite, code, "en", file.filled) for code in suite.scenarios))
    declared = {plain_name(name) for check in suite.checks.values() if not check.function for name in check.columns}
    for name in sorted(hidden - file.roles["withheld"] - file.roles["question"]) if programs else ():
        codes = [code for code, check in suite.checks.items() if plain_name(name) in map(plain_name, check.columns)]
        own = source.original_of(name)
        is_meant = is_answer_name(name) or is_label_name(name) or plain_name(name) in declared
        if codes and not is_meant and list(source.columns.values()).count(own) < 2:
            yield (
                f'"{name}" is withheld from {programs}, since the function of the check {codes[0]} reads it. If it is '
                f"part of the question, give it a second name with `columns: {{{name}: {own}, NEW_NAME: {own}}}`."
            )


def _left_out(reading: Reading, file: ItemFile) -> Iterator[str]:
    """Parts of the question, and passages, that a model would not be sent."""
    fields = file.roles["field"]
    added = file.roles["added"]
    for title, variables in {
        "the scenario's prompt": fields if "input" in fields else (),
        **reading.listing.prompts,
    }.items():
        missing = sorted(name for name in added.difference(variables) if not plain_name(name).startswith("system"))
        if missing and not added.isdisjoint(variables):
            yield f'{title} uses some parts of the question, but not "{missing[0]}". Add {{{{ {missing[0]} }}}}.'
    passages = file.roles["passages"] & file.filled
    for system, variables in system_prompt_variables(reading.project).items():
        if passages and {"contexts", *passages}.isdisjoint(variables or fields):
            yield (
                f'the passages in "{min(passages)}" are not sent to {system}. If it should answer from them, '
                "give it a `prompt` with {{ contexts }} and {{ input }}."
            )


def _warn_if_key_is_copy(reading: Reading, system: str, file: str, keys: list[str]) -> None:
    """A recorded system that always gives the key word for word probably is the key."""
    scratch = reading.scratch
    most_different = (1 - _NEARLY_ALL) * (scratch.count_items() + 1)
    n_same = n_compared = 0
    for item in scratch.items():
        answer = scratch.answer(item.item_id, system) if item.reference else None
        if answer and not answer.failure:
            n_compared += 1
            n_same += (answer.text or "").strip() in map(str.strip, item.reference)
        if n_compared - n_same > most_different:
            return
    if n_compared > 1 and n_same >= _NEARLY_ALL * n_compared:
        reading.problems.note(
            file,
            f"the response of {system} equals the answer key ({', '.join(map(to_json, keys))}) in {n_same:,} of "
            f"{n_compared:,} rows. If that column is a copy of the response, rename it with `columns`, or the "
            "judge compares the response with itself.",
        )
