"""The number that a reply gives as its answer, and the number that a key holds."""

import re
from functools import lru_cache

from .final_answer import AnswerReader, first_sentence, is_working, stated_math
from .numerals import DIGIT, NUMBER, Number, is_in_name, read_number, simplify, text_after, text_before
from .qualifiers import BOUND, NOT, OR, is_denied
from .statements import LONGEST, Statement, lower_in_place

# An answer that is no plain number, such as 2√3 or "4 or 5". It decides, so no other number is looked for.
_OTHER = Number(0, None, "")

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_IN_WORDS = {word: value for value, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split())}
for _tens, _word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2):
    _IN_WORDS |= {f"{_word} {ones}": 10 * _tens + value for value, ones in enumerate(_ONES.split()[1:10], 1)}
    _IN_WORDS[_word] = 10 * _tens

_LEAD_IN = re.compile(
    r"""(?:[\s*_`"'\[(:$€£¥￥₹~≈-]|\\approx|\b(?:about|approximately|around|roughly|exactly|therefore|thus|then|still"""
    r"|indeed|actually|simply|just|equal to|minus|negative|USD|EUR|GBP|Rs\.?),?|[約约])*+",
    re.IGNORECASE,
)
_IS_TERSE = re.compile(r"(?: ?[^\W\d]+){0,2}? ?(?:$|[^\w\s]|(?:in|after|for|per|because|since|as|of|each)\b)")
_NO_NUMBER = re.compile(r"(?i)\W*(?:[\\π∞√]|[a-z]\W*$|(?:none|no|undefined|unknown|infinit\w+|impossible|pi)\b)")
_FORMULA = re.compile(r"[^=]*[A-Za-z][^=]*=(?![^=]*\\(?:pi|infty)\W*$)\D*[A-Za-z]\D*(?:\^\{?\d\}?\D*)?")
_SYMBOLIC = re.compile(r"\\(?!circ|degree|approx|mu\b|Omega)[A-Za-z]|[√π∞<>≤≥≠±!|+]|\b(?:sqrt|pi)\b")
_EQUALS = re.compile(r"(?<![<>!])=|≈|\\approx")
_OR_NEXT = re.compile(
    rf"(?: ?[^\W\d]+)??,? ?\(?{OR} ?(?:[a-z] ?= ?)?-?\d"
    r"| (?:and|to) (?:[a-z] ?= ?)?-?\d|[~〜]\d|[,;] (?:[a-z] ?= ?)?-?[\d.]++(?! ?[^\W\d]| ?[-+*×/=])"
)
_PLAIN = re.compile(r"([A-Za-z ,\n]*+)(?<![A-Za-z,])\$?([1-9]\d{0,2}(?:,\d{3}){1,9}|\d{1,30})\.?", re.ASCII)
_CHANGES_MEANING = ("minus", "negative", "menos", "moins", "than", "sqrt", "log", "ln", "sin", "cos", "tan", "exp")
_UNIT = re.compile(r" (?!or\b|and\b|to\b)[a-z]{2,3}")
_LIST_ITEM = re.compile(r"\d[.)] +\S")
_BOLD = re.compile(r"\*\*(?=[^*\d]{0,20}\d)[^*\n]{1,60}(?<![:*])\*\*(?!:)")
_SENTENCE_BREAK = re.compile(r"[.!?]\**\s|。")
_AFTERTHOUGHT = re.compile(
    r" \((?!or\b)(?=[^()]*(?:[A-Za-z]{3}|[=×*]|\d [-+/] \d))[^()]*+\)(?=[.\s]*$)"
    r"|,? (?:because|since) (?!.*(?:\bso\b|=)).*"
    r"|,? (?:and |but |rather than |instead of )?(?<= )(?:not|(?<=than )|(?<=of )(?<=instead of )) ?[$€£]?-?\d[\d,.]*+"
    r"|,? (?:after|in) \d+ (?:steps?|tries|attempts?)\b"
)
_GIVEN = re.compile(r"\b(?:in|after|for|over|within|during|per|from|of|on|at|with|across)(?: the| all| those)? $")
_DENIAL = re.compile(NOT)
_REMARK = re.compile(r"""[(\[;:—"|、]|, | - |\b(?:because|since|as|which|when|if|not)\b""")
_CIRCUMSTANCE = re.compile(r"[=≈]|\b(?:in|after|for|over|within|during|per|from|of|on|at|with|across|each|every)\b")
_SUM = re.compile(r"[^=\d]*+\d[^=]*+=")
_CHANGE = re.compile(r"\b(?:from|round\w*)\b")
_LIST_SEPARATOR = re.compile(r",? (?:and|or) |[,;] |、")


