"""GLEU (Napoles et al. 2015), in the form that its authors gave it in 2016."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

Tokens = Sequence[str]

_ORDERS = range(1, 5)
_DRAWS = 500


def count_matches(source: Tokens, output: Tokens, references: Sequence[Tokens]) -> np.ndarray:
    """A row for each reference: the output's length and its own, then the numerators, then the denominators."""
    sources, outputs = ([_ngrams(text, n) for n in _ORDERS] for text in (source, output))
    possible = [max(0, len(output) + 1 - n) for n in _ORDERS]
    rows = []
    for reference in references:
        matched = []
        for n, in_source, in_output in zip(_ORDERS, sources, outputs, strict=True):
            wanted = _ngrams(reference, n)
            left_wrong = sum(count for gram, count in (in_output & in_source).items() if gram not in wanted)
            matched.append(max(0, (in_output & wanted).total() - left_wrong))
        rows.append([len(output), len(reference), *matched, *possible])
    return np.array(rows)


def count_failure(source: Tokens, references: Sequence[Tokens]) -> np.ndarray:
    """The rows for no response, which is both too short and wrong in every n-gram.

    An empty output has no wrong n-grams, so it could score higher than the poor correction that it replaces.
    """
    length = max(map(len, [source, *references]))
    possible = [max(0, length + 1 - n) for n in _ORDERS]
    return np.array([[0, len(reference), *(0 for _ in _ORDERS), *possible] for reference in references])


def sentence_gleu(matches: np.ndarray) -> float:
    """The mean over the references, with each zero count raised to 1. An empty output has 0."""
    return float(np.mean([_score(row) for row in np.maximum(matches, 1)])) if matches[0, 0] else 0.0


def corpus_gleu(sentences: Sequence[np.ndarray]) -> float:
    """The mean over draws of one reference a sentence. They are seeded as its authors' are, so the order counts."""
    rows = np.concatenate(sentences)
    sizes = np.array([len(matches) for matches in sentences])
    starts = np.cumsum(sizes) - sizes
    scores = []
    for draw in range(_DRAWS if sizes.max() > 1 else 1):
        generator = random.Random(draw * 101)
        chosen = (np.array([generator.random() for _ in sentences]) * sizes).astype(int)
        scores.append(_score(rows[starts + chosen].sum(axis=0)))
    return float(np.mean(scores))


def _ngrams(tokens: Tokens, n: int) -> Counter[tuple[str, ...]]:
    return Counter(tuple(tokens[at : at + n]) for at in range(len(tokens) + 1 - n))


def _score(row: np.ndarray) -> float:
    if not row.all():
        return 0.0
    matched, possible = np.split(row[2:], 2)
    return float(np.exp(min(0, 1 - row[1] / row[0]) + np.log(matched / possible).mean()))
