"""Find texts that copy one another, in any script, in near-linear time.

Two texts are near copies when the cosine of their binary character-trigram TF-IDF vectors reaches a threshold, unless
they differ by one whole passage. Weighted MinHash proposes a bounded number of pairs for each text, and the cosine
decides.
"""

import os.path
import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

# A leak inflates a student's test score, while a lost train item costs little, so the threshold for leaks is lower.
_COPY_COSINE = 0.8
_LEAK_COSINE = 0.7

_TRIGRAM_BITS = 22
_DRAW_ROWS = 1 << 14
# A cosine of 0.8 is a weighted Jaccard index of at least 0.64, and such a pair shares a band 99.7% of the time.
# At 0.7 it is 85% or more.
_BANDS = 32
_BAND_WIDTH = 4
_AGREEMENT_SLACK = 0.19  # about four standard errors of the Jaccard index that two signatures give
_STEPS_PER_NAT = 1024
# These two bound the work for each text. A band that many texts share comes from their template and says little.
_BUCKET_SIZE = 8
_MAX_COMPARED = 8
# About four English words, or eight Chinese or Japanese characters. Half of it is enough for less similar texts.
_PASSAGE_BYTES = 24

_UNSPACED = "\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_LETTER = rf"[^\W{_UNSPACED}]"
_LOOSE_SPACE = re.compile(rf" (?:(?<!{_LETTER} )|(?!{_LETTER}))")
_IN_NUMBER = re.compile(r"(?<=[0-9])([-./*:])(?=[0-9])")


class _Punctuation(dict[int, int | None]):
    """A table for str.translate that deletes punctuation and invisible characters, filled as they are met."""

    def __missing__(self, point: int) -> int | None:
        category = unicodedata.category(chr(point))
        self[point] = None if category[0] == "P" or category in ("Cc", "Cf") else point
        return self[point]


_PUNCTUATION = _Punctuation()


def normalise(text: str) -> str:
    """A text without case, width, white space or punctuation, except between digits: 3-2 is not 3/2 or 32."""
    parts = _IN_NUMBER.split("".join(unicodedata.normalize("NFKC", text).casefold().split()))
    parts[::2] = [part.translate(_PUNCTUATION) for part in parts[::2]]
    return "".join(parts)


def find_copies(texts: Sequence[str], *, exact: bool = False, protected: int = 0) -> list[int | None]:
    """For each text, the index of an earlier kept text that it copies, or None if it is kept.

    The first `protected` texts are always kept. With `exact`, a copy differs only in case, width and spacing; its
    punctuation and the breaks between its words are the same.
    """
    return _match(texts, exact, protected, can_grow=True)


def find_leaks(candidates: Sequence[str], test: Sequence[str]) -> list[int | None]:
    """For each candidate, the index of a test text that it copies, or None. Candidates may copy one another."""
    if not test or not candidates:
        return [None] * len(candidates)
    return _match([*test, *candidates], exact=False, protected=len(test), can_grow=False)[len(test) :]


def normalise_exactly(text: str) -> str:
    """A text without case or width, and with spaces only between words."""
    return _LOOSE_SPACE.sub("", " ".join(unicodedata.normalize("NFKC", text).casefold().split()))


def _match(texts: Sequence[str], exact: bool, protected: int, *, can_grow: bool) -> list[int | None]:
    """Compare each text with the protected ones and, if `can_grow`, with those kept since."""
    first_seen: dict[str, int] = {}
    first_equal = [
        first_seen.setdefault((not exact and normalise(text)) or normalise_exactly(text), position)
        for position, text in enumerate(texts)
    ]
    positions = list(first_seen.values())
    originals: dict[int, int] = {}
    if not exact and len(positions) > 1:
        index = _MinHashIndex(list(first_seen))
        cosine = _COPY_COSINE if can_grow else _LEAK_COSINE
        for row, position in enumerate(positions):
            if position >= protected and (original := index.find(row, cosine)) is not None:
                originals[position] = positions[original]
            elif position < protected or can_grow:
                index.add(row)
    return [
        None
        if position < protected
        else originals.get(equal, equal if equal < (position if can_grow else protected) else None)
        for position, equal in enumerate(first_equal)
    ]


