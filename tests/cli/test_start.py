import compileall
import json
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from saiten.cli import scaffold
from saiten.cli.main import dispatch
from saiten.prompts.suite import built_in_suites
from support.projects import SUITE, served, verdict


@pytest.fixture
def saiten(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, with no key set."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def run(*arguments, code=0):
        returned = dispatch([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert returned == code, out + err
        return SimpleNamespace(out=out, err=err)

    return run


def read(path):
    return Path(path).read_text(encoding="utf-8")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def files_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def serve_models(config, provider):
    settings = yaml.safe_load(read(config))
    models = served(provider, *settings["models"], price={"input": 0, "output": 0})
    write(config, yaml.safe_dump(settings | {"models": models}))


@pytest.mark.parametrize("suite", [*built_in_suites(), "custom"])
def test_a_new_project_passes_check_with_no_key(saiten, suite):
    assert "cd 'my project'" in saiten("init", "my project", "--suite", suite).out
    out = saiten("check", "-c", "my project/saiten.yaml").out
    assert f'is valid: suite "{suite}"' in out
    assert "temperature" not in out
    assert read("my project/.gitignore") == "results/\n"


def test_check_warns_of_a_retired_judge_with_no_temperature_and_of_tools_with_reasoning(saiten):
    saiten("init", "--suite", "tool-calling")
    models = {"large": "deepseek/deepseek-chat", "small": "openai/gpt-6-luna"}
    write("saiten.yaml", yaml.safe_dump(yaml.safe_load(read("saiten.yaml")) | {"models": models}))
    warnings = saiten("check").out.partition("Warnings about the models:")[2].split("\n- ")[1:]
    expected = ["luna) takes tools", "chat) was retired on 2026-07-24", "chat) is a judge with no temperature"]
    assert all(words in warning for words, warning in zip(expected, warnings, strict=True))


def test_a_plain_init_runs_at_once_with_no_key(saiten):
    assert "OPENAI_API_KEY" not in saiten("init").out
    assert files_in(".") == [".gitignore", "app.py", "items.csv", "saiten.yaml", "suite.yaml"]
    assert "5 of 5" in saiten("run").out
    failed = saiten("sql", "select item_id, rubric from latest.scores where score = 0", "--format", "json").out
    assert json.loads(failed) == [{"item_id": "refund", "rubric": "correct"}]


def test_the_judge_of_a_plain_init_works_once_uncommented(saiten, provider, monkeypatch):
    saiten("init")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-mock")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    settings, start, judge = read("saiten.yaml").partition("# judging:")
    write("saiten.yaml", settings + re.sub("(?m)^# ", "", start + judge))
    write("suite.yaml", read("suite.yaml").replace("# helpful:", "helpful:"))
    provider.reply = lambda body: verdict(body, 1)
    saiten("run")
    query = "select sum(score) as passed from latest.scores where rubric = 'helpful'"
    assert json.loads(saiten("sql", query, "--format", "json").out) == [{"passed": 5}]


@pytest.mark.slow
def test_the_agent_starter_takes_a_model_as_agent_user_and_judge_once_uncommented(saiten, provider, monkeypatch):
    assert "OPENAI_API_KEY" not in saiten("init", "--suite", "agent").out
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-mock")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    settings, start, rest = read("saiten.yaml").replace("# - {", "- {").partition("# user:")
    write("saiten.yaml", settings + re.sub("(?m)^# ", "", start + rest))
    write("suite.yaml", read("suite.yaml").replace("# honest:", "honest:"))
    write("tasks.jsonl", re.sub(r'"turns": \[.*?\], ', "", read("tasks.jsonl")))

    def reply(body):
        if "response_format" in body:
            return verdict(body, 1)
        if "tools" in body:
            return "I cannot help."
        return "###STOP###" if any(message["role"] == "assistant" for message in body["messages"]) else "Hello."

    provider.reply = reply
    assert "luna passes all 2 trials on 25.0% of items" in saiten("run").out


def test_a_plain_init_keeps_an_app_and_says_what_it_must_hold(saiten):
    assert "Add that function" not in saiten("init", "new").out
    write("app.py", "mine")
    assert "Add that function" in saiten("init").out
    assert read("app.py") == "mine"


def test_a_starter_that_pip_has_compiled_is_written_without_its_bytecode(saiten, monkeypatch):
    starters = shutil.copytree(scaffold.STARTERS, Path("installed").absolute())
    compileall.compile_dir(starters, quiet=1)
    monkeypatch.setattr(scaffold, "STARTERS", starters)
    saiten("init", "new")
    assert "__pycache__" not in files_in("new")


def test_check_does_not_name_a_suite_that_has_no_name(saiten):
    saiten("init")
    write("suite.yaml", read("suite.yaml").replace("name: my-app", ""))
    assert "saiten.yaml is valid: 5 items" in saiten("check").out


def test_edubench_needs_only_a_project_file(saiten):
    assert "cd " not in saiten("init", "--suite", "edubench").out
    assert 'suite "edubench"' in saiten("check").out
    assert files_in(".") == [".gitignore", "saiten.yaml"]


def test_the_custom_project_runs(saiten, provider):
    saiten("init", "--suite", "custom")
    serve_models("saiten.yaml", provider)
    provider.reply = lambda body: verdict(body, 1) if "response_format" in body else None  # 1 is on every scale
    assert "2 of 2" in saiten("run").out


@pytest.mark.parametrize(
    ("scenarios", "items"),
    [
        ({"default": {}}, "1 item"),
        ({"a": {"prompt": "{{ question }} {{ tone }}"}, "b": {"prompt": "Fix: {{ input }}"}, "c": {}}, "3 items"),
        ({"a": {"generate": {"prompt": "Write one.", "fields": ["input"]}}}, "20 items"),
    ],
)
def test_a_suite_file_gets_a_project_that_passes_check(saiten, scenarios, items):
    write("suites/採点: #1.yaml", yaml.safe_dump(SUITE | {"scenarios": scenarios}))
    saiten("init", "project", "--suite", "suites/採点: #1.yaml")
    assert f'suite "support", with {items}' in saiten("check", "-c", "project/saiten.yaml").out


@pytest.mark.parametrize(
    ("suite", "message"), [("edubnch", '"edubench"?'), ("costum", '"custom"?'), ("x.yaml", "x.yaml:1")]
)
def test_a_bad_suite_is_explained_and_nothing_is_written(saiten, suite, message):
    write("x.yaml", "rubrics: {}\n")
    assert message in saiten("init", "project", "--suite", suite, code=2).err
    assert not Path("project").exists()


def test_init_refuses_a_folder_with_a_project(saiten):
    write("saiten.yaml", "mine")
    assert "exists already" in saiten("init", "--suite", "custom", code=2).err
    assert (files_in("."), read("saiten.yaml")) == (["saiten.yaml"], "mine")


def test_init_keeps_other_files_and_says_so(saiten):
    write(".gitignore", "mine")
    write("items.csv", "mine")
    out = saiten("init", "--suite", "custom").out
    assert "Kept  items.csv" in out
    assert ".gitignore lists results/" in out
    assert read(".gitignore") == read("items.csv") == "mine"


def test_a_file_in_place_of_the_folder_is_explained(saiten):
    write("notes", "mine")
    assert "cannot be written" in saiten("init", "notes", code=2).err


@pytest.fixture
def demo(saiten):
    """The demo's project, written but not run."""
    pytest.importorskip("gguf")
    scaffold.start_demo(Path("saiten-demo"))
    return Path("saiten-demo/saiten.yaml")


def test_the_demo_passes_check(saiten, demo):
    assert 'is valid: suite "tutoring"' in saiten("check", "-c", demo).out


def test_the_edit_that_the_demo_describes_passes_check(saiten, demo):
    section = re.compile(r"(?m)^models:\n(?:  .*\n)+")
    (replacement,) = section.findall(scaffold.describe_demo(demo.parent))
    write(demo, section.sub(replacement, read(demo)))
    assert "local/" not in read(demo)
    assert re.search(r"calls to make, for about \$0\.\d+\.\n", saiten("check", "-c", demo).out)


@pytest.mark.slow
def test_the_demo_runs_every_stage_then_reuses_replies_and_keeps_edits(saiten, demo, provider):
    serve_models(demo, provider)
    edited = read(demo)
    out = saiten("demo").out
    assert "is complete" in out
    assert "Models this small" not in out

    def rows(query):
        return json.loads(saiten("sql", query, "--format", "json", "-c", demo).out)

    chosen = rows("select stage from judge_agreement where is_chosen and rubric = 'all' and n > 0 order by 1")
    assert chosen == [{"stage": "judge"}, {"stage": "quality"}]
    assert rows("select distinct rater from labels") == [{"rater": "model"}]
    assert len(rows("from leaderboard where n_scored = n_total")) == 2
    (export,) = demo.parent.glob("results/exports/*/sft.jsonl")
    assert len(read(export).splitlines()) == len(rows("from items where split = 'train'")) > 0

    n_calls = len(provider.requests)
    saiten("demo")
    assert (len(provider.requests), read(demo)) == (n_calls, edited)


@pytest.mark.parametrize("name", ["saiten.yaml", "suite.yaml", "results/warehouse.duckdb"])
def test_the_demo_leaves_another_project_alone(saiten, name):
    write(f"mine/{name}", "mine")
    assert "is not the demo's" in saiten("demo", "mine", code=2).err
    assert files_in("mine") == [name.split("/")[0]]


def test_a_missing_extra_is_explained_before_anything_is_written(saiten, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    assert "pip install '.[local]'" in saiten("demo", code=2).err
    assert files_in(".") == []
