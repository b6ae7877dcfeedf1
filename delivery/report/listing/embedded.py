"""The responses that a report holds: each system's worst first, item by item, up to a size limit."""

import heapq
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import Any

from ....schemas.base import to_json
from ....schemas.images import without_images
from ....schemas.records import readable_input
from ....schemas.suite import OVERALL
from ....warehouse.sql import literal
from ...results import Run
from ...wording import count
from ..assets import script_json
from ..sections.blocks import Row, clip

MOST_RESPONSES = 5000
_MOST_CHARACTERS, _MOST_REASON_CHARACTERS, _MOST_JSON_CHARACTERS = 8000, 1500, 40_000

# What `responses.js` gets of each table, after the item's id.
COLUMNS = {
    "items": ["scenario", "language", "input", "context", "reference"],
    "responses": [
        *("system", "response_id", "response", "tool_calls", "finish_reason", "failure"),
        *("contexts", "messages", "metadata", "cost_usd", "latency_ms"),
    ],
    "response_scores": ["system", "score"],
    "final_scores": ["system", "rubric", "score"],
    "scores": ["system", "rubric", "judge", "repeat", "score", "reason", "failure"],
    "label_scores": ["system", "response_id", "rubric", "human_score"],
    "item_metrics": ["system", "metric", "value"],
}


class EmbeddedResponses:
    """Never holds more than `most_bytes`. When it would, the item with the lowest priority is dropped."""

    def __init__(self, run: Run, most_bytes: int) -> None:
        self._run, self._bytes_left = run, most_bytes
        self._metric = None
        if "response_scores" not in run.manifest.parts:
            self._metric = next((row["metric"] for row in run.rows("metrics", ["metric"])), None)
        # One buffer an item, since each of orjson's results keeps kilobytes of spare memory.
        self._rows = {item_id: bytearray() for item_id in self._rank_items()}
        judges = run.final_scorers()
        self._load("items", split=["test"], is_kept=[True])
        self._rows = {item_id: rows for item_id, rows in self._rows.items() if rows}
        only = {"scores": {"judge": judges}, "label_scores": {"stage": ["judge"], "judge": judges[:1]}}
        for table in list(COLUMNS)[1:]:
            self._load(table, **only.get(table, {}))

    def _scan(self, table: str, columns: list[str], **wanted: list[Any]) -> Iterator[Row]:
        return self._run.warehouse.rows_where(self._run.manifest, table, ["item_id", *columns], **wanted)

    def _values(self) -> Iterator[tuple[str, str, float | None]]:
        """Item, system and what ranks the response, which is None for a failure."""
        if "response_scores" in self._run.manifest.parts:
            for row in self._scan("response_scores", ["system", "score"], split=["test"]):
                yield row["item_id"], row["system"], row["score"]
        elif self._metric:
            for row in self._scan("item_metrics", ["system", "value"], metric=[self._metric]):
                yield row["item_id"], row["system"], row["value"]
        else:
            rows = self._scan("responses", ["system", "failure"])
            yield from ((row["item_id"], row["system"], None) for row in rows if row["failure"])

    def _rank_items(self) -> list[str]:
        """Each system's lowest scores and its failures take turns, so that neither crowds the other out."""
        systems = {row["system"] for row in self._run.warehouse.rows(self._run.manifest, "responses", ["system"])}
        most = max(1, MOST_RESPONSES // max(1, len(systems)))
        worst: dict[tuple[bool, str], list[tuple[float, str]]] = defaultdict(list)
        for item_id, system, value in self._values():
            heap = worst[value is None, system]
            (heapq.heappush if len(heap) < most else heapq.heappushpop)(heap, (-(value or 0), item_id))
        turns = zip_longest(*(sorted(worst[key], reverse=True) for key in sorted(worst)))
        ranked = dict.fromkeys(entry[1] for turn in turns for entry in turn if entry)
        self._n_items = 0
        for row in self._scan("items", [], split=["test"], is_kept=[True]):
            self._n_items += 1
            if len(ranked) < most:
                ranked.setdefault(row["item_id"])
        return list(islice(ranked, most))

    def _load(self, table: str, **wanted: list[Any]) -> None:
        columns, code = COLUMNS[table], list(COLUMNS).index(table)
        for row in self._scan(table, columns, item_id=list(self._rows), **wanted):
            if (rows := self._rows.get(row["item_id"])) is None:
                continue
            piece = b"," + script_json([code, row["item_id"], *(_clipped(name, row.get(name)) for name in columns)])
            rows += piece
            self._bytes_left -= len(piece)
            while self._bytes_left < 0 and self._rows:
                self._bytes_left += len(self._rows.popitem()[1])

    def json(self) -> Iterator[bytes]:
        run, codes = self._run, [*self._run.scales(), OVERALL]
        by_judge = [code for code in codes if run.scale_of(code).is_pass_fail]
        by_people = [code for code in codes if run.label_scale_of(code).is_pass_fail]
        about = {"columns": COLUMNS, "metric": self._metric, "pass_fail": {"judge": by_judge, "people": by_people}}
        yield b'{"about":' + script_json(about) + b',"rows":['
        for number, rows in enumerate(self._rows.values()):
            yield bytes(rows if number else rows[1:])
        yield b"]}"

    def describe(self) -> str:
        """What is here and what was left out."""
        shown, left_out = len(self._rows), self._n_items - len(self._rows)
        held = f"This file holds the responses to every test item ({shown:,})."
        if left_out:
            held = (
                f"To stay small, this file holds the responses to {shown:,} of {count(self._n_items, 'test item')}, "
                f"each system's worst and its failures first, and leaves out {left_out:,}. This is not a random "
                "sample, and the search sees only them. The figures above count every response."
            )
        return f"{held} Very long texts are cut. In `saiten sql`, this gives every response whole, train items too:"

    def query(self) -> str:
        return (
            "select item_id, system, score, input, response, tool_calls, failure\n"
            "from responses join items using (run_id, item_id)\n"
            "left join response_scores using (run_id, item_id, system)\n"
            f"where run_id = {literal(self._run.run_id)} order by score"
        )


def _clipped(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [clip(one, _MOST_CHARACTERS) for one in without_images(value)]
    if not isinstance(value, str):
        return value
    if name in ("context", "messages") and (len(value) > _MOST_CHARACTERS or "image" in value):
        # The texts inside are cut, so that it stays JSON and the page can show it turn by turn.
        return clip(to_json(_clip_inside(without_images(json.loads(value)))), _MOST_JSON_CHARACTERS)
    text = readable_input(value) if name == "input" else without_images(value)
    return clip(text, _MOST_REASON_CHARACTERS if name == "reason" else _MOST_CHARACTERS)


def _clip_inside(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _clip_inside(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_clip_inside(one) for one in value]
    return clip(value, _MOST_CHARACTERS // 2) if isinstance(value, str) else value
