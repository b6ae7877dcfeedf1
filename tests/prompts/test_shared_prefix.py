"""The text that a judge's prompts share, whose end is marked for the provider's cache."""

import pytest

from saiten.prompts.judging import JudgePrompt
from saiten.prompts.suite import built_in_suites, load_suite
from saiten.schemas.records import Case, Item


def shared_text(name, language="en", own_prompt=None, examples=""):
    suite = load_suite(built_in_suites()[name], name)
    scenario = next(iter(suite.scenarios))
    prompt = JudgePrompt(suite, "judge", scenario, language, own_prompt)
    cases = [Case(Item(n, scenario, language, f"Question {n}?", reference=[n]), "app", f"Answer {n}.") for n in "12"]
    first, second = (prompt.fill(case, examples=examples) for case in cases)
    assert first.text[: first.shared_length] == second.text[: second.shared_length]
    return first.text[: first.shared_length], prompt.rubrics


@pytest.mark.parametrize("name", built_in_suites())
def test_the_rubrics_and_the_examples_are_shared_in_every_built_in_suite(name):
    for language in ("en", "ja"):
        for examples in ("", "Scored examples."):
            text, rubrics = shared_text(name, language, examples=examples)
            assert rubrics
            assert all(words in text for words in (*rubrics, examples))


@pytest.mark.parametrize(
    ("template", "ending"),
    [
        ("Be strict. {{ rubrics }} Up to {{ scale.max }} for {a}: {{ response }}", "Up to 5 for {a}:"),
        ("Item {{ item_id }}. {{ rubrics }} {{ response }}", "Item"),
        ("Be strict.{% if reference %}{{ reference }}{% endif %}{{ response }}", "Be strict."),
    ],
)
def test_an_own_template_is_shared_up_to_what_differs(template, ending):
    assert shared_text("rag", own_prompt=template)[0].endswith(ending)
