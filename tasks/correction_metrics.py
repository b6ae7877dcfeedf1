"""The metrics of grammatical error correction."""

from collections.abc import Sequence

from ..schemas.records import Subject
from ..stats.gleu import corpus_gleu, count_matches, sentence_gleu


def measure_gleu(responses: Sequence[Subject]) -> list[tuple[float, list[float]]]:
    sentences = [
        count_matches(
            one.item.input.split(), (one.response or "").split(), [text.split() for text in one.item.reference]
        )
        for one in responses
    ]
    return [(corpus_gleu(sentences), [sentence_gleu(matches) for matches in sentences])]