class _NumberReader(AnswerReader[Number]):
    def __init__(self, question: str = "") -> None:
        self._question = question

    def read_stated(self, statement: Statement) -> Number | None:
        if plain := _read_plain(statement.text, may_have_words=False):
            return plain
        text = simplify(statement.text)
        if statement.kind == "box":
            return None if _FORMULA.fullmatch(text) and "sqrt" not in text else _read_whole(text)
        if statement.is_on_own_line and _LIST_ITEM.match(text):
            return None
        sentence = first_sentence(text)[0]
        first = NUMBER.search(sentence)
        if not first:
            return _in_words(sentence) or (_OTHER if _NO_NUMBER.match(sentence) else None)
        after = text_after(first)
        is_leading = bool(_LEAD_IN.fullmatch(sentence, 0, first.start()))
        number = read_number(first, text_before(first), after) if is_leading else None
        rivals = _find_rivals(first) if number and not _OR_NEXT.match(after) else []
        if number and not rivals and (statement.kind != "label" or _IS_TERSE.match(after)):
            return _unless_hedged(number, first, after)
        if is_working(statement) or _DENIAL.match(sentence):
            return None
        if (bound := BOUND.match(sentence)) and bound[1].lower() not in self._question.lower():
            return _OTHER
        if number and not re.search(r"=|\b(?:so|therefore|thus)\b", sentence):
            if not rivals:
                return _unless_hedged(number, first, after)
            if not any(len(NUMBER.findall(bold)) == 1 for bold in _BOLD.findall(sentence)):
                given = {match[0] for match in NUMBER.finditer(self._question)}
                return number if all(rival[0] in given for rival in rivals) and first[0] not in given else _OTHER
        return self._read_line(sentence) or _OTHER

    def read_closing(self, text: str) -> Number | None:
        first_line, is_more, rest = text.lstrip().partition("\n\n")
        if is_more and len(first_line) < 24 and (alone := _read_alone(first_line)) and not rest.startswith(("=", "+")):
            return alone
        if "\\boxed" in text:  # it holds a formula, and what comes before it is working
            text = text[text.rindex("\\boxed") :].partition("}")[2] if "\\boxed{}" not in text else text
        end = len(text)
        while end > 0:
            start = max(text.rfind("\n", 0, end), 0)
            line = simplify(text[max(start, end - 4 * LONGEST) : end])
            if DIGIT.search(line) and (found := self._read_line(line)):
                return found
            end = start
        return _in_words(text) if len(text) < 40 else None

    def _read_line(self, line: str) -> Number | None:
        """Of the last sentence with a number: the one in bold, or else the last that is no afterthought."""
        if plain := _read_plain(line, may_have_words=True):
            return plain
        matches = _find_numbers(line)
        if len(matches) > 1:
            breaks = list(_SENTENCE_BREAK.finditer(line, 0, matches[-1].start()))
            line = line[breaks[-1].end() if breaks else 0 :]
            first = DIGIT.search(line)
            aside = first and _AFTERTHOUGHT.search(line, first.end())
            matches = _find_numbers(line[: aside.start()] if aside else line)
            bold = [found.span() for found in _BOLD.finditer(line)] if "**" in line else []
            if bold and "=" not in line[bold[-1][1] :]:
                matches = matches[: sum(match.start() < bold[-1][1] for match in matches)] or matches
        while len(matches) > 1 and self._repeats_question(matches[-1]):
            matches.pop()
        if not matches:
            return None
        number = read_number(matches[-1], text_before(matches[-1]), text_after(matches[-1]))
        if not number:
            return _OTHER
        if len(matches) > 1 and matches[-1].start() - matches[-2].end() < 24:
            previous = matches[-2]
            after = text_after(previous)
            if _OR_NEXT.match(after) and not (after.startswith(" to") and _CHANGE.search(line)):
                other = read_number(previous, text_before(previous), after)
                return number if other and other.equals(number) else _OTHER
        return number

    def _repeats_question(self, match: re.Match[str]) -> bool:
        """As "in 3 days" does, if the question spoke of 3 days."""
        words = re.match(r" ?[^\W\d]{1,3}", match.string[match.end() : match.end() + 4])
        if not words or f" {match[0]}{words[0]}" not in self._question:
            return False
        return bool(_GIVEN.search(text_before(match)))


