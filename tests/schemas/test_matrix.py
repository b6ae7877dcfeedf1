"""An entry of `systems` with lists of models and prompts."""

import pytest

from saiten.errors import InputError
from saiten.readers.project import load_project
from saiten.schemas.project import Settings


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ({"model": ["s", "l"], "prompt": ["p/base.j2", "terse.j2"]}, ["s-base", "s-terse", "l-base", "l-terse"]),
        ({"model": ["s", "l"], "prompt": "base.j2"}, ["s", "l"]),
        ({"model": "s", "prompt": ["a.j2"], "system_prompt": [None, "b.md"]}, ["s-a-default", "s-a-b"]),
        ({"name": "v2", "model": ["s", "l"]}, ["v2-s", "v2-l"]),
        ({"name": "v2", "model": "s", "prompt": ["a/p.j2", "b/p.j2"]}, ["v2-a/p.j2", "v2-b/p.j2"]),
        ({"name": "app", "python": "app:f", "system_prompt": ["a.md", "b.md"]}, ["app-a", "app-b"]),
    ],
)
def test_each_combination_has_a_name(entry, names):
    settings = Settings.model_validate({"suite": "gec", "items": "items.csv", "systems": [entry]})
    assert [system.title for system in settings.systems] == names


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("{model: a/z, prompt: lost.j2}", r":7: systems\[1\].prompt: there is no file"),
        ("{model: a/z, promt: p.j2}", r":7: systems\[1\].promt: unknown key"),
        ("model: a/z\n    prompt:\n      - p.j2\n      - lost.j2", r":10: systems\[1\].prompt\[1\]: there is no file"),
        ("{model: [a/z, [a/w]]}", r":7: systems\[1\].model\[1\]: should be a valid string"),
        ("a/y", r':7: systems\[1\]: "a/y" is listed twice'),
        ("{model: []}", "the lists of entry 2 give 0 systems"),
        ("{python: 'app:f', system_prompt: [p.j2]}", r":7: systems\[1\]: give it a `name`"),
    ],
)
def test_a_mistake_in_or_after_a_matrix_is_told_with_its_own_line(tmp_path, last, words):
    (tmp_path / "p.j2").write_text("{{ input }}")
    lines = ["suite: gec", "items: items.csv", "systems:", "  - model:", "    - a/x", "    - a/y", f"  - {last}"]
    (tmp_path / "saiten.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match=words):
        load_project(tmp_path / "saiten.yaml")
