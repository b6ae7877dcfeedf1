"""Files of labels and of recorded scores, which have the same shape."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...errors import suggest
from ...parsing.responses import REPORTED_COLUMNS
from ...parsing.values import as_id, as_text, is_empty
from ...schemas.base import SHARE, Scale
from ...schemas.records import Case
from ...schemas.suite import OVERALL, Suite
from ..formats.headers import fold
from ..items import ITEM_COLUMNS
from ..problems import BadRow, Problems
from ..rows import Row
from ..scratch import RecordedScore, Scratch
from .preferences import PREFERENCE_COLUMNS, Preference, find_sides, is_preference, read_winner
from .review_key import LABEL_KEY, is_label_key, unquote_formula
from .review_rows import REVIEW_COLUMNS, ReviewRows
from .score_cells import PASS_FAIL_FORMS, OffScale, is_pass_or_fail, read_score
from .scored_text import TextFinder, fits, text_key

RANDOM = "random"
_TWO_NUMBERS = re.compile(r"(\d{1,9})[,，](\d{1,9})")
LABEL_COLUMNS = (
    *(*ITEM_COLUMNS, "tools", "system", "response", "tool_calls", *REPORTED_COLUMNS),
    *("rater", "judge", "rubric", "score", "reason", "repeat", "comment", "selection", *REVIEW_COLUMNS),
    *PREFERENCE_COLUMNS,
)


class Rating(NamedTuple):
    """One person's score for one case, which `case` indexes in `Labels.cases`."""

    case: int
    rater: str | None
    rubric: str
    score: float
    selection: str  # RANDOM, or why the case was picked for review
    comment: str = ""
    is_dated: bool = False  # whether its file is another each day


@dataclass
class Labels:
    """A stage's labelled sample."""

    cases: list[Case] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # for each case, the key that its labels are matched by
    ratings: list[Rating] = field(default_factory=list)
    preferences: list[Preference] = field(default_factory=list)
    # For each case of a random review workbook, the systems whose response it was when it was review_key.
    drawn_from: dict[int, set[str]] = field(default_factory=dict)
    settled: set[int] = field(default_factory=set)  # the cases whose evidence, or lack of it, is known
    before_run: "Labels | None" = None  # these labels, before they took on the evidence of a run's live systems

    @property
    def as_read(self) -> "Labels":
        """What the files alone give. Hashes are made of this, so that a live system cannot change them."""
        return self.before_run or self

    def with_evidence(self, responses: Iterable[Case], systems: Collection[str]) -> "Labels":
        """The labels, with the passages and trace that a label leaves out taken from a response with its words.

        A label that fits several responses, and does not say whose it is, becomes a case for each.
        """
        wanted = {case.words_id for number, case in enumerate(self.cases) if number not in self.settled}
        by_words: dict[str, list[Case]] = defaultdict(list)
        for response in responses if wanted else ():
            if (words := response.words_id) in wanted:
                by_words[words].append(response)
        found, numbers, copies = Labels(), dict[tuple[str, str | None], int](), defaultdict[int, list[int]](list)
        for old, (case, key) in enumerate(zip(self.cases, self.keys, strict=True)):
            named = {case.system, *self.drawn_from.get(old, ())} & set(systems)
            alike = [] if old in self.settled else by_words[case.words_id]
            alike = [one for one in alike if fits(case, one) and (not named or one.system in named)]
            alike = [one for one in alike if one.item.item_id == case.item.item_id] or alike
            versions = {one.response_id: one for one in alike} or {case.response_id: case}
            for version in (one for _, one in sorted(versions.items())):
                item = case.item if version.response_id == case.response_id else version.item
                whole = replace(version, item=item, system=case.system)
                new_key = text_key(whole) if key == text_key(case) else key
                new = numbers.setdefault((new_key, case.system), len(numbers))
                if new == len(found.cases):
                    found.cases.append(whole)
                    found.keys.append(new_key)
                if old in self.drawn_from:
                    others = {one.system for one in alike if one.response_id != version.response_id}
                    found.drawn_from.setdefault(new, set()).update(self.drawn_from[old] - others)
                if old in self.settled or (named and alike):
                    found.settled.add(new)
                copies[old].append(new)
        found.ratings = [rating._replace(case=new) for rating in self.ratings for new in copies[rating.case]]
        found.preferences = [
            one._replace(a=a, b=b) for one in self.preferences for a in copies[one.a] for b in copies[one.b]
        ]
        return found

    @property
    def random_ratings(self) -> list[Rating]:
        """The ratings of randomly sampled cases. Cases picked for review would bias an estimate."""
        return [rating for rating in self.ratings if rating.selection == RANDOM]

    @property
    def random_preferences(self) -> list[Preference]:
        return [one for one in self.preferences if one.selection == RANDOM]

    @property
    def random_numbers(self) -> list[int]:
        """The places in `cases` of those that were sampled at random, and then scored or compared."""
        compared = (number for one in self.random_preferences for number in (one.a, one.b))
        return sorted({*(rating.case for rating in self.random_ratings), *compared})

    @property
    def random_cases(self) -> list[Case]:
        return [self.cases[number] for number in self.random_numbers]


