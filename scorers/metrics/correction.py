"""The metrics of grammatical error correction."""

from collections import Counter
from collections.abc import Sequence

from ...schemas.messages import last_user_message
from ...schemas.records import Case, Item, weigh_trials
from ...stats.gleu import corpus_gleu, count_failure, count_matches, sentence_gleu
from ...stats.tokens import tokenise_alike
from .errant_edits import count_edits, count_worst_edits, find_edits, score_counts, weigh_counts

ERRANT_NAMES = ("errant_precision", "errant_recall", "errant_f05")


def has_reference(item: Item) -> bool:
    return bool(item.reference)


def has_english_reference(item: Item) -> bool:
    return has_reference(item) and item.language.replace("_", "-").partition("-")[0] == "en"


def measure_gleu(responses: Sequence[Case]) -> list[tuple[float, Sequence[float]]]:
    sentences = []
    for case in responses:
        source, output, *references = _tokenise(case)
        matches = count_failure(source, references) if case.failure else count_matches(source, output, references)
        sentences.append(matches)
    weighted = [matches * weight for matches, weight in zip(sentences, weigh_trials(responses), strict=True)]
    return [(corpus_gleu(weighted), [sentence_gleu(matches) for matches in sentences])]


def measure_errant(responses: Sequence[Case]) -> list[tuple[float, Sequence[float]]]:
    """A sentence's own figures use its best reference, so that they do not move when another sentence changes."""
    sentences = []
    of_failures = Counter[str]()
    each = []
    for case, weight in zip(responses, weigh_trials(responses), strict=True):
        source, output, *references = _tokenise(case)
        wanted = find_edits(source, references)
        if case.failure:
            of_failures += weigh_counts(count_worst_edits(source, wanted), weight)
            each.append((0.0, 0.0, 0.0))
        else:
            made = find_edits(source, [output])
            sentences.append((made, wanted, weight))
            each.append(score_counts(count_edits([(made, wanted, 1)])))
    whole = score_counts(count_edits(sentences) + of_failures) if sentences else (0.0, 0.0, 0.0)
    return list(zip(whole, zip(*each, strict=True), strict=True))


def _tokenise(case: Case) -> list[list[str]]:
    """The source, the output and then the references."""
    return tokenise_alike([_source(case.item), case.response or "", *case.item.reference])


def _source(item: Item) -> str:
    """In a conversation, the sentence to correct is the user's last turn."""
    return last_user_message(item.messages).text