def _read_plain(text: str, may_have_words: bool) -> Number | None:
    """A short cut for the usual "It is 1,200.", which the full reading would give too."""
    plain = _PLAIN.fullmatch(text)
    if not plain or (plain[1] and (not may_have_words or plain[1].lower().rstrip().endswith(_CHANGES_MEANING))):
        return None
    if plain[1] and (is_denied(text, *plain.span(2))):
        return None
    return Number(int(plain[2].replace(",", "")), None, plain[2])


def _find_numbers(line: str) -> list[re.Match[str]]:
    first = DIGIT.search(line)
    matches = list(NUMBER.finditer(line, max(first.start() - 12, 0))) if first else []
    return [match for match in matches if not is_in_name(text_before(match))] if "-" in line else matches


def _find_rivals(first: re.Match[str]) -> list[re.Match[str]]:
    """The later numbers that may as well be the answer: the 36 of "18 boxes cost $36", but no 3 of "18 in 3 days"."""
    text, start = first.string, first.end()
    remark = _REMARK.search(text, start)
    end = remark.start() if remark else len(text)
    if not _SUM.match(text, start, end) and (circumstance := _CIRCUMSTANCE.search(text, start, end)):
        end = circumstance.start()
    return list(NUMBER.finditer(text, start, end))


def _unless_hedged(number: Number, match: re.Match[str], after: str) -> Number:
    """Another form of the number may follow, as in "1/2 or 0.5". But "4 or 5" is no answer."""
    second = NUMBER.search(match.string, match.end()) if _OR_NEXT.match(after) else None
    if not second:
        return number
    units = [_UNIT.match(text) for text in (after, text_after(second))]
    if units[0] and units[1] and units[0][0] != units[1][0] and ", or " in after:
        return number  # 1.5 hours, or 90 minutes
    other = read_number(second, text_before(second), text_after(second))
    return number if other and other.equals(number) else _OTHER


def _read_whole(text: str) -> Number:
    """A text that must be one number, with at most a name before it and a unit or an equal number after it."""
    sides = _EQUALS.split(text)
    if any(re.search(r"\d.*(?:[,;] ?|\b(?:or|and) +)[A-Za-z]\w* ?$", side[-60:]) for side in sides[1:-1]):
        return _OTHER  # x = 2, y = 3
    if re.search(r"\d[A-Za-z]|[A-Za-z] ?[-+^]", sides[0]) and len(sides) > 1:
        return _OTHER  # the equation 2x + y = 3
    matches = list(NUMBER.finditer(sides[-1]))
    if not matches:
        return _in_words(sides[-1]) or _OTHER
    numbers = [read_number(match, text_before(match), text_after(match)) for match in matches]
    first = numbers[0]
    if not first or _SYMBOLIC.search(NUMBER.sub(" ", sides[-1]).lstrip("+ ")):
        return _OTHER
    is_restated = len(numbers) == 1 or (len(numbers) == 2 and re.search(r"\bor\b|\(", sides[-1][matches[0].end() :]))
    return first if is_restated and all(number and number.equals(first) for number in numbers) else _OTHER


def _read_alone(line: str) -> Number | None:
    text = simplify(line).strip("*$ \n")
    match = NUMBER.fullmatch(text, text.startswith("-"))
    return match and read_number(match, text_before(match), "")


def _in_words(text: str) -> Number | None:
    words = text.strip("*_$.!\"' \n").lower()
    value = _IN_WORDS.get(words.replace("-", " "))
    return None if value is None else Number(value, None, words)


def final_number(reply: str, is_cut_off: bool = False, question: str = "") -> Number | None:
    """None if the reply has no answer, or one that is not a plain number."""
    found = _NumberReader(question).read(reply, is_cut_off)
    return None if found is _OTHER else found


def final_numbers(reply: str, is_cut_off: bool = False) -> list[Number]:
    """The numbers of an answer that lists several, as in "2, 3 and 5". Empty unless each is plain."""
    parts = _LIST_SEPARATOR.split((stated_math(reply, is_cut_off) or "").strip("[]{}\\ "))
    numbers = [_read_whole(simplify(part)) for part in parts]
    return [] if any(number is _OTHER for number in numbers) else numbers


@lru_cache(maxsize=4096)
def key_number(key: str) -> Number | None:
    """A key is one number, or a worked solution that states one. None for any other, such as 9\\pi or (2, 7)."""
    last = key.rpartition("#### ")[2].strip()
    if last.isascii() and last.isdigit() and len(last) < 100:
        return Number(int(last), None, last)
    stated = _NumberReader().find_stated(key, lower_in_place(key))
    found = stated[1] if stated else _read_whole(simplify(key).rstrip(".!"))
    return None if found is _OTHER else found
