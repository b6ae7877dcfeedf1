"""The order in which items are drawn for people to label."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ...schemas.base import hash_text


def draw_order(items: Iterable[tuple[str, str, str]]) -> Iterator[str]:
    """Order (id, scenario, language) items so that the first N ids are always a stratified random sample.

    The order comes from a hash of the id, so a later draw continues an earlier one. Each scenario comes once before
    any comes twice, since a system's score needs them all.
    """
    waiting: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    sizes: Counter[tuple[str | None, str | None]] = Counter()  # None stands for all
    for item_id, scenario, language in sorted(items, key=lambda item: hash_text("review", item[0]), reverse=True):
        waiting[scenario][language].append(item_id)
        sizes.update(_groups(scenario, language))
    taken: Counter[tuple[str | None, str | None]] = Counter()

    def shortfall(scenario: str | None, language: str) -> float:
        share = sizes[scenario, language] / sizes[scenario, None]
        return share * (taken[scenario, None] + 1) - taken[scenario, language]

    turns = (
        (turn > 0, (turn + 0.5) / sizes[name, None], name) for name in waiting for turn in range(sizes[name, None])
    )
    for *_, scenario in sorted(turns):
        left = (language for language, ids in waiting[scenario].items() if ids)
        _, language = max((shortfall(scenario, one) + shortfall(None, one), one) for one in left)
        taken.update(_groups(scenario, language))
        yield waiting[scenario][language].pop()


def _groups(scenario: str, language: str) -> list[tuple[str | None, str | None]]:
    return [(scenario, language), (scenario, None), (None, language), (None, None)]
