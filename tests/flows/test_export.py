import json
import re

import pytest

from support.projects import SUITE, prompt_of, prompts_to, served, verdict

TEACHERS = "select distinct scenario || ' ' || teacher from latest.export_rows join latest.items using (item_id)"


def item(scenario, split, text):
    return {"scenario": scenario, "split": split, "input": text}


ITEMS = [item(name, "test", f"{name} test {n}") for name in ("maths", "prose") for n in range(4)]
ITEMS += [item("maths", "train", "maths 三角形の面積は？"), item("prose", "train", "prose 写一首诗")]


@pytest.fixture
def marks(provider):
    """The scores of each system on a scenario's four test items. An answer states its own, for the judge to copy."""
    marks = {("a", "maths"): [8] * 4, ("b", "maths"): [5] * 4, ("a", "prose"): [4] * 4, ("b", "prose"): [7] * 4}

    def reply(body):
        prompt = prompt_of(body)
        if body["model"] == "judge":
            return verdict(body, int(re.search(r"worth (\d+)", prompt)[1]))
        if found := re.fullmatch(r"(\w+) test (\d)", prompt):
            return f"worth {marks[body['model'], found[1]][int(found[2])]}"
        return f"<think>Hmm.</think>{body['model']} の答え"

    provider.reply = reply
    return marks


@pytest.fixture
def project(folder, provider, marks):
    folder.write("suite.yaml", SUITE | {"scenarios": {"maths": {}, "prose": {}, "art": {}}})
    folder.write("items.jsonl", ITEMS)
    models = served(provider, "a", "b", "judge")
    return folder.configure(models=models, systems=["a", "b"], judging={"judges": ["judge"]}, export={})


def exported(project):
    run_id = project.value("select run_id from latest.runs")
    return (project.results / "exports" / run_id / "sft.jsonl").read_text(encoding="utf-8")


def test_each_scenario_is_taught_by_its_best_system_alone_in_real_characters(project, provider):
    project.run()
    assert sorted(project.column(TEACHERS)) == ["maths a", "prose b"]
    asked = {name: [text for text in prompts_to(provider, name) if "test" not in text] for name in "ab"}
    assert asked == {"a": ["maths 三角形の面積は？"], "b": ["prose 写一首诗"]}
    text = exported(project)
    assert "三角形" in text
    assert [json.loads(line) for line in sorted(text.splitlines())] == [
        {"messages": [{"role": "user", "content": asked[name][0]}, {"role": "assistant", "content": f"{name} の答え"}]}
        for name in "ab"
    ]


def test_a_teacher_stays_until_it_is_beaten_significantly(project, marks):
    project.run()
    marks["b", "maths"] = [10, 6, 10, 7]
    project.run("--fresh")
    assert "maths a" in project.column(TEACHERS)
    marks["b", "maths"] = [10, 10, 10, 9]
    project.run("--fresh")
    assert "maths b" in project.column(TEACHERS)


def test_a_copy_of_a_test_item_is_not_exported_and_the_summary_says_so(project, marks, provider):
    long = "A train leaves the station at nine and travels at sixty miles an hour. How far has it gone by noon"
    usual = provider.reply
    provider.reply = lambda body: "worth 5" if prompt_of(body) == long else usual(body)
    copies = [item("maths", "train", "ＭＡＴＨＳ  test 1!"), item("prose", "train", f"{long} then?")]
    project.write("items.jsonl", [*ITEMS, item("maths", "test", long), *copies])
    assert "2 train items, for copying a test item" in project.run().out
    assert len(exported(project).splitlines()) == 2
    assert project.value("select count(*) from responses join items using (item_id) where split = 'train'") == 2


def test_a_scenario_with_no_teacher_is_reported(project):
    project.write("items.jsonl", [*ITEMS, item("art", "train", "Draw a cat.")])
    assert "train items of art" in project.run().out
    assert "cat" not in exported(project)
