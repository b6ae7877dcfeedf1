"""The distinct texts of a run that people can label, in the order in which they are drawn."""

from collections import defaultdict

from ...errors import InputError
from ...schemas.base import hash_text
from ...schemas.records import input_id_of
from ...warehouse.cases import list_response_ids
from ...warehouse.run import Run
from .order import draw_order


class RunTexts:
    """A text is a response, or for the quality stage a question, and is known by its id."""

    def __init__(self, run: Run, stage: str) -> None:
        if stage == "judge":
            rows = run.rows("items", ["item_id", "scenario", "language"], split=["test"], is_kept=[True])
            places = list_response_ids(run.warehouse, run.manifest)
        else:  # without the items that the judge dropped, its mistakes there would go unseen
            rows = [row for row in run.rows("items") if row["dropped_reason"] in (None, "low_quality")]
            places = [(row["item_id"], None, None, input_id_of(row["input"])) for row in rows]
        self.scenarios: dict[str, str] = {row["item_id"]: row["scenario"] for row in rows}
        self.ids = {
            (item_id, system, trial): text for item_id, system, trial, text in places if item_id in self.scenarios
        }
        of_item = defaultdict(set)
        for (item_id, *_), text in self.ids.items():
            of_item[item_id].add(text)
        order = draw_order((row["item_id"], row["scenario"], row["language"]) for row in rows)
        self.by_item: dict[str, list[str]] = {item_id: sorted(of_item[item_id]) for item_id in order}


def shuffle_key(text: str) -> str:
    """Sorting by it hides which system wrote a text, and gives the same order every time."""
    return hash_text("row", text)


def unknown_scenario(run: Run, scenario: str) -> InputError:
    return InputError(
        f'The run {run.manifest.title} has the scenario "{scenario}", which the suite now lacks, so its rubrics are '
        "unknown. Run the project again, and label that run."
    )
