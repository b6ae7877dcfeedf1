"""The collect stage of a project whose logs hold both the requests and the responses."""

from collections.abc import Iterator

from ..schemas.records import Item
from .collect import collect
from .stage import Stage


def collect_logged_responses(stage: Stage) -> None:
    """Traffic may be split between systems, so a logged system was asked only the requests on its own lines."""
    inputs = stage.run.inputs

    def pairs() -> Iterator[tuple[Item, str]]:
        items = inputs.scratch.items("test")
        return ((item, name) for item in items for name in inputs.systems if inputs.is_asked(item.item_id, name))

    for _ in collect(stage, pairs(), sum(1 for _ in pairs()), stage.run.is_fresh):
        pass
