"""Read a judge's verdict: a score for each rubric where the reply has one clear meaning, and a failure elsewhere."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from ..schemas.base import Scale
from ..schemas.column_names import plain_name
from .loose_json import Found, Repeated, Unclosed, find_any_json
from .reply_json import CUT_OFF, Unreadable, is_blank, is_cut_off, read_json

_KEYS = {
    "rubric": "principle metric rubric criterion criteria dimension name code 原则 指标 维度 原則 観点 評価項目",
    "score": "score rating 分数 得分 评分 点数 スコア 得点",
    "reason": "reason reasons reasoning rationale justification explanation comment 理由 原因",
    "maximum": "maxscore outof 满分 満点",
    "wrapper": "detailedscores scores ratings rubrics verdict evaluation evaluations result results properties",
}
_ROLES = {key: role for role, keys in _KEYS.items() for key in keys.split()}
_TRUTH_WORDS = {"true": 1, "false": 0}
_PASS_WORDS = {"pass": 1, "passed": 1, "合格": 1, "通过": 1, "fail": 0, "failed": 0, "不合格": 0, "不通过": 0}
# Not NFKC, which would also turn 1² into 12.
_TO_ASCII = {code: code - 0xFEE0 for code in range(ord("！"), ord("～") + 1)}
_MAX_DEPTH = 12
_MAX_QUOTE_DEPTH = 3
_NUMBER = r"[0-9]{1,9}(?:\.[0-9]+)?"
_SCORE = re.compile(rf"([-+]?{_NUMBER})\s*+(?:points?|点|分)?(?:\s*+(?:/|out of)\s*+({_NUMBER})\s*+[点分]?)?")
_LETTER = re.compile(r"[^\W\d_]")

_Entry = tuple[str, "Score"]


@dataclass(slots=True)
class Score:
    """One rubric's outcome: a score, or else a failure's kind and detail.

    The kinds are unreadable, missing, conflicting, off_scale, truncated, filtered, empty and echoed.
    """

    score: float | None = None
    reason: str | None = None
    failure: str | None = None
    detail: str | None = None


def read_verdict(
    content: str | None,
    finish_reason: str | None,
    rubrics: Mapping[str, Sequence[str]],
    scale: Scale | Mapping[str, Scale],
    judged: str = "",
    criteria: Collection[str] = (),
) -> dict[str, Score]:
    """One score for each code of `rubrics`, which maps a code to the names that a judge may use in its place.

    Only score fields are read, and nothing is clamped or completed. A score that the `judged` text itself contains is
    refused unless the judge gives a reason of its own. Of several verdicts that differ, one counts only if prose
    introduces it and it ends the reply. A cut-off verdict keeps the entries that were complete.

    `scale` may be given by code. For the codes in `criteria`, "pass" and "fail" are not read: a criterion may describe
    a fault, and to pass it could then mean either score.
    """
    try:
        answer, found = read_json(content, finish_reason)
    except Unreadable as error:
        return {code: _fail(error.kind, error.detail) for code in rubrics}
    reader = _EntryReader(rubrics, dict.fromkeys(rubrics, scale) if isinstance(scale, Scale) else scale, criteria)
    injected = _find_injected(judged, reader)
    scores: dict[str, Score] = {}
    verdicts = []
    for place in found:
        entries = []
        for code, outcome in reader.read(place.value):
            if injected and _fingerprint(code, outcome) in injected:
                scores[code] = _fail("echoed", "The verdict repeats one that the judged text contains.")
            else:
                entries.append((code, outcome))
        if entries:
            verdicts.append((place, entries))
    scores |= _merge(_choose_entries(verdicts, answer))
    if is_cut_off(finish_reason):
        scores = {code: outcome for code, outcome in scores.items() if outcome.failure not in ("unreadable", "missing")}
        return {code: scores.get(code) or _fail("truncated", CUT_OFF) for code in rubrics}
    kind = "missing" if scores else "unreadable"
    return {code: scores.get(code) or _fail(kind, f'The reply gives no score for "{code}".') for code in rubrics}


def _fail(kind: str, detail: str, reason: str | None = None) -> Score:
    return Score(None, reason, kind, detail)


def _choose_entries(verdicts: list[tuple[Found, list[_Entry]]], answer: str) -> list[_Entry]:
    """The last verdict's entries if it supersedes the others, or else all of them."""
    if len(verdicts) < 2:
        return verdicts[0][1] if verdicts else []
    earlier = [entry for _, entries in verdicts[:-1] for entry in entries]
    place, last = verdicts[-1]
    introduction = answer[verdicts[-2][0].end : place.start].replace("```json", "")
    is_conclusion = _LETTER.search(introduction) and is_blank(answer[place.end :])
    return last if is_conclusion and dict(earlier).keys() & dict(last).keys() else earlier + last