def _may_repeat(row: Row, case: Case, key: str) -> bool:
    """Repeated ids are a mistake. A repeated text is not, since raters may be shown identical answers."""
    return key == text_key(case) or not is_empty(row.values.get("response"))


def _rater_and_selection(row: Row) -> tuple[str | None, str]:
    return as_id(row.values.get("rater")), (as_id(row.values.get("selection")) or RANDOM).lower()


class ScoreReader:
    """Reads one stage's labels and recorded scores, in long form or with a column for each rubric."""

    def __init__(self, suite: Suite, stage: str, finder: TextFinder, scratch: Scratch, problems: Problems) -> None:
        self._suite, self._stage, self._finder, self._scratch, self._problems = suite, stage, finder, scratch, problems
        rubrics = suite.all_rubrics(stage)
        named = {name: code for code, rubric in rubrics.items() for name in (rubric.name or {}).values()}
        self._codes = named | {code: code for code in (*rubrics, OVERALL)}
        self._folded = {fold(name): code for name, code in self._codes.items()}
        self._scales, self._checks = suite.scales(stage), {code for code, rubric in rubrics.items() if rubric.check}
        self._has_pass_rate = suite.scale.is_pass_fail or suite.has_pass_rate(stage)
        self._with_own_scale = {code for code, rubric in rubrics.items() if rubric.own_scale}
        judged = [code for code in rubrics if code not in self._checks] or list(rubrics)
        self._plain_score = judged[0] if len(judged) == 1 else OVERALL  # what a column called `score` holds
        self._applying = {name: {*suite.rubrics_for(stage, name), OVERALL} for name in suite.scenarios}
        self.rubric_columns, self.columns = list(self._codes), [*self._codes, *LABEL_COLUMNS]
        self.labels = Labels()
        self.review_rows = ReviewRows(stage, problems)
        self.rubrics_by_judge: dict[str, set[str]] = {}
        self._case_numbers: dict[tuple[str, str | None], int] = {}
        self._rated_at: dict[tuple[int, str | None, str, bool], str] = {}
        self._seen_columns: set[str] = set(self.columns)
        self._comma_notes: dict[str, str] = {}  # one for each file, with its first such cell as the example

    def add_label(self, row: Row, scale: Scale, *, is_dated: bool = False) -> None:
        """`scale` is people's, for the overall score and for the rubrics that have none of their own."""
        if is_preference(row.values, (*self._codes, "score")):
            self._add_preference(row)
            return
        review_key = self.review_rows.key_of(row)
        if not (scores := list(self._given_scores(row))):
            return
        self.review_rows.check_scored(row, review_key)
        exact = {"input": review_key.input, "response": review_key.response} if review_key else {}
        case, key = self._finder.find(self._stage, self._without_scores(row) | exact)
        if self._has_failed(row, case, key):
            return
        rater, selection = _rater_and_selection(row)
        if review_key and review_key.selection != RANDOM:  # even if the column was edited or removed
            selection = review_key.selection
        remarks = (as_text(row.values.get(name)) for name in ("comment", "reason") if name not in self._codes)
        comment = "\n".join(filter(None, remarks)).strip()
        if is_label_key(row.values.get(LABEL_KEY)) and row.file.lower().endswith(".csv"):
            comment = unquote_formula(comment)
        for rubric, value in self._applicable(row, case, scores):
            score = self._read_label(row, rubric, value, scale)
            number = self._case_number(case, key)
            first = self._rated_at.setdefault((number, rater, rubric, selection == RANDOM), row.where)
            if first != row.where and not _may_repeat(row, case, key):
                raise BadRow(
                    f'{rubric} is also rated at {first}. Remove one, or tell them apart with a "rater" column.'
                )
            if first != row.where:
                self._problems.note(row, "rates a text that the same rater has rated already. The mean is used.")
            self.labels.ratings.append(Rating(number, rater, rubric, score, selection, comment, is_dated))
            if key != text_key(case) or (review_key and review_key.has_all_evidence):
                self.labels.settled.add(number)
            if review_key and selection == RANDOM:
                self.labels.drawn_from.setdefault(number, set()).update(self._finder.writers_of(review_key))

    def _read_label(self, row: Row, rubric: str, value: Any, label_scale: Scale) -> float:
        is_as_judged = rubric in self._with_own_scale or label_scale == self._suite.scale
        scale = self._scales[rubric] if is_as_judged else label_scale
        try:
            return self._read_cell(row, rubric, value, scale)
        except ValueError as error:
            may_differ = self._stage == "judge" and rubric not in self._with_own_scale
            other = ", or set `judging.label_scale` if people used another scale" if may_differ else ""
            if scale.is_pass_fail:
                fix = f"Give {PASS_FAIL_FORMS}, or leave it empty for not rated{other}"
            elif isinstance(error, OffScale):
                fix = f"Correct it{other}"
            else:
                fix = "Give a number, or leave it empty for not rated"
                if may_differ and is_pass_or_fail(value):
                    fix += ". If people gave passes and fails, set `judging.label_scale: pass_fail`"
            raise BadRow(f"{rubric}: {error}. {fix}.") from None

    def _read_cell(self, row: Row, rubric: str, value: Any, scale: Scale) -> float:
        score = read_score(value, scale, takes_words=rubric == OVERALL and self._has_pass_rate and scale == SHARE)
        self._note_comma(row, value, score, scale)
        return score

    def _add_preference(self, row: Row) -> None:
        if self._stage != "judge":
            raise BadRow("compares two responses, and these are labels of items. Name it under judging.labels.")
        if (winner := read_winner(row.values)) is None:
            return
        sides = find_sides(row.values, self._finder)
        if any(self._has_failed(row, case, key) for case, key in sides):
            return
        code = self._code(as_id(row.values.get("rubric")) or OVERALL)
        rater, selection = _rater_and_selection(row)
        for rubric, _ in self._applicable(row, sides[0][0], [(code, winner)]):
            a, b = (self._case_number(case, key) for case, key in sides)
            self.labels.preferences.append(Preference(a, b, rater, rubric, winner, selection))
            for side, number, (case, key) in zip("ab", (a, b), sides, strict=True):
                if key != text_key(case) or is_label_key(row.values.get(f"{LABEL_KEY}_{side}")):
                    self.labels.settled.add(number)

    def _has_failed(self, row: Row, case: Case, key: str) -> bool:
        if has_failed := self._finder.has_failed(case, key):
            self._problems.note(row, "labels a response that failed, which no judge can score. The label is not used.")
        return has_failed

    def finish_labels(self) -> None:
        self.review_rows.finish()
        if self._stage == "judge":
            responses = self._finder.recorded_responses_to(case.item for case in self.labels.cases)
            self.labels = self.labels.with_evidence(responses, self._finder.systems)

    def _without_scores(self, row: Row) -> dict[str, Any]:
        """A rubric may be called `contexts` or `messages`, and its score is then no evidence."""
        scored = self._codes.keys() & REPORTED_COLUMNS
        return {name: value for name, value in row.values.items() if name not in scored} if scored else row.values

    def _note_comma(self, row: Row, value: Any, score: float, scale: Scale) -> None:
        """A cell such as "4,9" is 4.9 to some spreadsheets, and two scores to the person who typed it."""
        parts = _TWO_NUMBERS.fullmatch(value.strip()) if isinstance(value, str) else None
        if parts and all(scale.holds(int(part)) for part in parts.groups()):
            message = (
                f'a comma in a score is a decimal mark, so "{parts[0]}" was read as {score:g}. '
                "If two scores were meant, give each rater, or each repeat, a row."
            )
            self._problems.note(row, self._comma_notes.setdefault(row.file, message))

    def _case_number(self, case: Case, key: str) -> int:
        number = self._case_numbers.setdefault((key, case.system), len(self._case_numbers))
        if number == len(self.labels.cases):
            self.labels.cases.append(case)
            self.labels.keys.append(key)
        return number

    def add_recorded(self, row: Row, name: str | None) -> None:
        judge = name or as_id(row.values.get("judge"))
        if judge is None:
            raise BadRow('names no judge. Add a "judge" column, or a `name` beside `file`.')
        rubrics = self.rubrics_by_judge.setdefault(judge, set())
        if not (scores := list(self._given_scores(row))):
            return
        case, key = self._finder.find(self._stage, self._without_scores(row))
        repeat, reason = as_id(row.values.get("repeat")), as_text(row.values.get("reason"))
        earlier = {
            (recorded.rubric, recorded.repeat): recorded.place
            for recorded in self._scratch.recorded_scores(self._stage, judge, key)
        }
        for rubric, value in self._applicable(row, case, scores):
            if rubric in self._checks:
                self._problems.note(row, f"scores {rubric}, which its check decides. That score is not used.")
                continue
            if (first := earlier.get((rubric, repeat))) and not _may_repeat(row, case, key):
                raise BadRow(f'"{judge}" also scored {rubric} at {first}. Remove one, or add a "repeat" column.')
            if first:
                self._problems.note(row, "scores a text that the same judge has scored already. The mean is used.")
            rubrics.add(rubric)
            recorded = RecordedScore(rubric, repeat, *self._read_score(row, rubric, value), reason, row.where)
            self._scratch.add_recorded_score(self._stage, judge, key, text_key(case), recorded)

    def _read_score(self, row: Row, rubric: str, value: Any) -> tuple[float | None, str | None, str | None]:
        """The score, or else the failure's kind and detail, as a live judge would give them."""
        try:
            return self._read_cell(row, rubric, value, self._scales[rubric]), None, None
        except ValueError as error:
            return None, "off_scale" if isinstance(error, OffScale) else "unreadable", f"{row.where}: {error}."

    def _given_scores(self, row: Row) -> Iterator[tuple[str, Any]]:
        """Each rubric that the row scores, with the value given. Empty cells are left out."""
        values = row.values
        if "rubric" in values:
            if "score" not in values:
                raise BadRow('has "rubric" but no "score". Map it with `columns: {score: YOUR_COLUMN}`.')
            scores = [] if is_empty(values["score"]) else [(self._code(as_id(values["rubric"]) or ""), values["score"])]
        else:
            scores = [(self._codes[name], value) for name, value in values.items() if name in self._codes]
            self._note_misspelt(row)
            if not scores and "score" not in values:
                codes = ", ".join(dict.fromkeys(self._codes.values()))
                raise BadRow(
                    f'has no score (its columns: {", ".join(values)}). Give "rubric" and "score", or a column for '
                    f"each rubric: {codes}. Map yours with `columns: {{{OVERALL}: YOUR_COLUMN}}`."
                )
            scores = scores or [(self._plain_score, values["score"])]
        return ((rubric, value) for rubric, value in scores if not is_empty(value))

    def _code(self, name: str) -> str:
        if code := self._codes.get(name) or self._folded.get(fold(name)):
            return code
        raise BadRow(f'the suite has no rubric "{name}" for this stage. {suggest(name, self._codes)}')

    def _note_misspelt(self, row: Row) -> None:
        for name in row.values.keys() - self._seen_columns:
            self._seen_columns.add(name)
            if not name.endswith((" (text)", " (criteria)")) and (hint := suggest(name, self._codes)).startswith("Did"):
                self._problems.note(row, f'the column "{name}" is not a rubric, and is not read. {hint}')

    def _applicable(self, row: Row, case: Case, scores: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        for rubric, value in scores:
            if rubric in self._applying[case.item.scenario]:
                yield rubric, value
            else:
                self._problems.note(row, "scores a rubric that its scenario does not have. That score is not used.")
