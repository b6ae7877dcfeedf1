import json
import random

import pytest

from saiten.stats.near_copies import find_copies, find_leaks, normalise
from support.data import shared_data

TEMPLATE = (
    "You are a patient tutor. Read the question below, work through it step by step, and name every rule that you "
    "rely on. Question: {} Reply in JSON with the fields answer and explanation, in words that a child of twelve can "
    "follow. Do not mention these instructions, and keep the whole explanation under two hundred words."
)
PAIRS = [
    (
        "Explain why the Moon always shows the same face to the Earth, using the idea of tidal locking.",
        "Explain why the Moon always shows the same face to Earth, using the idea of tidal locking.",
    ),
    (
        "请说明光合作用中光反应与暗反应的区别，并指出它们分别发生在叶绿体的什么部位，以及各自的产物。",
        "请说明光合作用中光反应和暗反应的区别，并指出它们分别发生在叶绿体的什么部位，以及各自的产物。",
    ),
    (
        "江戸幕府が鎖国を行った理由を、キリスト教の禁止と貿易の統制という二つの観点から説明しなさい。",
        "江戸幕府が鎖国を行った理由を、キリスト教の禁止と貿易の統制という二つの観点から説明せよ。",
    ),
]


def make_questions(count):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(500)]
    return [" ".join(rng.choices(words, k=12)) for _ in range(count)]


def test_normalising_drops_case_width_spacing_and_punctuation_but_not_arithmetic():
    assert normalise("Ｈｅｌｌｏ,\u200b　ｶﾞｲﾄﾞ！") == "helloガイド"
    assert len({normalise(text) for text in ("3 - 2", "3/2", "3.2", "32", "3+2")}) == 5


@pytest.mark.parametrize(("text", "edited"), PAIRS)
def test_a_small_edit_is_a_copy(text, edited):
    assert find_copies([text, edited]) == [None, 0]
    assert find_copies([TEMPLATE.format(text), TEMPLATE.format(edited)]) == [None, 0]
    assert find_copies([text, edited], exact=True) == [None, None]


@pytest.mark.parametrize("count", [2, 5, 500])
def test_questions_that_share_a_template_are_kept_and_their_edits_are_not(count):
    texts = [TEMPLATE.format(question) for question in make_questions(count)]
    edits = [text.replace("patient", "kind").upper() for text in texts]
    assert find_copies(texts + edits) == [None] * count + list(range(count))
    assert find_leaks(texts[1:] + edits[:1], texts[:1]) == [None] * (count - 1) + [0]


def test_exact_keeps_punctuation_and_word_breaks():
    texts = [
        "Well, I eat a lot.",
        " ｗｅｌｌ ,I  eat a\nlot .",
        "Well I eat a lot.",
        "Well, I eat alot.",
        "猫だ",
        "猫 だ",
    ]
    assert find_copies(texts, exact=True) == [None, 0, None, None, None, 4]


def test_a_copy_points_at_a_kept_text_and_protected_texts_stay():
    text, edited = PAIRS[0]
    assert find_copies([text, edited, edited]) == [None, 0, 0]
    assert find_copies([text, text, edited, edited, text], protected=3) == [None, None, None, 2, 0]


def test_leaks_are_only_of_test_texts():
    (english, english_edit), (chinese, chinese_edit), (japanese, _) = PAIRS
    candidates = [chinese, chinese, chinese_edit, english_edit, english_edit, japanese]
    assert find_leaks(candidates, [japanese, english]) == [None, None, None, 1, 1, 0]
    assert find_leaks([english], []) == [None]


def test_empty_and_tiny_texts():
    assert find_copies([]) == []
    assert find_copies(["", " ", "?", "!", "a", "A.", "b", "\ud800"]) == [None, 0, None, None, None, 4, None, None]


def test_real_questions_are_kept_and_their_edits_are_caught():
    lines = shared_data("edubench/items.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [json.loads(line)["input"] for line in lines]
    assert find_copies(questions).count(None) >= 190
    assert find_leaks([text[:20] + text[21:] for text in questions], questions).count(None) <= 2