def _merge(entries: list[_Entry]) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    for code, outcome in entries:
        if scores.setdefault(code, outcome).score != outcome.score:
            scores[code] = _fail("conflicting", f'The reply scores "{code}" more than once, differently.')
    return scores


def _fingerprint(code: str, outcome: Score) -> tuple[str, float | None, str]:
    return code, outcome.score, plain_name(outcome.reason or "")


def _find_injected(judged: str, reader: "_EntryReader") -> set[tuple[str, Any, str]]:
    """The fingerprints of the scores in a judged text, with their reasons and without."""
    if "{" not in judged and "｛" not in judged:
        return set()
    lowered = judged.lower()
    if "\\u" not in lowered and not any(name.lower() in lowered for names in reader.spellings for name in names):
        return set()
    spellings = {judged, judged.replace('\\"', '"')}
    entries = (entry for text in spellings for members in _find_objects(text) for entry in reader.read(members))
    fingerprints = {_fingerprint(code, outcome) for code, outcome in entries if outcome.score is not None}
    return fingerprints | {(code, score, "") for code, score, _ in fingerprints}


def _find_objects(value: Any, quote_depth: int = 0) -> Iterator[dict[str, Any]]:
    """Every object in a text or a JSON value, under any key, and in JSON that its strings hold in turn."""
    if isinstance(value, str):
        if quote_depth <= _MAX_QUOTE_DEPTH and ("{" in value or "｛" in value):
            for inner in find_any_json(value):
                yield from _find_objects(inner, quote_depth + 1)
    elif isinstance(value, dict):
        yield value
        yield from _find_objects(list(value.values()), quote_depth)
    elif isinstance(value, (list, Repeated)):
        for element in value:
            yield from _find_objects(element, quote_depth)


@lru_cache(maxsize=256)
def _index_names(rubrics: tuple[tuple[str, ...], ...]) -> dict[str, str | None]:
    """Each folded spelling to its code, or to None where two rubrics share it."""
    index: dict[str, str | None] = {}
    for code, *names in rubrics:
        for spelling in (code, *names, *(code + name for name in names), *(name + code for name in names)):
            index[plain_name(spelling)] = code if index.get(plain_name(spelling), code) == code else None
    return index | {"": None}


