"""M2, the format of the CoNLL and BEA correction tasks: each sentence is followed by its annotators' edits."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...errors import InputError
from .headers import ColumnNames, Record

_EDIT = re.compile(r"A (-?\d{1,9}) (-?\d{1,9})\|\|\|([^|]*)\|\|\|(.*)\|\|\|[^|]*\|\|\|[^|]*\|\|\|\s*(\d{1,9})")
_NO_CHANGE = ("noop", "UNK", "Um")  # no error, or one that was marked and not corrected


class _Edit(NamedTuple):
    start: int
    end: int
    words: list[str]


def read_m2(lines: Iterable[str], name: str, names: ColumnNames) -> Iterator[Record]:
    """Each sentence as `input`, its number as `item_id`, and each annotator's corrected sentence in `reference`."""
    columns = names.locate_all_columns(["item_id", "input", "reference"], name).items()
    for number, (line, words, edits) in enumerate(_read_sentences(lines, name), 1):
        references = [_correct(words, edits[annotator]) for annotator in sorted(edits)] or [" ".join(words)]
        cells = (str(number), " ".join(words), references)
        yield line, {column: cells[index] for column, index in columns}


def _read_sentences(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str], dict[int, list[_Edit]]]]:
    first_line, words, edits = 0, [], {}
    for line, text in enumerate(map(str.strip, lines), 1):
        if text == "S" or text.startswith("S "):
            if first_line:
                yield first_line, words, edits
            first_line, words, edits = line, [word for word in text[2:].split(" ") if word], {}
        elif first_line and (edit := _EDIT.fullmatch(text)):
            start, end, own = int(edit[1]), int(edit[2]), edits.setdefault(int(edit[5]), [])
            if edit[3] in _NO_CHANGE:
                continue
            if not 0 <= start <= end <= len(words):
                raise InputError(
                    f"{name}:{line}: this edit spans tokens {start} to {end}, but the sentence on line {first_line} "
                    f"has {len(words)}. Correct the span."
                )
            correction = edit[4].partition("||")[0].strip()  # the first of several that are allowed
            own.append(_Edit(start, end, [] if correction == "-NONE-" else correction.split()))
        elif text:
            raise InputError(
                f'{name}:{line}: this line is not M2. Write a sentence as "S He go home .", and each edit below it as '
                '"A 1 2|||TYPE|||goes|||REQUIRED|||-NONE-|||0".'
            )
    if first_line:
        yield first_line, words, edits


def _correct(words: list[str], edits: list[_Edit]) -> str:
    """The sentence with one annotator's edits. Of two that overlap, the one that starts first is made."""
    corrected, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        if edit.start >= done:
            corrected += words[done : edit.start] + edit.words
            done = edit.end
    return " ".join(corrected + words[done:])
