"""The metrics of grammatical error correction."""

from collections.abc import Iterator, Sequence

from ...schemas.records import Case, Item, as_chat
from ...stats.gleu import corpus_gleu, count_matches, sentence_gleu
from ...stats.tokens import tokenise_alike
from .errant_edits import count_edits, find_edits, score_counts

ERRANT_NAMES = ("errant_precision", "errant_recall", "errant_f05")


def has_reference(item: Item) -> bool:
    return bool(item.reference)


def has_english_reference(item: Item) -> bool:
    return has_reference(item) and item.language.replace("_", "-").partition("-")[0] == "en"


def measure_gleu(responses: Sequence[Case]) -> list[tuple[float, Sequence[float]]]:
    sentences = [count_matches(source, output, references) for source, output, *references in _tokens(responses)]
    return [(corpus_gleu(sentences), [sentence_gleu(matches) for matches in sentences])]


def measure_errant(responses: Sequence[Case]) -> list[tuple[float, Sequence[float]]]:
    """A sentence's own figures use its best reference, so that they do not move when another sentence changes."""
    sentences = [
        (find_edits(source, [output]), find_edits(source, references))
        for source, output, *references in _tokens(responses)
    ]
    each = zip(*(score_counts(count_edits([sentence])) for sentence in sentences), strict=True)
    return list(zip(score_counts(count_edits(sentences)), each, strict=True))


def _tokens(responses: Sequence[Case]) -> Iterator[list[list[str]]]:
    """The source, the output and then the references."""
    return (tokenise_alike([_source(one.item), one.response or "", *one.item.reference]) for one in responses)


def _source(item: Item) -> str:
    """In a conversation, the sentence to correct is the user's last turn."""
    turns = [str(turn.get("content") or "") for turn in as_chat(item.input) or [] if turn["role"] == "user"]
    return turns[-1] if turns else item.input
