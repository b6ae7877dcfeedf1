"""Searching a run's texts for words, without regard to case or width.

The words are turned into patterns that match every spelling, since folding the texts would cost more than reading them.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

from ....errors import InputError

MOST_WORDS, MOST_CHARACTERS = 10, 200
_OTHER_WIDTHS = re.compile("[\uff01-\uffee]+")
_QUICK_TO_FIND = re.compile("(?:(?![kKsS])[!-~]){2,5}")  # RE2 skips ahead to ASCII, but k and s have a third case
_TEXTS = {
    "items": ["item_id", "input", "context", "array_to_string(reference, ' ')"],
    "responses": [
        *("response", "tool_calls", "reasoning", "failure"),
        *("array_to_string(contexts, ' ')", "messages", "metadata"),
    ],
    "scores": ["reason", "failure"],
}


def words_of(search: str) -> tuple[str, ...]:
    words = _OTHER_WIDTHS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), search).split()
    if len(words) > MOST_WORDS or len(search) > MOST_CHARACTERS:
        raise InputError(f"A search can have at most {MOST_WORDS} words and {MOST_CHARACTERS} characters.")
    return tuple(words)


@cache
def _spellings() -> dict[str, list[str]]:
    """Each character's full-width or half-width forms. A half-width kana takes its voicing mark separately."""
    forms = [chr(code) for code in range(0xFF01, 0xFFEF)]
    forms += [chr(code) + mark for code in range(0xFF66, 0xFF9E) for mark in "\uff9e\uff9f"]
    found = defaultdict(list)
    for form in forms:
        if len(usual := unicodedata.normalize("NFKC", form)) == 1 and usual != form:
            found[usual].append(form)
    return dict(found)


def _test(word: str, name: str) -> tuple[str, dict[str, str]]:
    """SQL for whether `{text}` has the word, and its parameters, which start with `name`. `contains` is the fastest."""
    if word.lower() == word.upper() and not _spellings().keys() & set(word):
        return f"contains({{text}}, ${name})", {name: word}
    letters = ("|".join([rf"\x{{{ord(letter):x}}}", *_spellings().get(letter, [])]) for letter in word)
    exact, values = f"regexp_matches({{text}}, ${name})", {name: "(?i)" + "".join(f"(?:{one})" for one in letters)}
    # That pattern costs three times the reading, so a text must first have a piece of the word, or a wide form of it.
    if not (piece := max(_QUICK_TO_FIND.findall(word), key=len, default="")):
        return exact, values
    forms = sorted({form for letter in piece.lower() + piece.upper() for form in _spellings()[letter]})
    hints = [f"regexp_matches({{text}}, ${name}_piece)", *(f"contains({{text}}, '{form}')" for form in forms)]
    return f"if({' or '.join(hints)}, {exact}, false)", values | {f"{name}_piece": f"(?i){re.escape(piece)}"}


def search_sql(words: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
    """A query for the numbers of the responses that have every word, each in any of their texts or their item's.

    It needs $run and $judges as well as the returned values.
    """
    tests = [_test(word, f"word{at}") for at, word in enumerate(words)]

    def hits(table: str, keys: str, where: str = "true") -> str:
        """A bit for each word."""
        found = (" or ".join(test.format(text=text) for text in _TEXTS[table]) for test, _ in tests)
        bits = " + ".join(f"if({one}, {1 << at}, 0)" for at, one in enumerate(found))
        rows = f"select {keys}, {bits} as bits from {table} where run_id = $run and {where}"
        return f"select number, bits from ({rows}) join listed using ({keys})"

    sources = [
        hits("items", "item_id"),
        hits("responses", "item_id, system"),
        hits("scores", "item_id, system", "list_contains($judges::varchar[], judge)"),
    ]
    every = 2 ** len(words) - 1
    sql = f"select number from ({' union all '.join(sources)}) group by number having bit_or(bits) = {every}"
    return sql, {name: value for _, values in tests for name, value in values.items()}
