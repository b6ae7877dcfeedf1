"""A stage's labels, once they are read."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .base import hash_text
from .records import Case, input_id_of

RANDOM = "random"
BALANCED = "balanced"  # drawn at random from the passes and from the fails, or from each band of scores
VALIDATING = (RANDOM, BALANCED)  # the selections that judges are measured on


def own_key(case: Case) -> str:
    """The key of a score that applies only to one item, or to one recorded system's response to it."""
    key = f"{case.item.item_id}\x1f{case.system or ''}"
    return f"{key}\x1f{case.trial}" if case.trial else key


def twins_key(case: Case) -> str:
    """The key of a score that applies to each trial in which a recorded system gave this text to this item."""
    return f"{case.item.item_id}\x1f{case.system or ''}\x1f\x1f{case.response_id}"


def text_key(case: Case) -> str:
    """The key of a score that applies wherever the same text occurs."""
    return case.response_id or input_id_of(case.item.input)


def fits(given: Case, response: Case) -> bool:
    """Whether a row's text is this response: it has the same words, and the same passages and trace or none."""
    contexts = response.contexts if given.contexts is None else given.contexts
    completed = replace(given, item=response.item, contexts=contexts, messages=given.trace or response.messages)
    if not given.ending:
        completed = replace(completed, ending=response.ending, state=response.state)
    return completed.make_id() == response.make_id()


class RecordedScore(NamedTuple):
    """One recorded score, or why it is none."""

    rubric: str
    repeat: str | None
    score: float | None
    failure: str | None
    detail: str | None
    reason: str | None
    place: str


class Rating(NamedTuple):
    """One person's score for one case, which `case` indexes in `Labels.cases`."""

    case: int
    rater: str | None
    rubric: str
    score: float
    selection: str  # RANDOM, or why the case was picked for review
    comment: str = ""
    is_dated: bool = False  # whether its file is another each day
    is_selection_stated: bool = False  # by its column or its key, and not just taken to be random


class Preference(NamedTuple):
    """One person's choice between two cases, which `a` and `b` index in `Labels.cases`."""

    a: int
    b: int
    rater: str | None
    rubric: str
    winner: str  # a, b or tie
    selection: str
    comment: str = ""

    @property
    def vote(self) -> int:
        """1 for `a`, -1 for `b` and 0 for a tie."""
        return (self.winner == "a") - (self.winner == "b")


class Binding(NamedTuple):
    """One score of a user's file, with the text and the scale that it was first read with.

    The `score_bindings` view describes the fields. None of them holds a user's text.
    """

    scorer: str
    topic: str
    rubric: str
    value: str
    remarks: str | None
    input_id: str | None
    response_id: str | None
    scale_min: float | None
    scale_max: float | None
    log_date: str | None = None


def name_row(
    stage: str, kind: str | None, scorer: str | None, *about: str | None, log_date: str | None = None
) -> tuple[str, str]:
    """A binding's `scorer` and `topic`.

    `kind` is label, recorded, or the side of a preference: a or b. `about` is the item and its systems.
    """
    return hash_text(scorer or ""), hash_text(*(name or "" for name in (stage, kind, *about, log_date)))


@dataclass
class Labels:
    """A stage's labelled sample."""

    cases: list[Case] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # for each case, the key that its labels are matched by
    ratings: list[Rating] = field(default_factory=list)
    preferences: list[Preference] = field(default_factory=list)
    # For each case of a random review workbook, the systems whose response it was when it was drawn.
    drawn_from: dict[int, set[str]] = field(default_factory=dict)
    settled: set[int] = field(default_factory=set)  # the cases whose evidence, or lack of it, is known
    # The item and system of each random label whose text was replaced, and is in no run any more.
    lost: set[tuple[str, str | None]] = field(default_factory=set)
    before_run: "Labels | None" = None  # these labels, before they took on the evidence of a run's live systems
    _numbers: dict[tuple[str, str | None], int] = field(default_factory=dict)

    def add_case(self, case: Case, key: str, is_settled: bool) -> int:
        """The case's place in `cases`, which it shares with any other that has its key and its system."""
        number = self._numbers.setdefault((key, case.system), len(self.cases))
        if number == len(self.cases):
            self.cases.append(case)
            self.keys.append(key)
        if is_settled:
            self.settled.add(number)
        return number

    @property
    def as_read(self) -> "Labels":
        """What the files alone give. Hashes are made of this, so that a live system cannot change them."""
        return self.before_run or self

    def with_evidence(self, responses: Iterable[Case], systems: Collection[str]) -> "Labels":
        """The labels, with the passages and trace that a label leaves out taken from a response with its words.

        A label that fits several responses, and does not say whose it is, becomes a case for each.
        """
        wanted = {case.words_id for number, case in enumerate(self.cases) if number not in self.settled}
        by_words = defaultdict(list)
        for response in responses if wanted else ():
            if response.words_id in wanted:
                by_words[response.words_id].append(response)
        found = Labels(lost=self.lost)
        copies = defaultdict(list)
        for old, (case, key) in enumerate(zip(self.cases, self.keys, strict=True)):
            named = {case.system, *self.drawn_from.get(old, ())}.intersection(systems)
            alike = [] if old in self.settled else by_words[case.words_id]
            alike = [other for other in alike if fits(case, other) and (not named or other.system in named)]
            alike = [other for other in alike if other.item.item_id == case.item.item_id] or alike
            versions = {other.response_id: other for other in alike or [case]}
            for response_id, version in sorted(versions.items()):
                item = case.item if response_id == case.response_id else version.item
                whole = replace(version, item=item, system=case.system)
                new_key = text_key(whole) if key == text_key(case) else key
                new = found.add_case(whole, new_key, old in self.settled or bool(named and alike))
                copies[old].append(new)
                if old in self.drawn_from:
                    others = {other.system for other in alike if other.response_id != response_id}
                    found.drawn_from.setdefault(new, set()).update(self.drawn_from[old] - others)
        found.ratings = [rating._replace(case=new) for rating in self.ratings for new in copies[rating.case]]
        found.preferences = [
            choice._replace(a=a, b=b) for choice in self.preferences for a in copies[choice.a] for b in copies[choice.b]
        ]
        return found

    @property
    def random_ratings(self) -> list[Rating]:
        """The ratings of a random sample, plain or balanced. Cases picked for review would bias every figure."""
        return [rating for rating in self.ratings if rating.selection in VALIDATING]

    @property
    def random_preferences(self) -> list[Preference]:
        return [choice for choice in self.preferences if choice.selection in VALIDATING]

    @property
    def random_numbers(self) -> list[int]:
        """The places in `cases` of those that were sampled at random, and then scored or compared."""
        compared = (number for choice in self.random_preferences for number in (choice.a, choice.b))
        return sorted({*(rating.case for rating in self.random_ratings), *compared})

    @property
    def random_cases(self) -> list[Case]:
        return [self.cases[number] for number in self.random_numbers]
