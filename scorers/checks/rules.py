"""The checks that need no function of the user's."""

import re
from collections.abc import Callable
from typing import Any

from ...parsing.values import as_text
from ...parsing.verdicts import Score
from ...schemas.check import Check
from ...schemas.records import Case, Item
from .assertions import Assertion
from .choices import pick_options
from .expected import BadExpected, expected_assertion, expected_numbers, expected_options, expected_texts, quote
from .json_text import read_strict_json
from .numbers import final_number, final_numbers
from .numerals import Number
from .patterns import TIMEOUT_S, compile_pattern, search
from .texts import comparable, fold, holds_whole, is_in_key, is_same_json, without_emphasis

_LIST_SEPARATORS = [re.compile(r"(?:^|\n)[ \t]*+(?:[-*•] |\d+[.)] )?"), re.compile(r",? and |[,;、] ?")]
# Raise a check's number with any change to how it scores, so that runs from before and after do not compare.
VERSIONS = {"equals": 2, "contains": 2, "number": 2, "choice": 2, "math": 1}
MOST_TIMEOUTS = 10  # after so many, a pattern is not tried again, or a large run would still take hours

# Whether the response meets the check, and why. None is a response with no answer, which `negate` does not turn round.
Finding = tuple[bool | None, str]


class Rule:
    """One check, ready to score responses."""

    def __init__(self, check: Check) -> None:
        """Raises KeyProblem for a bad pattern or schema."""
        self._check = check
        self._n_timeouts = 0
        self._not = "not " if check.negate else ""
        self._has_one_key = not check.compares or (check.value is not None and check.type != "choice")
        self._kept: tuple[Item | None, Any] = None, None
        self._schema = None
        if check.json_schema is not None:
            from .json_schema import JsonSchema

            self._schema = JsonSchema(check.json_schema)
        if check.pattern:
            compile_pattern(check.pattern)

    def __reduce__(self) -> tuple[type, tuple[Check]]:
        return Rule, (self._check,)  # a schema's validator cannot be pickled

    def require_expected(self, item: Item) -> None:
        """Raises BadExpected if responses to this item could not be checked."""
        self._key_of(item)

    def _key_of(self, item: Item) -> Any:
        """What responses to the item are compared with. It is kept, since they mostly follow one another."""
        kept_for, key = self._kept
        if kept_for is not item and not (kept_for and self._has_one_key):
            key = _read_key(self._check, item)
            self._kept = item, key
        return key

    def score(self, case: Case) -> Score:
        check = self._check
        if check.type == "latency":
            return self._within(case.latency_ms, check.max_ms or 0, "latency_ms", "took {:,.10g} ms", "{:,.10g} ms")
        if check.type == "cost":
            return self._within(case.cost_usd, check.max_usd or 0, "cost_usd", "cost ${:.6g}", "${:.6g}")
        response = case.text
        if not response or response.isspace():
            return Score(0.0, "the response has no text")
        if self._n_timeouts >= MOST_TIMEOUTS:
            return Score(None, None, "timeout", f"Not tried: the pattern was too slow on {MOST_TIMEOUTS} responses.")
        try:
            key = self._key_of(case.item)
            if isinstance(key, Assertion):
                is_met, reason = _test(key, response)
            else:
                is_met, reason = _FINDERS[check.type](self, response, key, case)
        except BadExpected as problem:
            return Score(None, None, "missing", f"For this item, {problem}")
        except TimeoutError:
            self._n_timeouts += 1
            return Score(None, None, "timeout", f"The pattern took over {TIMEOUT_S:g} s. Avoid nested repeats in it.")
        except (RecursionError, OverflowError):
            return Score(None, None, "unreadable", "The JSON is too deep, or a number too large, for the schema.")
        return Score(float(is_met is not None and is_met != check.negate), reason)

    def _within(self, value: float | None, limit: float, column: str, spent: str, most: str) -> Score:
        if value is None:
            fix = "Give the model a `price`, or have" if column == "cost_usd" else "Have"
            return Score(None, None, "missing", f"{column} is unknown. {fix} the system or its file report it.")
        is_met = value <= limit * (1 + 1e-12)  # a cost is a sum of floats
        reason = f"{spent.format(value)}, {'within' if is_met else 'over'} {most.format(limit)}"
        return Score(float(is_met != self._check.negate), reason)

    def _compared(self, is_met: bool, found: str, expected: list[str]) -> Finding:
        shown = " and ".join(expected[:10]) if self._check.match == "all" else " or ".join(expected[:3])
        return is_met, f"found {found}, expected {self._not}{shown}"

    def _equals(self, response: str, values: list[str], case: Case) -> Finding:
        if self._check.match == "all":
            return self._compared(self._lists_all(response, values), quote(response), list(map(quote, values)))
        if self._check.exact:
            same = [value for value in values if value == response]
        else:
            text = comparable(response)
            same = [value for value in values if _is_same(response, text, value)]
        is_whole_list = not same and not self._check.match and len(values) > 1 and _as_json(response) == values
        return self._compared(bool(same) or is_whole_list, quote(response), list(map(quote, same[:1] or values[:3])))

    def _lists_all(self, response: str, values: list[str]) -> bool:
        """Whether the response lists those values and no other, in any order."""
        listed = _as_json(response)
        if isinstance(listed, list):
            ways = [[as_text(part) or "" for part in listed]]
        else:
            ways = [[response], *(separator.split(response.strip()) for separator in _LIST_SEPARATORS)]
        form = str if self._check.exact else comparable
        return any({form(part) for part in parts if part} == set(map(form, values)) for parts in ways)

    def _contains(self, response: str, values: list[str], case: Case) -> Finding:
        if self._check.exact:
            held = [value for value in values if holds_whole(response, value)]
        else:
            text = fold(response)
            held = [value for value in values if holds_whole(text, fold(value))]
            if len(held) < len(values) and "*" in text:
                bare = without_emphasis(text)
                held = [value for value in values if value in held or holds_whole(bare, fold(value))]
        if self._check.negate and len(held) < len(values):  # a guard against a leak names only the start of a key
            held += [value for value in values if value not in held and is_in_key(response, value)]
        if self._check.match == "all" and len(held) < len(values):
            return False, f"does not contain {quote(next(value for value in values if value not in held))}"
        if held:
            return True, "contains them all" if self._check.match == "all" else f"contains {quote(held[0])}"
        return False, f"does not contain {' or '.join(map(quote, values[:3]))}"

    def _regex(self, response: str, key: None, case: Case) -> Finding:
        pattern = self._check.pattern or ""
        match = search(pattern, response)
        return (True, f"{quote(match[0])} matches {pattern}") if match else (False, f"nothing matches {pattern}")

    def _number(self, response: str, keys: list[Number], case: Case) -> Finding:
        tolerance, question, is_cut_off = self._check.tolerance or 0, case.item.input, case.finish_reason == "length"
        shown = [f"{key.text} ± {tolerance:g}" if tolerance else key.text for key in keys]
        if self._check.match == "all" and len(keys) > 1:
            found = final_numbers(response, is_cut_off)
            fits = [[number.equals(key, tolerance, question) for key in keys] for number in found]
            is_met = all(map(any, fits)) and all(map(any, zip(*fits, strict=True)))
        else:
            number = final_number(response, is_cut_off, question)
            found = [number] if number else []
            is_met = number is not None and any(number.equals(key, tolerance, question) for key in keys)
        if not found:
            return None, self._compared(False, "no number as its answer", shown)[1]
        return self._compared(is_met, ", ".join([number.text for number in found]), shown)

    def _choice(self, response: str, key: tuple[list[str], dict[str, str]], case: Case) -> Finding:
        keys, options = key
        pick = pick_options(response, options, case.finish_reason == "length")
        found = ", ".join(sorted(pick.labels))
        is_hedged = len(pick.labels) > 1 and (pick.is_hedged or not any(", " in key for key in keys))
        if is_hedged or not found:
            return None, self._compared(False, f"several options ({found})" if found else "no option", keys)[1]
        return self._compared(found in keys, found, keys)

    def _json(self, response: str, key: None, case: Case) -> Finding:
        try:
            value = read_strict_json(response)
        except ValueError as error:
            return False, f"is not JSON: {error}"
        if self._schema and (misfit := self._schema.find_misfit(value)):
            return False, f"does not fit the schema: {misfit}"
        return True, "is JSON that fits the schema" if self._schema else "is JSON"


