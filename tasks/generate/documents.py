"""Items from the user's documents: which chunk each is written from, and whether it can be kept."""

import re
from collections import defaultdict
from itertools import zip_longest

from ...prompts.asking import make_input
from ...prompts.evidence import fence
from ...prompts.texts import say, texts
from ...readers.documents import Chunk
from ...readers.items import language_of_script
from ...readers.project import Project
from ...schemas.base import hash_text
from ...schemas.project import Generate
from ...schemas.records import Item
from ...schemas.suite import Suite, in_language
from ...stats.near_copies import normalise
from .seeds import GenerationSeed

_LEAST_QUOTED_BYTES = 12  # a word or two can be found in any text


def make_document_seeds(project: Project, settings: Generate, chunks: list[Chunk]) -> list[GenerationSeed]:
    """A slot's chunk does not depend on `count`. With `test`, half of the chunks or more are for train items alone."""
    ordered = _interleave(chunks, str(settings.seed))
    n_test = project.settings.items.test or 0
    n_test_chunks = min(n_test, max(1, len(ordered) // 2))
    test_chunks = ordered[:n_test_chunks]
    other_chunks = ordered[n_test_chunks:]
    scenarios = settings.scenarios_of(project.suite)
    unmarked = next((code for code in project.suite.languages if not code.startswith(("ja", "zh"))), "en")
    seeds = []
    for position in range(settings.count):
        pool, number = (test_chunks, position) if position < n_test else (other_chunks, position - n_test)
        turn, index = divmod(number, len(pool))
        language = language_of_script(pool[index].text) or unmarked
        seeds.append(GenerationSeed(position, scenarios[position % len(scenarios)], language, turn, {}, pool[index]))
    return seeds


def _interleave(chunks: list[Chunk], seed: str) -> list[Chunk]:
    """One of each document in turn. They are shuffled by their hashes, so that an edit leaves the rest in order."""
    by_source = defaultdict(list)
    for chunk in sorted(chunks, key=lambda chunk: (hash_text(seed, chunk.source), hash_text(seed, chunk.text))):
        by_source[chunk.source].append(chunk)
    return [chunk for turn in zip_longest(*by_source.values()) for chunk in turn if chunk]


def document_task(suite: Suite, seed: GenerationSeed, chunk: Chunk) -> str:
    description = suite.scenarios[seed.scenario].description
    return say(
        "documents.prompt",
        seed.language,
        kind=in_language(description, seed.language) if description else "",
        title=fence("title", f"{chunk.source}\n{chunk.headings}".strip()),
        passage=fence("text", chunk.text),
    )


def make_document_item(suite: Suite, seed: GenerationSeed, chunk: Chunk, fields: dict[str, str]) -> Item:
    context = fields | {"contexts": [chunk.text], "source": chunk.source}
    text = make_input(suite, seed.scenario, seed.language, context | {"input": fields["question"]})
    return Item("", seed.scenario, seed.language, text, context, [fields["answer"]], position=seed.position)


def find_fault(chunk: Chunk, fields: dict[str, str]) -> str | None:
    """Why the item is dropped, as a key of DROP_REASONS."""
    quotation = normalise(fields["quotation"])
    if len(quotation.encode()) < _LEAST_QUOTED_BYTES or quotation not in normalise(chunk.text):
        return "unsupported"
    mention = re.compile("|".join(texts("documents")["mentions_passage"]), re.IGNORECASE)
    if mention.search(fields["question"]) or mention.search(fields["answer"]):
        return "mentions_passage"
    if language_of_script(fields["question"]) not in map(language_of_script, (chunk.text, fields["quotation"])):
        return "wrong_language"
    return None
