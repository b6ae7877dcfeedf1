import pytest
from jinja2 import Environment

from saiten.errors import InputError
from saiten.prompts.templates import render, variables_of
from support.projects import SUITE, served

VALUES = {
    "text": "One two\nthree",
    "turns": [{"role": "user", "content": "Hi", "turns": []}, {"role": "assistant", "content": "Ho", "turns": []}],
}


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


def test_a_filter_that_yields_values_gives_a_list():
    assert render("{{ turns | map(attribute='content') }}", VALUES) == render("{{ ['Hi', 'Ho'] }}", {})
    assert render("{{ turns | selectattr('role', 'eq', 'user') | length }}", VALUES) == "1"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
        ("{{ range(10 ** 9) | length }}", "Range too big"),
        ("{{ turns.append(1) }}", "unsafe"),
        ("{{ absent }}", "'absent' is undefined"),
        ("{{ 1 / 0 }}", "division by zero"),
    ],
)
def test_a_template_that_fails_gives_its_cause(source, cause):
    with pytest.raises(InputError, match=f"cannot be filled: .*{cause}"):
        render(source, VALUES)


def test_a_judge_prompt_that_the_sandbox_forbids_is_refused_with_its_line_before_any_call(folder, provider):
    folder.write("suite.yaml", {"judge_prompt": "{{ response['__class__'] }}"} | SUITE)
    folder.write_items(1)
    folder.configure(models=served(provider, "a", "judge"), systems=["a"], judging={"judges": ["judge"]})
    assert "suite.yaml:1: judge_prompt: the template cannot be filled" in folder.run(code=2).err
    assert not provider.requests
