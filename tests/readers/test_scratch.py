"""The working copy of a run's inputs."""

import random
import resource
import subprocess
import sys
import tracemalloc

import pytest

from saiten.readers.scratch import Scratch
from saiten.schemas.records import Answer, Item, response_id_of

NAMES_IN_ORDER = ["-1", "0", "a", "b", "2", "2b", "9", "10", "1e2"]


@pytest.mark.parametrize("seed", range(10))
def test_each_trial_is_found_by_each_of_its_keys_whatever_the_order_of_the_rows(seed):
    rng = random.Random(seed)
    scratch = Scratch()
    items = [Item(f"q{number}", "default", "en", f"Question {number}") for number in range(4)]
    rows = [(item, system, name) for item in items for system in "ab" for name in NAMES_IN_ORDER]
    rng.shuffle(rows)
    for item in items:
        scratch.add_item(item)
    for item, system, name in rows:
        assert scratch.answers_with(item, system, "trial_name", name) == []
        answer = Answer(f"{item.item_id} {system} {name}", trial=scratch.count_trials(item.item_id, system))
        scratch.add_answer(item, system, answer, f"line {answer.text}", name)
    scratch.sort_trials()

    for item, system, name in rows:
        answer = Answer(f"{item.item_id} {system} {name}", trial=NAMES_IN_ORDER.index(name))
        words_id = response_id_of(item.input, answer.text, None)
        assert scratch.answer(item.item_id, system, answer.trial) == scratch.answer_named(item, system, name) == answer
        assert scratch.answers_with(item, system, "place", f"line {answer.text}") == [answer]
        assert scratch.answers_with(item, system, "words_id", words_id) == [answer]


def test_changing_a_loaded_item_does_not_change_the_working_copy():
    scratch = Scratch()
    scratch.add_item(Item("q", "default", "en", "Why?", {"topic": ["a"]}))
    scratch.item("q").context["topic"].append("b")
    assert scratch.item("q").context == {"topic": ["a"]}


def test_texts_are_not_held_in_memory():
    scratch = Scratch()
    tracemalloc.start()
    for number in range(100):
        item = Item(str(number), "default", "en", f"{number:100000}")
        scratch.add_item(item)
        scratch.add_answer(item, "a", Answer(f"{number:100000}"), "")
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1_000_000
    assert scratch.answer("42", "a").text.strip() == "42"


@pytest.mark.slow
def test_a_full_temporary_folder_is_named_as_the_cause(folder):
    rows = [{"input": f"Question {number}?", "response": "Words. " * 500} for number in range(200)]
    folder.write("suite.yaml", {"rubrics": {"json": {"check": "json"}}})
    folder.configure(items=folder.write("data.jsonl", rows), systems=[{"name": "ours", "file": "data.jsonl"}])

    done = subprocess.run(
        [sys.executable, "-B", "-m", "saiten", "run"],
        cwd=folder.path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )

    assert done.returncode == 3
    assert "The temporary folder cannot be written" in done.stderr
    assert "Traceback" not in done.stderr
