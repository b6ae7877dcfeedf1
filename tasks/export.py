"""The export stage: the teachers answer the train items, and their answers become a training set."""

from collections.abc import Callable, Iterator

from ..delivery.wording import count, listed
from ..prompts.asking import question_text, system_messages
from ..readers.scratch import Scratch
from ..schemas.base import to_json
from ..schemas.records import Answer, Item
from ..schemas.suite import Suite
from ..stats.near_copies import find_leaks
from .collect import collect
from .stage import Stage


def find_leaked_items(suite: Suite, scratch: Scratch, among: Callable[[Item], bool] | None = None) -> set[str]:
    """The train items that copy a test item."""
    test = [question_text(suite, item) for item in scratch.items("test")]
    train = {item.item_id: question_text(suite, item) for item in filter(among, scratch.items("train"))}
    originals = find_leaks(list(train.values()), test, exact=suite.near_copy == "exact")
    return {item_id for item_id, original in zip(train, originals, strict=True) if original is not None}


def ask_teachers(stage: Stage, teachers: dict[str, str], leaked: set[str]) -> Iterator[tuple[Item, str, Answer]]:
    scratch = stage.run.inputs.scratch
    train = {row[0]: row[1] for row in scratch.outline() if row[3] == "train"}
    asked = {item_id for item_id, scenario in train.items() if scenario in teachers} - leaked
    if leaked:
        stage.notice("leaked", f"Not exported: {count(len(leaked), 'train item')}, for copying a test item.")
    if untaught := sorted(set(train.values()) - teachers.keys()):
        stage.notice(
            "no_teacher",
            f"Not exported: the train items of {listed(untaught)}. No test item was scored there to find a teacher by.",
        )
    if not asked:
        stage.notice("nothing_to_export", "No train item could be exported. Set items.test below the number of items.")
    pairs = ((item, teachers[item.scenario]) for item in scratch.items("train") if item.item_id in asked)
    return collect(stage, pairs, len(asked))


def write_export(stage: Stage, answers: Iterator[tuple[Item, str, Answer]]) -> None:
    folder = stage.state["folder"] = f"exports/{stage.run.manifest.run_id}"
    stage.state["n_rows"] = 0
    with stage.run.warehouse.writing(f"{folder}/sft.jsonl") as draft, draft.open("w", encoding="utf-8") as file:
        for item, teacher, answer in answers:
            if answer.text and answer.finish_reason not in ("length", "refusal"):
                messages = [*system_messages(stage.suite, item), {"role": "assistant", "content": answer.text}]
                file.write(to_json({"messages": messages}) + "\n")
                stage.write("export_rows", [{"item_id": item.item_id, "format": "sft", "teacher": teacher}])
                stage.state["n_rows"] += 1
