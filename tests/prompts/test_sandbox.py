import pytest
from jinja2 import Environment

from saiten.errors import InputError
from saiten.prompts.templates import render, variables_of
from support.projects import SUITE, served

VALUES = {
    "text": "One two\nthree",
    "turns": [{"role": "user", "content": "Hi", "turns": []}, {"role": "assistant", "content": "Ho", "turns": []}],
}
LOOP = "{% for i in range(99999) %}"
DOUBLING = "{% set n = namespace(v=START) %}{% for i in range(99) %}{% set n.v = STEP %}{% endfor %}{{ n.v }}"


@pytest.mark.parametrize(
    "source",
    [
        "{% for t in turns if t.role != 'x' %}{{ loop.index }}. {{ t['content'] }}{% else %}None{% endfor %}",
        "{% for t in turns recursive %}{{ t.role }}{{ loop(t.turns) }}{{ loop.cycle('a', 'b') }}{% endfor %}",
        "{% for key, value in turns[0].items() %}{{ key }}{% endfor %} {{ text[1:3] }}",
        "{{ turns | selectattr('role', 'eq', 'user') | map(attribute='content') | map('upper') | join(', ') }}",
        "{% macro box(a, b=2) %}[{{ a }}{{ b }}{{ caller() }}]{% endmacro %}{% call box(1) %}x{% endcall %}",
        "{% set n = namespace(v=0) %}{% for t in turns %}{% set n.v = n.v + 1 %}{% endfor %}{{ n.v }}",
        "{% set a, b = 1, 2 %}{% set c | upper %}x{% endset %}{% filter indent(2) %}{{ text ~ c }}{% endfilter %}",
        "{{ absent | default('none') }} {{ absent is defined }} {{ turns[0].absent is defined }}",
        "{{ '%5.2f of 123456' % 1.5 }} {{ '{:>4}'.format(7) }} {{ '%s' | format(text) }} {{ 7 % 4 }}",
        "{{ text | replace('two', '2') | truncate(100000) | trim }} {{ ', '.join(text.split()) }}",
        "{{ '-' * 20 }} {{ 5000 * 5000 }} {{ 2 ** 10 }} {{ 2.567 | round(1) }}",
        "{% for i in range(100) %}{% for j in range(100) %}{{ i * j }}{% endfor %}{% endfor %}",
    ],
)
def test_an_ordinary_template_gives_what_plain_jinja_gives(source):
    assert render(source, VALUES) == Environment().from_string(source).render(VALUES).strip()
    assert variables_of(source) <= {*VALUES, "absent"}


def test_the_longest_cell_fits_and_each_filling_has_its_own_allowance():
    for _ in range(5):
        assert len(render("Q: {{ text }}", {"text": "x" * 16_000_000})) == 16_000_003


@pytest.mark.parametrize(
    "source",
    [
        LOOP * 3 + "{% endfor %}" * 3,
        LOOP + "{% for c in 'x' * 99999 if false %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
        "{% set held %}" + LOOP + "x" * 9999 + "{% endfor %}{% endset %}",
        DOUBLING.replace("START", "'x'").replace("STEP", "n.v ~ n.v"),
        DOUBLING.replace("START", "[]").replace("STEP", "[n.v, n.v]"),
        DOUBLING.replace("START", "3").replace("STEP", "n.v * n.v"),
        "{{ 9 ** (9 ** 9) }}",
        "{{ (((9 ** 64) ** 64) ** 64) ** 64 }}",
        "{{ 'x' * 10 ** 10 }}",
        "{{ 'x' | center(9999999999) }}",
        "{{ ['x'] | map('center', 9999999999) | first }}",
        "{{ 'x'.ljust(9999999999) }}",
        "{{ 1 | round(-999999999) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:{}}'.format(1, 9999999999) }}",
        "{{ ('x' * 999999) | replace('x', 'y' * 999999) }}",
        "{{ range(99999) | join('y' * 999999) }}",
    ],
    ids=lambda source: source[:60],
)
def test_a_template_that_would_not_end_or_would_fill_the_memory_is_stopped(source):
    with pytest.raises(InputError, match=r"cannot be filled: .*(steps|too large|9,999|recursion)"):
        render(source, {})


def test_an_endless_judge_prompt_is_refused_with_its_line_before_any_call(folder, provider):
    folder.write("suite.yaml", {"judge_prompt": "{{ response }}" + LOOP * 2 + "{% endfor %}" * 2} | SUITE)
    folder.write_items(1)
    folder.configure(models=served(provider, "a", "judge"), systems=["a"], judging={"judges": ["judge"]})
    assert "suite.yaml:1: judge_prompt: the template cannot be filled" in folder.run(code=2).err
    assert not provider.requests
