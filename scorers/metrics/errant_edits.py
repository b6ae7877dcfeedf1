"""Span-based correction, as the `errant` package finds and scores it (Bryant et al. 2017)."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from ...errors import InputError, import_extra

_GET_MODEL = "python -m spacy download en_core_web_sm"
# The defaults of `errant_compare`.
_OPTIONS = Namespace(beta=0.5, dt=False, ds=False, cse=False, single=False, multi=False, filt=[], verbose=False)
_NO_EDIT = (-1, -1, "noop", "-NONE-")

Edits = dict[int, dict[tuple[int, int, str], list[str]]]  # by whose correction it is


def find_edits(source: Sequence[str], corrections: Sequence[Sequence[str]]) -> Edits:
    """Raises InputError, with the fix, if the extra or spaCy's model is missing."""
    _annotator()
    rows = [
        [*edit, index]
        for index, correction in enumerate(corrections)
        for edit in _align(" ".join(source), " ".join(correction)) or [_NO_EDIT]
    ]
    return _scorer().process_edits(rows, _OPTIONS)


def count_edits(sentences: Iterable[tuple[Edits, Edits, float]]) -> Counter[str]:
    """tp, fp and fn, from each output's edits, its references' and its weight.

    Each sentence takes the reference that gives the best F0.5 so far, so the order counts.
    """
    total = Counter[str]()
    for made, wanted, weight in sentences:
        total.update(weigh_counts(_scorer().evaluate_edits(made, wanted, total, 0, "", _OPTIONS)[0], weight))
    return total


def weigh_counts(counts: Mapping[str, int], weight: float) -> Counter[str]:
    return Counter[str]({name: number * weight for name, number in counts.items()})


def count_worst_edits(source: Sequence[str], wanted: Edits) -> Counter[str]:
    """For a failure: every word wrongly edited, and every edit missed. With less, a crash could raise the precision."""
    n_wanted = max(sum(start >= 0 for start, _, _ in edits) for edits in wanted.values())
    return Counter(fp=len(source), fn=n_wanted)


def score_counts(counts: Counter[str]) -> tuple[float, float, float]:
    """Precision, recall and F0.5, to four places."""
    return _scorer().computeFScore(counts["tp"], counts["fp"], counts["fn"], _OPTIONS.beta)


@lru_cache(maxsize=50_000)  # every system has the same references, and many have the same outputs
def _align(source: str, correction: str) -> list[tuple[int, int, str, str]]:
    if source == correction:
        return []
    edits = _annotator().annotate(_parse(source), _parse(correction))
    return [(edit.o_start, edit.o_end, edit.type, edit.c_str) for edit in edits]


@lru_cache(maxsize=8)
def _parse(text: str) -> Any:
    return _annotator().parse(text)


def _scorer() -> Any:
    from errant.commands import compare_m2

    return compare_m2


@cache
def _annotator() -> Any:
    hides_torch = "torch" not in sys.modules  # spaCy imports it wherever it is installed, and this model never uses it
    if hides_torch:
        sys.modules["torch"] = None  # pyright: ignore[reportArgumentType]
    try:
        errant = import_extra("errant", "errant", "ERRANT")
    except InputError as missing:
        raise InputError(f"{missing}\nThen run: {_GET_MODEL}") from None
    finally:
        if hides_torch:
            del sys.modules["torch"]
    try:
        return errant.load("en")
    except OSError:
        raise InputError(f"ERRANT needs spaCy's English model. Run: {_GET_MODEL}") from None
