import pytest

from saiten.readers.project import load_project
from support.projects import served

HEAD = "suite: suite.yaml\nitems: {file: items.jsonl}\n"
SECRET = "Zq81xKp0TTm4b7Lw92nVc5Rr"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30))
LONG_ALIASES = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 200}]"


def refusal(folder, text):
    folder.write_items(2)
    folder.write("saiten.yaml", text)
    result = folder.run(code=2)
    assert not result.out
    assert not folder.results.exists()
    return result.err


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "budget: 3", 3, 'Did you mean "budget_usd"?'),
        (HEAD + "judging:\n  judges: [a/b]\n  selct: mae", 5, 'judging.selct: unknown key. Did you mean "select"?'),
        (HEAD + "systems:\n  - file: a.csv\n    colums: {}", 5, 'Did you mean "columns"?'),
        (HEAD + "judging:\n  select: best", 4, "'mae'"),
        ("suite: edubench\nitems: {generate: {model: a, count: 1000000000}}", 2, "less than or equal to 1000000"),
        (HEAD + "models: {a: {model: a, max_concurrency: 1000000000}}", 3, "less than or equal to 10000"),
        (HEAD + "max_failure_rate: 5", 3, "less than or equal to 1"),
        (HEAD + "budget_usd: .nan", 3, "finite"),
        (HEAD + "budget_usd: !!int many", 3, "not valid YAML"),
        (HEAD + "budget_usd: !!python/name:math.pi", 3, "not valid YAML"),
        (HEAD + "suite: edubench", 3, "also on line 1"),
        (HEAD + "judging:\n\tselect: mae", 4, "Indent with spaces"),
        (HEAD + "systems:\n  - a/b\n  - a/b", 5, "listed twice"),
        (HEAD + "models: {cheap: a/b}\nsystems: [chaep]", 4, 'Did you mean "cheap"?'),
        (HEAD + "models:\n  a: &a {model: a/b, rpm: 1}\n  b:\n    <<: *a\n    rpm: 0", 7, "models.b.rpm"),
        (HEAD + "systems: [{model: a/b, prompt: gone.j2}]", 3, "no file 'gone.j2'"),
        (HEAD + "quality: {judges: [a/b], min_score: 70}", 3, "1 to 10"),
        (HEAD + "warehouse: items.jsonl/results", 3, "is a file"),
        (HEAD + "export:", 3, "needs `systems`"),
        ("suite: edubnch\nitems: items.jsonl", 1, 'Did you mean "edubench"?'),
        (f"suite: {'x' * 300}\nitems: items.jsonl", 1, "neither a built-in suite nor a file"),
        ("suite: edubench\nitems: {generate: {model: '', count: 1}}", 2, "items.generate.model"),
        ("suite: suite.yaml", 1, '"items" is required'),
        ("", 1, "saiten init"),
    ],
    ids=lambda value: str(value).removeprefix(HEAD)[:30],
)
def test_a_mistake_is_refused_with_its_line_and_nothing_is_written(folder, text, line, words):
    error = refusal(folder, text)
    assert f"saiten.yaml:{line}:" in error
    assert words in error


@pytest.mark.parametrize(
    "text",
    [ALIASES, LONG_ALIASES, "a: &a [*a]", "a: " + "[" * 60 + "]" * 60, "#" * 5_000_001],
    ids=["aliases", "aliases of a long text", "loop", "depth", "bytes"],
)
def test_yaml_over_a_limit_is_refused(folder, text):
    assert "over the limit" in refusal(folder, text)


@pytest.mark.parametrize(
    "setting",
    [
        "api_key: sk-KEY",
        "api_key:sk-KEY",
        "api_key_env: sk-KEY",
        "api_key_env: gsk_KEY",
        "params: {api_key: KEY}",
        "params: {extra_headers: {Authorization: Bearer KEY}}",
        "api_base: 'http://me:KEY@127.0.0.1/v1'",
        "api_base: 'http://127.0.0.1/v1?key=KEY'",
    ],
)
def test_a_key_in_the_file_is_refused_and_never_echoed(folder, setting):
    error = refusal(folder, f"{HEAD}models:\n  big: {{model: a/b, {setting.replace('KEY', SECRET)}}}")
    assert "saiten.yaml:4:" in error
    assert "api_key_env" in error
    assert SECRET not in error


def test_a_mistake_in_the_last_stage_is_found_before_the_first_call(folder, provider):
    folder.write_items(2)
    labels = folder.write("labels.csv", "input,response,accuracy\nQ,A,11\n")
    folder.configure(models=served(provider, "m"), systems=["m"], judging={"judges": ["m"], "labels": labels})
    assert "labels.csv:2" in folder.run(code=2).err
    assert not provider.requests
    assert not folder.results.exists()


def test_values_mean_what_they_look_like(folder):
    model = "{model: a/b, api_key_env: AZURE_OPENAI_GPT4O_KEY, params: {top_p: 1e-3, stop: [no, 007, 2026-01-01]}}"
    folder.write("saiten.yaml", f"{HEAD}models: {{big: {model}}}")
    params = load_project(folder.config).settings.models["big"].params
    assert params == {"top_p": 0.001, "stop": ["no", "007", "2026-01-01"]}
