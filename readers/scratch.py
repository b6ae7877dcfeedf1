"""A run's working copy of its inputs. The texts are on disk, and only what finds them is in memory."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..schemas.records import Answer, Item, answer_values, input_id_of, response_id_of
from .score_index import ScoreIndex
from .shelf import Shelf

_LEADING_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")

TrialKey = Literal["trial_name", "words_id", "place"]


@dataclass(slots=True)
class _StoredItem:
    number: int  # on the shelf
    scenario: str
    language: str
    split: str
    position: int
    place: str
    is_used: bool = True


@dataclass(slots=True)
class _TrialIndex:
    """One system's trials of one item, by one of their keys. It is kept up as trials are added."""

    n_seen: int = 0
    trials: dict[str | None, list[int]] = field(default_factory=dict)


class Scratch:
    """Items, recorded responses and recorded scores."""

    def __init__(self) -> None:
        self.scores = ScoreIndex()
        self.forget_texts()

    def forget_texts(self) -> None:
        """Remove the items and responses. The recorded scores stay."""
        self._item_shelf = Shelf()
        self._answer_shelf = Shelf()
        self._items: dict[str, _StoredItem] = {}
        self._by_input: dict[str, list[str]] | None = None  # most projects join by id, and never need it
        self._by_other_input: dict[str, dict[str, None]] = defaultdict(dict)
        # By system and item, each trial's number on the shelf. A trial that was not added is None.
        self._trials: dict[str, dict[str, list[int | None]]] = defaultdict(dict)
        self._named: set[tuple[str, str]] = set()  # the items and systems that have a trial with a name
        self._trial_indexes: dict[tuple[str, str, TrialKey], _TrialIndex] = defaultdict(_TrialIndex)

    def add_item(self, item: Item, place: str = "", other_inputs: Iterable[str | None] = ()) -> None:
        """An item with an empty split waits for `set_splits`. It is also found by each of `other_inputs`."""
        number = self._item_shelf.put(vars(item))
        self._items[item.item_id] = _StoredItem(number, item.scenario, item.language, item.split, item.position, place)
        if self._by_input is not None:
            self._by_input.setdefault(input_id_of(item.input), []).append(item.item_id)
        for input_id in map(input_id_of, filter(None, other_inputs)):
            if input_id != input_id_of(item.input):
                self._by_other_input[input_id][item.item_id] = None

    def replace_item(self, item: Item) -> None:
        """Change what no item is found by, such as the references."""
        self._items[item.item_id].number = self._item_shelf.put(vars(item))

    def has_input(self, item: Item, input_text: str) -> bool:
        """Whether a text is the item's question, with or without what other columns add to it."""
        if input_text == item.input:
            return True
        input_id = input_id_of(input_text)
        return input_id == input_id_of(item.input) or item.item_id in self._by_other_input.get(input_id, ())

    def place_of(self, item_id: str) -> str | None:
        stored = self._items.get(item_id)
        return stored and stored.place

    def item(self, item_id: str) -> Item | None:
        stored = self._items.get(item_id)
        return stored and self._load(stored)

    def items_with_input(self, input_text: str) -> Iterator[Item]:
        if self._by_input is None:
            self._by_input = {}
            for item in map(self._load, self._items.values()):
                self._by_input.setdefault(input_id_of(item.input), []).append(item.item_id)
        input_id = input_id_of(input_text)
        own = sorted(self._by_input.get(input_id, ()), key=lambda item_id: self._items[item_id].position)
        return (self._load(self._items[item_id]) for item_id in [*own, *self._by_other_input.get(input_id, ())])

    def items(self, split: str | None = None) -> Iterator[Item]:
        """The items in use, in order."""
        return map(self._load, self._list_used(split))

    def all_items(self, split: str) -> Iterator[Item]:
        """Those that are set aside too."""
        return (self._load(stored) for stored in self._items.values() if stored.split == split)

    def count_items(self, split: str | None = None) -> int:
        return sum(1 for _ in self._list_used(split))

    def _list_used(self, split: str | None) -> Iterator[_StoredItem]:
        return (stored for stored in self._items.values() if stored.is_used and split in (None, stored.split))

    def _load(self, stored: _StoredItem) -> Item:
        item = Item.__new__(Item)  # as pickle would, in half the time
        item.__dict__ = self._item_shelf.get(stored.number)
        item.split = stored.split
        return item

    def item_ids(self, split: str) -> list[str]:
        return [item_id for item_id, stored in self._items.items() if stored.is_used and stored.split == split]

    def outline(self) -> Iterator[tuple[str, str, str, str]]:
        """The id, scenario, language and split of each item in use."""
        for item_id, stored in self._items.items():
            if stored.is_used:
                yield item_id, stored.scenario, stored.language, stored.split

    def set_splits(self, test_ids: Iterable[str], rest: str) -> None:
        for item_id in test_ids:
            self._items[item_id].split = "test"
        for stored in self._items.values():
            stored.split = stored.split or rest

    def set_aside(self, item_ids: Iterable[str]) -> None:
        """Take items out of use. Labels can still name them."""
        for stored in filter(None, map(self._items.get, item_ids)):
            stored.is_used = False

    def bring_back(self, item_ids: Iterable[str]) -> None:
        for item_id in item_ids:
            self._items[item_id].is_used = True

    def add_answer(self, item: Item, system: str, answer: Answer, place: str, trial_name: str | None = None) -> None:
        """`trial_name` is what its file calls the trial."""
        trials = self._trials[system].setdefault(item.item_id, [])
        trials += [None] * (answer.trial + 1 - len(trials))
        trials[answer.trial] = self._answer_shelf.put((answer_values(answer), trial_name, place))
        if trial_name is not None:
            self._named.add((item.item_id, system))

    def sort_trials(self) -> None:
        """Number each item's trials in the order of their names, whatever the order of their rows."""
        for item_id, system in self._named:
            self._trials[system][item_id].sort(key=self._rank_by_name)
        self._trial_indexes.clear()

    def _rank_by_name(self, number: int | None) -> tuple[float, str] | tuple[()]:
        """Trials with no name come first, and "10" comes after "9"."""
        name = None if number is None else self._answer_shelf.get(number)[1]
        if name is None:
            return ()
        leading = _LEADING_NUMBER.match(name)
        return float(leading[0]) if leading else 0, name

    def count_trials(self, item_id: str, system: str) -> int:
        return len(self._trials[system].get(item_id, ()))

    def count_fewest_trials(self) -> dict[str, int]:
        """For each system, over the test items that it answered."""
        tested = self.item_ids("test")
        fewest = {}
        for system, by_item in self._trials.items():
            counts = [len(trials) - trials.count(None) for trials in map(by_item.get, tested) if trials]
            if counts:
                fewest[system] = min(counts)
        return fewest

    def _load_trial(self, item_id: str, system: str, trial: int) -> tuple[Answer, str | None, str] | None:
        """The answer, its name and its place."""
        trials = self._trials[system].get(item_id, ())
        number = trials[trial] if trial < len(trials) else None
        if number is None:
            return None
        values, name, place = self._answer_shelf.get(number)
        answer = Answer(*values)
        answer.trial = trial
        return answer, name, place

    def answer(self, item_id: str, system: str, trial: int = 0) -> Answer | None:
        found = self._load_trial(item_id, system, trial)
        return found and found[0]

    def place_of_answer(self, item_id: str, system: str, trial: int = 0) -> str | None:
        found = self._load_trial(item_id, system, trial)
        return found and found[2]

    def answers(self, item_id: str, system: str) -> list[Answer]:
        """One for each trial."""
        trials = range(self.count_trials(item_id, system))
        return [answer for trial in trials if (answer := self.answer(item_id, system, trial))]

    def answers_with(self, item: Item, system: str, key: TrialKey, value: str | None) -> list[Answer]:
        index = self._trial_indexes[item.item_id, system, key]
        for trial in range(index.n_seen, self.count_trials(item.item_id, system)):
            index.n_seen += 1
            if found := self._load_trial(item.item_id, system, trial):
                answer, name, place = found
                if key == "words_id":
                    own = response_id_of(item.input, answer.text, answer.tool_calls)
                else:
                    own = place if key == "place" else name
                index.trials.setdefault(own, []).append(trial)
        return [answer for trial in index.trials.get(value, ()) if (answer := self.answer(item.item_id, system, trial))]

    def answer_named(self, item: Item, system: str, trial_name: str) -> Answer | None:
        """The trial that its file calls so. Trials that have no name go by their numbers."""
        named = self.answers_with(item, system, "trial_name", trial_name)
        if named or not trial_name.isdecimal() or len(trial_name) > 9:
            return next(iter(named), None)
        found = self._load_trial(item.item_id, system, int(trial_name))
        return found[0] if found and found[1] is None else None

    def has_trial_names(self, item_id: str, system: str) -> bool:
        return (item_id, system) in self._named
