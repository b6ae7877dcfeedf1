"""The words that differ between two texts. Chinese and Japanese have no spaces, so there a character is a word."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

import regex
from markupsafe import Markup, escape

from ...wording import count

ALIKE = 0.5
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
# Each word comes with the space after it.
_WORD = regex.compile(rf"(?V1)(?:[{_UNSPACED}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+|\S|^)\s*")
_SENTENCE = regex.compile(r"[^\n.。!?]*[\n.。!?]+\s*|[^\n.。!?]+")
_MOST_PAIRS, _CONTEXT = 40_000, 160

Stretch = tuple[str, str]  # "del", "ins" or "" for what is unchanged, and the text


def likeness(one: str, other: str) -> float:
    """The share of the longer text's words, and pairs of neighbouring words, that the other has too."""
    first, second = (Counter([*words, *pairwise(words)]) for words in map(_bare_words, (one, other)))
    return (first & second).total() / max(first.total(), second.total(), 1)


def are_alike(one: str, other: str) -> bool:
    shorter, longer = sorted((len(one), len(other)))
    return shorter >= ALIKE * longer and likeness(one, other) >= ALIKE


def _bare_words(text: str) -> list[str]:
    return [word.strip() for word in _WORD.findall(text)]


def find_changes(before: str, after: str) -> list[Stretch]:
    stretches: list[Stretch] = []
    for kind, text in _compare(before, after, [_SENTENCE, _WORD]):
        if stretches and stretches[-1][0] == kind:
            stretches[-1] = (kind, stretches[-1][1] + text)
        elif text:
            stretches.append((kind, text))
    return stretches


def _compare(before: str, after: str, units: Sequence[regex.Pattern[str]]) -> Iterator[Stretch]:
    """By sentences, and then by words within those that differ. What is too long to compare counts as replaced."""
    if not (units and before and after):
        yield from [("del", before), ("ins", after)]
        return
    old, new = (units[0].findall(text) for text in (before, after))
    a, b = ([unit.strip() for unit in side] for side in (old, new))
    head = _count_same(a, b)
    tail = _count_same(a[head:][::-1], b[head:][::-1])
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    in_b = Counter(b)
    steps = [("replace", 0, len(a), 0, len(b))]
    if sum(in_b[unit] for unit in a) <= _MOST_PAIRS:  # difflib's work grows with the pairs that are equal
        steps = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    yield "", "".join(new[:head])
    for step, i, j, k, m in steps:
        gone, come = "".join(old[head + i : head + j]), "".join(new[head + k : head + m])
        yield from [("", come)] if step == "equal" else _compare(gone, come, units[1:])
    yield "", "".join(new[len(new) - tail :])


def _count_same(a: list[str], b: list[str]) -> int:
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def mark_changes(stretches: Sequence[Stretch], *, is_folded: bool = False, most: int | None = None) -> Markup:
    """With `is_folded`, long unchanged stretches are folded away. `most` bounds the characters, changes first."""
    pieces, left = [], most or sum(len(text) for _, text in stretches)
    is_whole = sum(len(text) for _, text in stretches) <= left
    for at, (kind, text) in enumerate(stretches):
        if left <= 0:
            pieces.append(cut_notice(sum(len(text) for _, text in stretches[at:])))
            break
        start, end = _CONTEXT * (at > 0), len(text) - _CONTEXT * (at < len(stretches) - 1)
        if not kind and (is_folded or not is_whole) and end - start > 2 * _CONTEXT and len(stretches) > 1:
            start, end = text.find(" ", start, start + 20) + 1 or start, text.rfind(" ", end - 20, end) + 1 or end
            start *= at > 0
            end = end if at < len(stretches) - 1 else len(text)
            pieces += [escape(text[:start]), _folded(text[start:end], is_whole), escape(text[end:])]
            left -= len(text) - (end - start)
            continue
        shown = text[:left]
        words = shown.rstrip() if kind else ""
        pieces += [Markup(f"<{kind}>{escape(words)}</{kind}>") if words else "", shown[len(words) :]]
        if len(shown) < len(text):
            pieces.append(cut_notice(sum(len(text) for _, text in stretches[at:]) - left))
            break
        left -= len(text)
    return Markup("").join(pieces)


def _folded(text: str, is_kept: bool) -> Markup:
    size = count(len(text), "unchanged character")
    if not is_kept:
        return Markup('<span class="cut">{} are left out.</span>').format(size)
    return Markup('<details class="unchanged"><summary>{}</summary>{}</details>').format(size, text)


def cut_notice(n_characters: int) -> Markup:
    words = '<span class="cut">Cut here, {} before the end. <code>saiten view</code> shows all of it.</span>'
    return Markup(words).format(count(n_characters, "character"))