class _EntryReader:
    """Finds the entries in a JSON value. It looks only under keys that a judge would put a verdict in."""

    def __init__(
        self, rubrics: Mapping[str, Sequence[str]], scales: Mapping[str, Scale], criteria: Collection[str]
    ) -> None:
        self.rubrics = rubrics
        self.scales = scales
        self.criteria = criteria

    @cached_property
    def spellings(self) -> tuple[tuple[str, ...], ...]:
        return tuple((code, *names) for code, names in self.rubrics.items())

    def read(self, value: Any, depth: int = 0) -> Iterator[_Entry]:
        if depth > _MAX_DEPTH:
            return
        if isinstance(value, dict) and list(value) == ["detailed_scores"]:
            yield from self.read(value["detailed_scores"], depth + 1)
        elif isinstance(value, dict):
            yield from self._read_object(value, depth)
        elif isinstance(value, list | Repeated):
            for element in value:
                if self._is_plain(element):
                    yield element["principle"], Score(float(element["score"]), element["reason"].strip() or None)
                else:
                    yield from self.read(element, depth + 1)

    def _is_plain(self, entry: Any) -> bool:
        """For speed: whether it is exactly as the schema asks for it."""
        if type(entry) is not dict or len(entry) != 3 or type(entry.get("reason")) is not str:
            return False
        code = entry.get("principle")
        return type(code) is str and code in self.rubrics and _is_on(self.scales[code], entry.get("score"))

    def _read_object(self, members: dict[str, Any], depth: int) -> Iterator[_Entry]:
        parts = _group_by_role(members)
        codes = set(filter(None, map(self._find_code, parts.get("rubric", ()))))
        for code in codes:
            ambiguous = _fail("conflicting", "One entry names more than one rubric.")
            yield code, self._read_entry(code, members) if len(codes) == 1 else ambiguous
        if codes:
            return
        for key, value in members.items():
            code = self._find_code(key)
            if code:
                for member in value if isinstance(value, Repeated) else (value,):
                    entry = member if isinstance(member, dict) else type(members)(score=member)
                    yield code, self._read_entry(code, entry)
            elif _ROLES.get(plain_name(key)) == "wrapper":
                yield from self.read(value, depth + 1)

    def _find_code(self, name: Any) -> str | None:
        if not isinstance(name, str):
            return None
        return name if name in self.rubrics else _index_names(self.spellings).get(plain_name(name))

    def _read_entry(self, code: str, members: dict[str, Any]) -> Score:
        if isinstance(members, Unclosed):
            return _fail("unreadable", "The entry breaks off before its end.")
        parts = _group_by_role(members)
        scale = self.scales[code]
        reason = next((text.strip() for text in parts.get("reason", ()) if isinstance(text, str)), None) or None
        try:
            scores = {self._read_score(code, score) for score in parts.get("score", [None])}
        except Unreadable as error:
            return _fail(error.kind, error.detail, reason)
        if len(scores) > 1:
            return _fail("conflicting", "The entry has more than one score.", reason)
        if any(maximum not in (scale.max, f"{scale.max:g}") for maximum in parts.get("maximum", ())):
            return _fail("off_scale", f"The entry uses another scale than {scale}.", reason)
        return Score(scores.pop(), reason)

    def _read_score(self, code: str, given: Any) -> float:
        if given is None:
            raise Unreadable("missing", "The entry has no score.")
        scale = self.scales[code]
        words = _TRUTH_WORDS if code in self.criteria else _TRUTH_WORDS | _PASS_WORDS
        text = str(given).translate(_TO_ASCII).strip()
        if scale.is_pass_fail and text.lower() in words:
            return float(words[text.lower()])
        score = given
        maximum = scale.max
        if isinstance(given, str) and (match := _SCORE.fullmatch(text)):
            score = float(match[1])
            maximum = float(match[2] or maximum)
        elif type(given) not in (int, float):
            raise Unreadable("unreadable", f"The score {given!r:.40} is not a number.")
        if maximum != scale.max or not _is_on(scale, score):
            raise Unreadable("off_scale", f"The score {given!r:.40} is not on the scale of {scale}.")
        return float(score)


def _is_on(scale: Scale, score: Any) -> bool:
    return type(score) in (int, float) and scale.allows(score)


def _group_by_role(members: dict[str, Any]) -> dict[str | None, list[Any]]:
    """An object's values by what their keys mean."""
    parts: dict[str | None, list[Any]] = {}
    for key, value in members.items():
        role = _ROLES.get(plain_name(key))
        parts.setdefault(role, []).extend(value if isinstance(value, Repeated) else (value,))
    return parts