class _MinHashIndex:
    """Distinct normalised texts, of which those that were added can be found. Vectors are rebuilt, to save memory."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self.counts = np.zeros(1 << _TRIGRAM_BITS, np.int32)
        for text in texts:
            self.counts[_hash_trigrams(text)] += 1
        self.weight_by_count = (np.log((1 + len(texts)) / np.arange(1, len(texts) + 2)) + 1) ** 2
        self.signatures = np.empty((len(texts), _BANDS * _BAND_WIDTH), np.int16)
        for row in range(len(texts)):
            self.signatures[row] = _minhash(*self._weigh(row))
        self.buckets = _number_buckets(self.signatures)
        self.members = np.full((self.buckets.max() + 1, _BUCKET_SIZE), -1, np.int32)
        self.sizes = np.zeros(len(self.members), np.int8)

    def add(self, row: int) -> None:
        buckets = self.buckets[row]
        buckets = buckets[(buckets > 0) & (self.sizes[buckets] < _BUCKET_SIZE)]
        self.members[buckets, self.sizes[buckets]] = row
        self.sizes[buckets] += 1

    def find(self, row: int, threshold: float) -> int | None:
        """An added text that this one copies, trying the likeliest first."""
        others = self.members[self.buckets[row]]
        others = _sort_distinct(others[others >= 0])
        agreement = (self.signatures[others] == self.signatures[row]).mean(axis=1)
        likeliest = np.argsort(-agreement, kind="stable")[:_MAX_COMPARED]
        others = others[likeliest[agreement[likeliest] >= threshold**2 - _AGREEMENT_SLACK]].tolist()
        if not others:
            return None
        trigrams, weights = self._weigh(row)
        for other in others:
            other_trigrams, other_weights = self._weigh(other)
            is_shared = other_trigrams.take(other_trigrams.searchsorted(trigrams), mode="clip") == trigrams
            cosine = weights[is_shared].sum() / np.sqrt(weights.sum() * other_weights.sum())
            passage = _PASSAGE_BYTES if cosine >= _COPY_COSINE else _PASSAGE_BYTES // 2
            if cosine >= threshold and not _differ_by_passage(self.texts[row], self.texts[other], passage):
                return other
        return None

    def _weigh(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """A text's trigrams, and the square of each one's smoothed inverse document frequency."""
        trigrams = _hash_trigrams(self.texts[row])
        return trigrams, self.weight_by_count[self.counts[trigrams]]


def _hash_trigrams(text: str) -> np.ndarray:
    points = np.frombuffer(text.ljust(3).encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint64)
    mixed = (points[:-2] << 42 | points[1:-1] << 21 | points[2:]) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> 32) * np.uint64(0xD6E8FEB86659FD93)
    return _sort_distinct((mixed >> (64 - _TRIGRAM_BITS)).astype(np.int32))


def _sort_distinct(values: np.ndarray) -> np.ndarray:
    """As np.unique, which is several times slower on arrays this short."""
    values = np.sort(values)
    return np.concatenate((values[:1], values[1:][values[1:] != values[:-1]]))


@cache
def _log_exponentials() -> np.ndarray:
    draws = np.random.default_rng(0).standard_exponential((_DRAW_ROWS, _BANDS * _BAND_WIDTH), np.float32)
    return (np.log(draws.clip(1e-9)) * _STEPS_PER_NAT).astype(np.int16)


def _minhash(trigrams: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A weighted MinHash signature: for each hash, the least log(exponential draw / weight) over the trigrams.

    Two texts have the same minimum as often as their weighted Jaccard index.
    """
    draws = _log_exponentials().take(trigrams % _DRAW_ROWS, axis=0)
    draws -= (np.log(weights) * _STEPS_PER_NAT).astype(np.int16)[:, None]
    return draws.min(axis=0)


def _number_buckets(signatures: np.ndarray) -> np.ndarray:
    """For each text and band, a number that texts with an equal band share, or 0 where no other has it."""
    bands = signatures.view(np.int64)  # four 16-bit values to a band
    buckets = np.empty(bands.shape, np.int32)
    used = 0
    for band in range(_BANDS):
        _, groups, sizes = np.unique(bands[:, band], return_inverse=True, return_counts=True)
        is_shared = sizes > 1
        buckets[:, band] = np.where(is_shared, used + is_shared.cumsum(), 0)[groups]
        used += int(is_shared.sum())
    return buckets


def _differ_by_passage(first: str, second: str, least_bytes: int) -> bool:
    """Whether two texts put unrelated passages in one template. With few texts, IDF cannot discount it."""
    start = len(os.path.commonprefix([first, second]))  # noqa: RUF071 (characters are meant, not paths)
    first = first[start:][::-1]
    second = second[start:][::-1]
    end = len(os.path.commonprefix([first, second]))  # noqa: RUF071
    passages = first[end:], second[end:]
    if min(len(passage.encode("utf-8", "replace")) for passage in passages) < least_bytes:
        return False
    ours, theirs = map(_hash_trigrams, passages)
    return len(np.intersect1d(ours, theirs, assume_unique=True)) < 0.4 * min(len(ours), len(theirs))
