"""Trials in a file of responses: rows that repeat an item, with or without a `trial`, or a list under `responses`."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from ..parsing.conversations import is_turn, role_of
from ..parsing.responses import read_shape
from ..parsing.values import as_id, as_json, is_empty
from ..schemas.column_names import plain_name
from ..schemas.records import Item
from ..schemas.source import FileSource
from ..schemas.suite import Suite
from .columns.question import filled_columns
from .problems import BadRow, two_readings
from .rows import Row

AS_LIST = "response_as_list"  # the name under which a list is one response
TRIAL_COLUMNS = ("trial", "responses", AS_LIST)
_ONE_FOR_EACH = ("reasoning", "finish_reason", "failure", "error", "cost_usd", "latency_ms")
_MODEL_NAMES = ("model", "modelname", "modelid", "systemname", "systemid")


def name_trial(values: dict[str, Any]) -> str | None:
    return as_id(values.get("trial"))


def split_trials(row: Row) -> list[Row]:
    """A row for each trial. Beside `responses`, a column such as `finish_reason` may list a value for each."""
    values = row.values
    if AS_LIST in values:
        return [replace(row, values=values | {"response": values[AS_LIST]})]
    if "responses" not in values:
        return [row]
    responses = as_json(values["responses"])
    is_mapped = "responses" in row.mapped
    if not is_mapped and ("response" in row.mapped or not isinstance(responses, list)):
        return [row if not is_empty(responses) else replace(row, values={"response": None} | values)]
    if not (isinstance(responses, list) or is_empty(responses)):
        raise BadRow('"responses" must be a list, such as ["4", "5"]. For one response, map the column to `response`.')
    if not (is_mapped or is_empty(values.get("response"))):
        raise BadRow(
            'has both "response" and "responses". Say which to score, with `columns: {response: response}` or '
            "`columns: {responses: responses}`."
        )
    responses = responses or [None]
    lists = {name: as_json(values.get(name)) for name in _ONE_FOR_EACH}
    lists = {name: cells for name, cells in lists.items() if isinstance(cells, list) and len(cells) == len(responses)}
    lists["response"] = responses
    return [
        replace(row, values=values | dict(zip(lists, cells, strict=True)))
        for cells in zip(*lists.values(), strict=True)
    ]


class TrialDoubts:
    """Looks at each row of one source, and raises InputError for what may or may not be trials."""

    def __init__(self, source: FileSource, suite: Suite) -> None:
        self._source = source
        self._check_types = {check.type for check in suite.checks.values()}
        self._first_list = ""
        self._has_only_lists = True
        self._first_repeat = ""
        self._models: dict[tuple[str, str], set[str]] = defaultdict(set)  # by system and column

    def check_row(self, row: Row, item: Item, system: str, is_repeat: bool) -> None:
        if is_repeat:
            self._first_repeat = self._first_repeat or row.where
        for name in filled_columns(row.values, _MODEL_NAMES) if "system" not in row.values else ():
            self._models[system, name].add(str(row.values[name]))
        given = row.values.get("response")
        if is_empty(given) or not row.mapped.isdisjoint(("responses", AS_LIST)):
            return
        entries = as_json(given)
        if not isinstance(entries, list) or item.n_turns or self._expects_list(item) or not _may_be_samples(entries):
            self._has_only_lists = False
        elif len(entries) > 1:
            self._first_list = self._first_list or row.where
            if entries is given:
                self._refuse_list()

    def finish(self) -> None:
        """A list in a text, as CSV holds it, may be what one model wrote. In every row, it may be the file's form."""
        if self._first_list and self._has_only_lists:
            self._refuse_list()
        for (_, column), names in self._models.items():
            if self._first_repeat and len(names) > 1:
                columns = self._source.columns
                others = {ours: theirs for ours, theirs in columns.items() if ours != column}
                own = self._source.original_of(column)
                readings = {
                    "If it names the system, also remove `name`": others | {"system": own},
                    "If the rows are trials of one system": others | {"other_model": own},
                }
                problem = f'an item is answered again, and "{own}" has several values.'
                raise two_readings(self._first_repeat, problem, readings, "responses")

    def _expects_list(self, item: Item) -> bool:
        if "json" in self._check_types or ("equals" in self._check_types and len(item.reference) > 1):
            return True
        return any(isinstance(as_json(key), list) for key in item.reference)

    def _refuse_list(self) -> None:
        own = self._source.original_of("response")
        others = {ours: theirs for ours, theirs in self._source.columns.items() if plain_name(ours) != "response"}
        readings = {
            "If each entry is a trial": others | {"responses": own},
            "If the whole list is one response": others | {AS_LIST: own},
        }
        problem = f'"{own}" is a list, which may be several samples or one response.'
        raise two_readings(self._first_list, problem, readings, "responses")


def _may_be_samples(entries: list[Any]) -> bool:
    """Not so a conversation, an agent's steps, or the parts of one message."""
    if all(is_turn(entry) and role_of(entry) == "assistant" and "type" not in entry for entry in entries):
        replies = [read_shape(entry) for entry in entries]
        return not any(reply and reply.tool_calls for reply in replies)
    return read_shape(entries) is None
