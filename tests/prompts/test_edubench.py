"""The built-in edubench suite is complete in three languages, and keeps its answers from the systems."""

import math
import re
from importlib.resources import files

import pytest
import yaml
from jinja2 import Environment, StrictUndefined, meta

from saiten.schemas.suite import Suite

SUITE = Suite.model_validate(
    yaml.safe_load((files("saiten.prompts") / "suites" / "edubench.yaml").read_text(encoding="utf-8"))
)
JINJA = Environment(undefined=StrictUndefined)
LANGUAGES = ["en", "zh", "ja"]
ALLOCATION = {
    "QA": "IFTC CRSC BFA RPR",
    "EC": "IFTC SEI BFA RPR EICP CSI MGP",
    "IP": "IFTC CRSC SEI BFA DKA RPR CSI HOTS",
    "PLS": "IFTC SEI PAS",
    "ES": "IFTC RTC SEI MGP PAS",
    "QG": "IFTC CRSC BFA DKA CSI HOTS",
    "AG": "IFTC CRSC BFA RPR EICP MGP",
    "TMG": "IFTC RTC CRSC BFA DKA CSI HOTS",
    "PCC": "IFTC CRSC SEI PAS HOTS",
}
QUESTION_FIELDS = {
    "QA": {"question"},
    "EC": {"question", "original_answer"},
    "IP": {"question"},
    "PLS": {"student_profile"},
    "ES": {"dialogue"},
    "QG": {"knowledge_point"},
    "AG": {"question", "student_answer"},
    "TMG": {"knowledge_point"},
    "PCC": {"student_profile"},
}
RUBRIC_NAMES = {
    "IFTC": ("Instruction Following & Task Completion", "指令遵循与任务完成"),
    "RTC": ("Role & Tone Consistency", "角色与口吻一致性"),
    "CRSC": ("Content Relevance & Scope Control", "内容相关性与范围控制"),
    "SEI": ("Scenario Element Integration", "场景要素融合度"),
    "BFA": ("Basic Factual Accuracy", "基础事实准确性"),
    "DKA": ("Domain Knowledge Accuracy", "领域知识专业性"),
    "RPR": ("Reasoning Process Rigor", "推理过程严谨性"),
    "EICP": ("Error Identification & Correction Precision", "错误识别与纠正精确性"),
    "CSI": ("Clarity, Simplicity & Inspiration", "清晰易懂与表达启发"),
    "MGP": ("Motivation, Guidance & Positive Feedback", "激励引导与积极反馈"),
    "PAS": ("Personalization, Adaptation & Learning Support", "个性化适应与学习支持"),
    "HOTS": ("Higher-Order Thinking & Skill Development", "促进高阶思维与能力发展"),
}
CRITERIA = SUITE.rubrics | SUITE.all_rubrics("quality")

each_scenario = pytest.mark.parametrize("code", ALLOCATION)
each_language = pytest.mark.parametrize("language", LANGUAGES)


def all_texts():
    yield SUITE.description
    for rubric in CRITERIA.values():
        yield from (rubric.name, rubric.description, *rubric.bands.values())
    for axis in SUITE.axes.values():
        yield from axis.values()
    for scenario in SUITE.scenarios.values():
        yield from (scenario.name, scenario.description, scenario.prompt, scenario.generate.prompt)


def variables(template):
    return meta.find_undeclared_variables(JINJA.parse(template))


def first_context(scenario, language):
    return {axis: next(iter(SUITE.axes[axis].values()))[language] for axis in scenario.generate.axes}


def test_the_grid_has_2520_contexts_a_language():
    sizes = {name: len(axis) for name, axis in SUITE.axes.items()}
    contexts = {code: math.prod(sizes[axis] for axis in s.generate.axes) for code, s in SUITE.scenarios.items()}
    assert sizes == {"subject": 35, "difficulty": 3, "question_type": 3, "anxiety": 4}
    assert contexts == dict.fromkeys(ALLOCATION, 315) | {"ES": 420, "PLS": 105, "PCC": 105}
    assert sum(contexts.values()) == 2520


def test_the_51_allocations_are_the_papers():
    assert {code: " ".join(s.rubrics) for code, s in SUITE.scenarios.items()} == ALLOCATION
    assert sum(len(s.rubrics) for s in SUITE.scenarios.values()) == 51


def test_rubrics_keep_the_names_that_label_files_use():
    assert {code: (r.name["en"], r.name["zh"]) for code, r in SUITE.rubrics.items()} == RUBRIC_NAMES


def test_every_rubric_and_criterion_has_five_bands():
    for code, rubric in CRITERIA.items():
        assert list(rubric.bands) == ["9-10", "7-8", "5-6", "3-4", "1-2"], code


def test_each_scenario_adds_a_quality_criterion_of_its_own():
    assert list(SUITE.quality) == ["language_quality", "content_quality"]
    assert [len(s.quality) for s in SUITE.scenarios.values()] == [1] * 9
    assert len(CRITERIA) == 12 + 2 + 9


def test_every_text_is_in_three_languages_and_two_are_the_default():
    assert SUITE.languages == ["en", "zh"]
    for text in all_texts():
        # An unquoted comma in a flow mapping would show here as a fourth key.
        assert list(text) == LANGUAGES, text
        assert text["en"].strip() and text["en"].isascii(), text
        assert re.search("[一-鿿]", text["zh"]) and not re.search("[ぁ-ヺ]", text["zh"]), text
        assert re.search("[ぁ-ヺ一-鿿]", text["ja"]), text


@each_language
def test_no_two_values_of_an_axis_read_alike(language):
    for name, axis in SUITE.axes.items():
        assert len({text[language] for text in axis.values()}) == len(axis), name


@each_scenario
@each_language
def test_seed_examples_have_exactly_the_fields(code, language):
    generate = SUITE.scenarios[code].generate
    assert generate.examples[language]
    for example in generate.examples[language]:
        assert list(example) == generate.fields
        assert all(isinstance(value, str) and value.strip() for value in example.values())


@each_scenario
@each_language
def test_generation_prompt_uses_every_axis_and_describes_every_field(code, language):
    scenario = SUITE.scenarios[code]
    context = first_context(scenario, language)
    prompt = JINJA.from_string(scenario.generate.prompt[language]).render(context)
    assert all(value in prompt for value in context.values())
    assert re.findall(r"^([a-z_]+)[:：]", prompt, re.MULTILINE) == scenario.generate.fields


@each_scenario
@each_language
def test_task_prompt_shows_the_question_and_asks_for_the_hidden_fields(code, language):
    scenario = SUITE.scenarios[code]
    template, example = scenario.prompt[language], scenario.generate.examples[language][0]
    assert variables(template) - set(scenario.generate.axes) == QUESTION_FIELDS[code]
    assert variables(template) == variables(scenario.prompt["en"])

    prompt = JINJA.from_string(template).render(first_context(scenario, language) | example)
    assert all(example[field] in prompt for field in QUESTION_FIELDS[code])
    hidden = [field for field in scenario.generate.fields if field not in QUESTION_FIELDS[code]]
    assert re.findall(r'"([a-z_]+)"', template) == hidden