def _read_key(check: Check, item: Item) -> Any:
    """Raises BadExpected."""
    match check.type:
        case "equals" | "contains":
            return expected_assertion(check, item) or expected_texts(check, item)
        case "number":
            return expected_numbers(check, item)
        case "choice":
            return expected_options(check, item)
    return None


def _test(assertion: Assertion, response: str) -> Finding:
    is_met = assertion.is_met(response)
    return is_met, f"{'meets' if is_met else 'does not meet'} {quote(assertion.text)}"


def _as_json(text: str) -> Any:
    """The object or list that a text is, or else None."""
    try:
        return read_strict_json(text) if text.lstrip().startswith(("{", "[", "```")) else None
    except ValueError:
        return None


def _is_same(response: str, text: str, value: str) -> bool:
    """`text` is the comparable form of the response."""
    key = _as_json(value) if "{" in value or "[" in value else None
    if key is None:
        return text == comparable(value)
    written = response.strip().removesuffix(".")
    given = _as_json(written if written.startswith("```") else written.strip("*`"))
    return is_same_json(given, key)


_FINDERS: dict[str, Callable[[Rule, str, Any, Case], Finding]] = {
    "equals": Rule._equals,
    "contains": Rule._contains,
    "regex": Rule._regex,
    "number": Rule._number,
    "choice": Rule._choice,
    "json": Rule._json,
}
