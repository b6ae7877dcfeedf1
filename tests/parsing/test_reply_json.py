import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saiten.parsing.loose_json import find_json, scan_json
from saiten.parsing.reply_json import Unreadable, read_fields


def read_question(spelling):
    return read_fields(f'{{"question": "{spelling}"}}', "stop", ["question"])["question"]


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{1}{2} \times \beta",
        r"$E = h\nu$, where \nu is the frequency",
        r"\left( x \right) \rightarrow \rho \neq \nabla \theta",
        r"\underline{x} and \(\sqrt{2}\), \alpha\,\%",
        r"$x \to 0$, $x\ne 0$, $A^\top$, \text{kg}, \tan x",
        r"\begin{cases} \boxed{1} \forall",
    ],
)
def test_latex_survives_with_one_backslash_or_two(latex):
    assert read_question(latex) == latex
    assert read_question(latex.replace("\\", "\\\\")) == latex


@pytest.mark.parametrize(
    "text",
    [
        'One\nnext\ttab\r\nuse "it"\never',
        "Pick:\nd) four\ne) five\ni. one\ne.g. this",
        "def f():\n\ttext = 1\n\ttop = 2\ni = 0\nu = 3",
        "Let:\nu be a vector.\n$$\nu = 3\n$$",
        "日本語\n😀 C:\\new\\table",
    ],
)
def test_real_escapes_still_work(text):
    assert read_question(json.dumps(text)[1:-1]) == text


def test_latex_and_escapes_mix():
    assert read_question(r"Find:\n\frac{a}{b}\n\theta") == "Find:\n\\frac{a}{b}\n\\theta"


def test_other_values_become_readable_text():
    item = {"a": {"名前": ["太郎", 1.5]}, "b": 0, "c": False, "d": 2**70 + 1}
    assert read_fields(json.dumps(item), "stop", list(item)) == {
        "a": '{"名前": ["太郎", 1.5]}',
        "b": "0",
        "c": "false",
        "d": str(2**70 + 1),
    }


@pytest.mark.parametrize(
    "content",
    [
        '<think>{"question": "Draft", "model_answer": "x"}</think>```json\n{"question": "Q", "model_answer": "A"}\n```',
        "Here: {'Question': 'Q', 'Model Answer': 'A', 'extra': 1,} Enjoy!",
        '{"items": [{"question": "Q", "model_answer": "A"}]}',
    ],
)
def test_an_item_is_found_however_it_is_wrapped(content):
    assert read_fields(content, "stop", ["question", "model_answer"]) == {"question": "Q", "model_answer": "A"}


@pytest.mark.parametrize(
    ("content", "finish_reason", "kind"),
    [
        ('{"q": "Why?", "a": "Beca', "length", "truncated"),
        ('{"q": "Why?", "a": "Beca', "stop", "unreadable"),
        ('{"q": "Why?", "a": <answer>}', "stop", "unreadable"),
        ('{"q": "Why?"}', "stop", "missing"),
        ('{"q": "Why?", "a": " "}', "stop", "missing"),
        ('{"q": "Why?", "a": []}', "stop", "missing"),
        ('{"q": "Why?", "a": "1", "a": "2"}', "stop", "conflicting"),
        ("I cannot.", "stop", "unreadable"),
        (None, "stop", "empty"),
        (None, "content_filter", "filtered"),
    ],
)
def test_an_incomplete_item_is_refused(content, finish_reason, kind):
    with pytest.raises(Unreadable) as caught:
        read_fields(content, finish_reason, ["q", "a"])
    assert caught.value.kind == kind


TEXTS = st.text("{}[]\"',:\\/* \nx1日｝“", max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**60), 2**60) | st.floats(0.001, 1e9) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(TEXTS, VALUES, min_size=1, max_size=3), st.sampled_from([None, 2]), st.booleans())
def test_both_parsers_read_valid_json_as_it_was_written(value, indent, ensure_ascii):
    text = json.dumps(value, indent=indent, ensure_ascii=ensure_ascii)
    assert [found.value for found in find_json(text)] == [found.value for found in scan_json(text)] == [value]
