"""Finding a word in a column of texts, without regard to case or width.

Folding the texts would cost more than reading them, so a word becomes a pattern that matches each of its spellings.
That too is slow on every text, so comparing the bytes first settles most of them.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce

import numpy as np
import pyarrow
from pyarrow.compute import MatchSubstringOptions, call_function

from ....errors import InputError

MOST_WORDS, MOST_CHARACTERS = 10, 200
_OTHER_WIDTHS = re.compile("[\uff01-\uffee]+")
_OTHER_WIDTH_START = 0xEF  # the first of such a character's three bytes
_BLOCK_BYTES = 2**17  # small enough for the processor's cache
_COMMON_BYTES = b"ucldrhsnioate" + bytes(range(0xC2, 0xF5))  # English letters, and the first bytes of other characters


def fold(text: str) -> str:
    """As `folded` in web/sources.js."""
    return _OTHER_WIDTHS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text).lower().replace("ς", "σ")


def words_of(search: str) -> tuple[str, ...]:
    words = tuple(dict.fromkeys(fold(search).split()))
    if len(words) > MOST_WORDS or len(search) > MOST_CHARACTERS:
        raise InputError(f"A search can have at most {MOST_WORDS} words and {MOST_CHARACTERS} characters.")
    return words


@cache
def _spellings() -> dict[str, list[str]]:
    """For a folded character, the other texts that fold to it. A half-width kana takes its voicing mark separately."""
    forms = [chr(code) for code in range(0x1E950) if chr(code).lower() != chr(code) or 0xFF00 < code < 0xFFEF]
    forms += ["ς", *(chr(code) + mark for code in range(0xFF66, 0xFF9E) for mark in "\uff9e\uff9f")]
    found = defaultdict(list)
    for form in forms:
        if len(folded := fold(form)) == 1 and folded != form:
            found[folded].append(form)
    return dict(found)


class SearchWord:
    def __init__(self, word: str) -> None:
        letters = [[letter, *_spellings().get(letter, [])] for letter in word]
        groups = ("|".join("".join(f"\\x{{{ord(one):x}}}" for one in form) for form in forms) for forms in letters)
        self._pattern = MatchSubstringOptions("".join(f"(?:{group})" for group in groups))
        # Spellings of the usual length differ in a few bits of each byte. The others are looked for on their own.
        self._bytes: list[
            tuple[int, int, int]
        ] = []  # each one's offset, the bits that may differ, and it with them set
        self._odd: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(2**16, bool))  # by first byte, the next two
        for usual, *others in ([form.encode(errors="replace") for form in forms] for forms in letters):
            alike = [form for form in others if len(form) == len(usual) and form[0] != _OTHER_WIDTH_START]
            for at, byte in enumerate(usual):
                free = int(np.bitwise_or.reduce([0, *(form[at] ^ byte for form in alike)]))
                self._bytes.append((len(self._bytes), free, byte | free))
            for form in set(others) - set(alike):
                self._odd[form[0]][form[1] * 256 + form[2] if len(form) > 2 else slice(None)] = True
        self._are_bytes_enough = all(letter.isascii() or letter not in _spellings() for letter in word)
        self._bytes.sort(key=lambda one: _COMMON_BYTES.find(one[2]))

    def find(self, texts: pyarrow.Array) -> np.ndarray:
        """The positions of the texts that have the word."""
        has_it, may_have_it = self._compare_bytes(texts)
        if len(rows := np.flatnonzero(may_have_it & ~has_it)):
            doubtful = texts if len(rows) == len(texts) else texts.take(rows)
            matches = call_function("match_substring_regex", [doubtful], self._pattern)
            has_it[rows[call_function("indices_nonzero", [matches]).to_numpy()]] = True
        return np.flatnonzero(has_it)

    def _compare_bytes(self, texts: pyarrow.Array) -> tuple[np.ndarray, np.ndarray]:
        """For each text, whether it surely has the word, and whether it may."""
        _, offsets, data = texts.buffers()
        kind = np.int64 if pyarrow.types.is_large_string(texts.type) else np.int32
        bounds = np.frombuffer(offsets, kind)[texts.offset : texts.offset + len(texts) + 1]
        data = np.frombuffer(data or b"", np.uint8)[: bounds[-1]]
        places, odd = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for start in range(0, len(data), _BLOCK_BYTES):
            block = data[start : start + _BLOCK_BYTES + len(self._bytes) + 2]
            places.append(self._places(block) + start)
            odd += [found + start for found in self._odd_letters(block)]
            if len(places[-1]) > _BLOCK_BYTES / 50:  # so common that the pattern soon finds it
                return np.zeros(len(texts), bool), np.ones(len(texts), bool)

        def has_any(found: list[np.ndarray], length: int) -> np.ndarray:
            ordered = np.sort(np.concatenate(found))
            return np.searchsorted(ordered, bounds[1:] - length, "right") > np.searchsorted(ordered, bounds[:-1])

        fits = has_any(places, len(self._bytes))
        return fits & self._are_bytes_enough, fits | has_any(odd, 1)

    def _places(self, data: np.ndarray) -> np.ndarray:
        """Where the word's bytes start."""
        n_places = max(0, len(data) - len(self._bytes) + 1)
        tests = [(data[at : at + n_places], free, byte) for at, free, byte in self._bytes]
        fits = reduce(np.logical_and, ((part | free if free else part) == byte for part, free, byte in tests[:3]))
        places = np.flatnonzero(fits)
        for part, free, byte in tests[3:] if len(places) else []:
            places = places[part[places] | free == byte]
        return places

    def _odd_letters(self, data: np.ndarray) -> Iterator[np.ndarray]:
        """Where one of the word's letters has an odd spelling."""
        for first, is_wanted in self._odd.items() if self._odd and data.max() >= min(self._odd) else []:
            odd = np.flatnonzero(data == first)
            following = data.take(odd + 1, mode="clip").astype(np.intp) * 256 + data.take(odd + 2, mode="clip")
            yield odd[is_wanted[following]]
