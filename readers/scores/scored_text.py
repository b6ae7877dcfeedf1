"""Which text a label or a recorded score is about."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from ...errors import suggest
from ...parsing.reported import read_reported
from ...parsing.values import as_id, is_empty, without_nulls
from ...schemas.labels import fits, own_key, text_key, twins_key
from ...schemas.records import Answer, Case, Item, input_id_of
from ...schemas.suite import Suite
from ..columns.question import read_input
from ..item_lookup import explain_unknown_id, find_item, lacks_item
from ..items import find_language, find_scenario, tool_context
from ..problems import BadRow, Unmatched
from ..responses import has_response, own_trace, read_answer
from ..scratch import Scratch
from ..trials import name_trial
from ..turns import with_conversation
from .review_key import ReviewKey, read_key, tag


class ScoredText(NamedTuple):
    """The case that a row is about today, and how much of it the row gives itself."""

    case: Case
    key: str  # what its scores are matched by: `own_key`, `twins_key` or `text_key`
    question: str | None = None  # as the row gives it
    has_response: bool = True  # false if only the ids name it
    is_settled: bool = False  # whether its passages and trace, or their absence, are known
    writers: list[str] | None = None  # of a row with a key: the systems that had written it when it was drawn
    trial_id: str | None = None  # tells its row from those of the item's other trials, from run to run

    @property
    def may_repeat(self) -> bool:
        """Repeated ids are a mistake. A repeated text is not, since raters may be shown identical answers."""
        return self.key == text_key(self.case) or bool(self.has_response and self.case.response_id)


class TextFinder:
    """Finds the text that a row names, among the project's items and recorded responses or in the row itself."""

    def __init__(self, suite: Suite, stage: str, scratch: Scratch, systems: dict[str, bool]) -> None:
        """`systems` says of each whether it is recorded."""
        self._suite = suite
        self._stage = stage
        self._scratch = scratch
        self.systems = systems
        self._recorded = [name for name in systems if systems[name]]
        self._needs_text = False

    def without_items(self) -> "TextFinder":
        """A finder for labels that outlast the day's log, and so are never matched with its items.

        A reused id would attach its label to another text. A repeated text would bring that day's context into the
        judge's prompt and change `judging_hash`, so that the run could not be compared with those of other days.
        """
        finder = TextFinder(self._suite, self._stage, Scratch(), {})
        finder._needs_text = True
        return finder

    def find(self, values: dict[str, Any], place: str = "") -> ScoredText:
        """`place` is the row's, which may be that of a recorded response too."""
        key = read_key(values)
        if key:
            return self.find_by_key(key)
        question = read_input(values)
        if self._needs_text:
            if question is None or (self._stage == "judge" and not has_response(values)):
                columns = '"input" and "response" columns' if self._stage == "judge" else 'an "input" column'
                raise BadRow(
                    f"the items are logs that change by the day, so a label needs its text. Give it in {columns}."
                )
            values = values | {"item_id": None}
        item, is_named = self._find_item(values, question)
        if self._stage == "quality":
            case = Case(item)
            return ScoredText(case, own_key(case) if is_named else text_key(case), question)
        system = as_id(values.get("system"))
        # In a table that mixes both ways of naming a text, a row with only ids has a blank `response` cell too.
        is_blank = all(is_empty(values.get(name)) for name in ("input", "messages", "response", "tool_calls"))
        has_text = has_response(values) and not (system and is_blank)
        if system is None and not has_text and len(self._recorded) == len(self.systems) == 1:
            system = self._recorded[0]
        name = name_trial(values)
        system = system or self._find_system_of_trial(item, name, place)
        given = Case.of(item, system, _read_with_evidence(values, item)) if has_text else None
        trials = [Case.of(item, system, answer) for answer in self._find_trials(item, system, name, place, given)]
        if given:
            trials = [trial for trial in trials if fits(given, trial)]
            if len({trial.response_id for trial in trials}) != 1:
                return ScoredText(given, text_key(given), question)
        if not trials:
            raise self._explain(item, system, name)
        own = trials[0]
        key = twins_key(own) if len(trials) > 1 else own_key(own)
        return ScoredText(own, key, question, has_text, is_settled=True, trial_id=self._identify_trial(own, name))

    def _find_system_of_trial(self, item: Item, name: str | None, place: str) -> str | None:
        """A row that names a trial, or is one, needs no `system` if only one fits. Equal texts may differ in score."""
        systems = [system for system in self._recorded if self._scratch.count_trials(item.item_id, system) > 1]
        if not (name and len(self.systems) == 1):
            systems = [system for system in systems if self._scratch.answers_with(item, system, "place", place)]
        return systems[0] if len(systems) == 1 else None

    def _find_trials(
        self, item: Item, system: str | None, name: str | None, place: str, given: Case | None
    ) -> list[Answer]:
        """The recorded responses that a row may mean: by its `trial`, by sharing their row, or by their words."""
        scratch = self._scratch
        n_trials = scratch.count_trials(item.item_id, system) if system else 0
        if not (system and n_trials):
            return []
        if name and (n_trials > 1 or scratch.has_trial_names(item.item_id, system)):
            return list(filter(None, [scratch.answer_named(item, system, name)]))
        if n_trials == 1:
            return scratch.answers(item.item_id, system)
        of_row = scratch.answers_with(item, system, "place", place)
        if len(of_row) == 1:
            return of_row
        if given:
            return scratch.answers_with(item, system, "words_id", given.words_id)
        raise BadRow(
            f'"{system}" has {n_trials} trials of item "{item.item_id}", so this row cannot say which was read. '
            'Add a "trial" column, or the text in a "response" column.'
        )

    def _identify_trial(self, case: Case, name: str | None) -> str | None:
        """None for the first, as without trials. A trial with no name goes by its text, since rows may move."""
        if name:
            return name if case.trial else None
        return case.response_id if self._scratch.count_trials(case.item.item_id, case.system or "") > 1 else None

    def find_by_key(self, key: ReviewKey) -> ScoredText:
        seen = key.to_case()
        seen.item.scenario = find_scenario(self._suite, {"scenario": key.scenario})
        text_id = key.text_id
        alike = [
            item
            for item in self._scratch.items_with_input(key.input)
            if item.scenario == seen.item.scenario and item.context.get("tools") == key.context.get("tools")
        ]
        own = [item for item in alike if tag(item.item_id, text_id) == key.item]
        case = Case([*own, *alike, seen.item][0])
        writers = [name for name in self.systems if tag(name, text_id) in key.systems]
        if key.stage == "judge":
            # The passages are those that the rater saw, even if the item's have changed since.
            if key.has_all_evidence and seen.passages != case.passages:
                seen.contexts = seen.passages
            case = Case.of(case.item, writers[0] if len(writers) == 1 else None, seen)
        return ScoredText(case, text_key(case), key.input, is_settled=key.has_all_evidence, writers=writers)

    def recorded_responses_to(self, cases: list[Case]) -> Iterator[Case]:
        """To these cases' items, and to others that ask the same. An item from outside the project has none."""
        questions = (case.item.input for case in cases if self._scratch.place_of(case.item.item_id) is not None)
        for question in dict.fromkeys(questions):
            for item, system in product(self._scratch.items_with_input(question), self._recorded):
                for answer in self._scratch.answers(item.item_id, system):
                    if not answer.failure:
                        yield Case.of(item, system, answer)

    def _find_item(self, values: dict[str, Any], question: str | None) -> tuple[Item, bool]:
        """The item, and whether the row named it by its id."""
        item_id = as_id(values.get("item_id"))
        item = item_id and find_item(item_id, self._scratch)
        if item and (question is None or self._scratch.has_input(item, question)):
            return item, True
        if question is None:
            if item_id is None:
                raise lacks_item(values)
            fix = 'Correct it, or give the text in an "input" column.'
            raise Unmatched(explain_unknown_id(item_id, self._scratch, fix))
        scenario = as_id(values.get("scenario")) and find_scenario(self._suite, values)
        context = tool_context(values)
        alike = [
            other
            for other in self._scratch.items_with_input(question)
            if scenario in (None, other.scenario)
            and all(without_nulls(other.context.get(key)) == context[key] for key in context)
        ]
        if alike:  # one question may be asked of several sets of passages
            passages = read_reported(values)[0].get("contexts")
            return min(alike, key=lambda other: other.context.get("contexts") != passages), False
        outside_id = item_id if item_id and not item else input_id_of(question)
        language = find_language(self._suite, values, question)
        return Item(outside_id, find_scenario(self._suite, values), language, question, context), False

    def _explain(self, item: Item, system: str | None, trial: str | None) -> BadRow:
        if system is None:
            return BadRow('has neither "system" nor "response", so what it scores is unknown. Add one, or map it.')
        if system in self._recorded:
            which = f' in trial "{trial}"' if trial else ""
            return Unmatched(
                f'"{system}" has no recorded response to item "{item.item_id}"{which}. Add it, or remove the row.'
            )
        if system in self.systems:
            return BadRow(
                f'"{system}" is a live system, whose answer can change, so this row cannot say which text was read. '
                'Add the text in a "response" column.'
            )
        return Unmatched(f'there is no recorded system "{system}". {suggest(system, self._recorded)}')


def _read_with_evidence(values: dict[str, Any], item: Item) -> Answer:
    """The response that a row gives. Without all the replies to an item's turns, it names one by the last."""
    answer = read_answer(values)
    reported, _ = read_reported(values)  # a value that cannot be read is the rater's own column
    reported["messages"] = own_trace(reported.get("messages"), answer, item)
    answer = replace(answer, **reported, failure=None)
    with suppress(BadRow):
        answer = with_conversation(answer, item)
    return answer
