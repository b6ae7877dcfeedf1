"""The export that a student learns from, and the items that are held out of it."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...errors import InputError
from ...schemas.base import hash_text, hash_value
from ...warehouse.manifest import Manifest
from ...warehouse.newest import newest_first
from ...warehouse.store import Warehouse

_HOLD_OUT_ONE_IN = 10
_MOST_HELD_OUT = 500


@dataclass(frozen=True)
class TrainingSet:
    """An export's SFT rows. `item_ids` has each line's item."""

    warehouse: Warehouse
    run: Manifest
    file: str
    item_ids: list[str]
    teachers: list[str]
    digest: str
    episodes: frozenset[str] = frozenset()  # the items whose lines are episodes

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        with self.warehouse.open(self.file) as file:
            for number, (item_id, line) in enumerate(zip(self.item_ids, file, strict=True), 1):
                try:
                    row = json.loads(line)
                    is_chat = len(row["messages"]) > 1 and row["messages"][-1]["role"] == "assistant"
                except (ValueError, LookupError, TypeError):
                    row = {}
                    is_chat = False
                if not is_chat:
                    raise InputError(
                        f"{self.warehouse.url(self.file)}:{number}: is not a conversation that ends with the "
                        "assistant's answer. Restore the file, or delete it and export again with: saiten run"
                    )
                messages = row["messages"]
                # Only a row's last turn is learnt, and an agent must learn its calls too.
                for end in range(1 if item_id in self.episodes else len(messages), len(messages) + 1):
                    if end > 1 and messages[end - 1]["role"] == "assistant":
                        yield item_id, row | {"messages": messages[:end]}


def find_training_set(warehouse: Warehouse, run_name: str | None) -> TrainingSet:
    """The named run's export, or the latest."""
    run = _find_exporting_run(warehouse, run_name)
    folder = run.state.export.folder
    file = f"{folder}/sft.jsonl"
    rows = [row for row in warehouse.rows(run, "export_rows") if row["format"] == "sft"]
    rows.sort(key=lambda row: row["line"])
    item_ids = [row["item_id"] for row in rows]
    if len(set(item_ids)) < 2:
        raise InputError(
            f"The export of run {run.title} has SFT rows for {len(set(item_ids))} of the train items. Training takes "
            "two or more, since some are held out.\nList sft under export.formats, set items.test below the number "
            "of items, and run again."
        )
    if "sft.jsonl" not in warehouse.names_in(folder):
        raise InputError(f"{warehouse.url(file)} is missing. Export again with: saiten run")
    digest = hashlib.sha256()
    n_lines = 0
    with warehouse.open(file) as lines:
        for line in lines:
            digest.update(line)
            n_lines += 1
    if n_lines != len(rows):
        raise InputError(
            f"{warehouse.url(file)} has {n_lines:,} lines, but {len(rows):,} were exported, so its rows cannot be "
            "traced to their items. Restore the file, or delete it and export again with: saiten run"
        )
    teachers = sorted({row["teacher"] for row in rows})
    responses = warehouse.rows(run, "responses", ["item_id", "ending"])
    episodes = frozenset(row["item_id"] for row in responses if row["ending"])
    return TrainingSet(warehouse, run, file, item_ids, teachers, hash_value([digest.hexdigest(), item_ids]), episodes)


def _find_exporting_run(warehouse: Warehouse, name: str | None) -> Manifest:
    run = warehouse.find_run(name)
    if name is None:
        exporting = [other for other in newest_first(warehouse.runs()) if "export" in other.stages]
        complete = [other for other in exporting if other.status == "complete" and other.is_mainline]
        if exporting and not complete:
            raise InputError(
                "No complete manual or scheduled run has an export. To train on that of the "
                f"{exporting[0].status} {exporting[0].kind} run, add: --run {exporting[0].run_id}"
            )
        run = complete[0] if complete else run
    run.require_texts("trained on")
    if "export" not in run.stages:
        raise InputError(f"Run {run.title} has no export. Add `export:` to the project file, then: saiten run")
    return run


def hold_out(item_ids: list[str]) -> set[str]:
    """About a tenth of the items, by a hash of the id, so that an item stays held out when the export changes."""
    places = {item_id: int(hash_text("validation", item_id)[:8], 16) / 16**8 for item_id in item_ids}
    share = sum(place < 1 / _HOLD_OUT_ONE_IN for place in places.values())
    return set(sorted(places, key=places.__getitem__)[: min(max(share, 1), len(places) - 1, _MOST_HELD_OUT)])
