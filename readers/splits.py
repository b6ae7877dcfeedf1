"""Sampling a file's items, and splitting them into test and train."""

from collections import defaultdict
from itertools import zip_longest

from ..errors import InputError
from ..schemas.base import hash_text
from ..schemas.project import Items
from .scratch import Scratch


def sample_and_split(settings: Items, scratch: Scratch) -> None:
    """Both use a hash of the id, so they are the same on every run and whatever the order of the file."""
    if settings.sample:
        ranked = sorted((row[0] for row in scratch.outline()), key=lambda item_id: hash_text("sample", item_id))
        scratch.set_aside(ranked[settings.sample :])
    if not settings.test:
        scratch.set_splits([], "test")
        return
    strata: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item_id, scenario, language, split in scratch.outline():
        if not split:
            strata[scenario, language].append(item_id)
    columns = [sorted(strata[key], key=lambda item_id: hash_text("test", item_id)) for key in sorted(strata)]
    in_turn = [item_id for row in zip_longest(*columns) for item_id in row if item_id]
    wanted = settings.test - scratch.count_items("test")
    if not 0 <= wanted <= len(in_turn):
        raise InputError(
            f"items.test is {settings.test:,}, but the file has {scratch.count_items('test'):,} items marked test and "
            f"{len(in_turn):,} with no split. Change items.test, or remove it."
        )
    scratch.set_splits(in_turn[:wanted], "train")
