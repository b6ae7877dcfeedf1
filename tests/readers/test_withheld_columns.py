"""No kind of system is given an answer, wherever the item holds it, and judges are given every answer key."""

import json
from datetime import date

import pytest

import saiten
from saiten.errors import InputError
from saiten.prompts.asking import system_input, system_messages
from saiten.readers.inputs import read_inputs
from saiten.readers.project import load_project
from support.projects import SUITE, prompts_to, served, verdict

PROGRAM = {"name": "app", "command": ["cat"]}
BY_AMOUNT = {"rubrics": {"right": {"check": {"type": "number", "column": "amount"}}}}


def read(folder, rows, name="items.jsonl", suite=BY_AMOUNT, systems=(PROGRAM,), **items):
    """The suite and the first item."""
    folder.write("suite.yaml", suite)
    folder.write(name, rows)
    folder.configure(
        items=items if "sql" in items else {"file": name} | items,
        systems=list(systems),
        models={"m": {"model": "openai/m"}},
    )
    project = load_project(folder.config)
    return project.suite, next(read_inputs(project, date(2026, 3, 1)).scratch.items())


def columns_sent(suite, item):
    sent = system_input(suite, item)
    return {name: sent[name] for name in sent.keys() - {"item_id", "input", "scenario", "language"}}


def test_a_function_cannot_echo_the_column_that_a_check_names(folder):
    folder.write("suite.yaml", BY_AMOUNT)
    folder.write("items.jsonl", [{"input": f"Q{n}", "Amount": n + 1, "metadata": {"amount": n + 1}} for n in range(3)])
    folder.write(
        "echo.py", "def answer(item):\n    return str(item.get('Amount') or item['metadata'].get('amount', 0))\n"
    )
    folder.configure(systems=[{"name": "echo", "python": "echo:answer"}]).run()
    assert folder.value("select score from leaderboard") == 0


@pytest.mark.parametrize("write", [lambda value: value, json.dumps, repr])
def test_an_answer_is_taken_out_of_any_nested_value(folder, write):
    nested = {
        "metadata": {"shop": "north", "Ground Truth": 18, "runs": [{"label": "good", "amount": 18}]},
        "order": {"id": 7, "amount": 18, "checks": [{"answer": 18}], "lines": [{"amount": 9, "target": "b"}]},
    }
    row = {"input": "Q", "amount": 18} | {name: write(value) for name, value in nested.items()}
    sent = columns_sent(*read(folder, [row]))
    assert {name: json.loads(value) if isinstance(value, str) else value for name, value in sent.items()} == {
        "metadata": {"shop": "north", "runs": [{}]},
        "order": {"id": 7, "checks": [{}], "lines": [{"amount": 9, "target": "b"}]},
    }


def test_the_questions_own_objects_are_sent_whole(folder):
    tool = {"name": "reply", "parameters": {"properties": {"answer": {"type": "string"}}}}
    row = {"input": "Q", "amount": 1, "tools": [tool], "choices": {"text": ["x", "y"], "label": ["A", "B"]}}
    sent = columns_sent(*read(folder, [row]))
    assert sent["tools"][0]["function"] == tool and sent["choices"] == row["choices"]


@pytest.mark.parametrize(
    "items",
    [
        {"columns": {"amount": "meta.due", "meta": "meta"}},
        {"sql": "select input, meta, meta.due as amount from 'items.jsonl'"},
        {"sql": "select *, due as amount from 'items.jsonl'"},
    ],
)
def test_the_place_that_an_answer_was_taken_from_is_withheld(folder, items):
    row = {"input": "Q", "meta": {"due": 18, "shop": "north"}} | ({"due": 18} if "sql" in items else {})
    assert columns_sent(*read(folder, [row], **items)) == {"meta": {"shop": "north"}}


def test_what_a_python_check_looks_up_is_withheld(folder):
    source = """
def total_of(item):
    return item.get("order")["total"]

def is_right(case):
    return case["tool_calls"][0]["name"] == case["tool"] and total_of(case) > 0

def answer(item):
    return item["name"]
"""
    folder.write("mine.py", source)
    suite = {"rubrics": {"right": {"check": {"type": "python", "function": "mine:is_right"}}}}
    row = {"input": "Q", "tool": "refund", "name": "Ada", "order": {"id": 7, "total": 18}}
    assert columns_sent(*read(folder, [row], suite=suite)) == {"name": "Ada", "order": {"id": 7}}


def test_no_template_shows_an_answer(folder):
    row = {"input": "Q", "amount": 18, "metadata": {"shop": "north", "answer": 18}}
    suite, item = read(folder, [row])
    assert system_messages(suite, item, "{{ input }} {{ metadata }}")[0].text == 'Q {"shop": "north"}'
    printing = BY_AMOUNT | {"scenarios": {"s": {"prompt": "About {{ metadata }}"}}}
    assert read(folder, [row | {"input": None}], suite=printing)[1].input == 'About {"shop": "north"}'

    with pytest.raises(InputError, match='shows systems "amount"'):
        read(folder, [row], suite=BY_AMOUNT | {"scenarios": {"s": {"prompt": "{{ input }} {{ amount }}"}}})
    systems = [{"model": "m", "prompt": folder.write("own.txt", "{{ input }} {{ amount }}")}]
    with pytest.raises(InputError, match='never given "amount"'):
        read(folder, [row], systems=systems)
    folder.write("own.txt", "{{ input }} {{ shown }}")
    assert read(folder, [row], systems=systems, columns={"amount": "amount", "shown": "amount"})


def generating(folder, provider, fields, **suite):
    generate = {"prompt": "Write a question.", "fields": list(fields)}
    folder.write("suite.yaml", SUITE | {"scenarios": {"s": {"prompt": "{{ question }}", "generate": generate}}} | suite)
    replies = {"writer": json.dumps(fields), "pupil": "No idea."}
    provider.reply = lambda body: replies.get(body["model"]) or verdict(body, 5)
    return folder.configure(
        models=served(provider, "writer", "pupil", "judge"),
        items={"generate": {"model": "writer", "count": 1}},
        systems=["pupil"],
        judging={"judges": ["judge"]},
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "key"),
    [
        ({"answer": "Lovelace", "working": "Think."}, "Lovelace"),
        ({"name": "Lovelace"}, "Lovelace"),
        ({"name": "Lovelace", "born": "1815"}, '{"name": "Lovelace", "born": "1815"}'),
    ],
)
def test_a_generated_answer_is_the_answer_key(folder, provider, written, key):
    generating(folder, provider, {"question": "Who?"} | written).run()
    assert folder.value("select reference from items") == [key]
    assert f">\n{key}\n<" in prompts_to(provider, "judge")[0]
    assert prompts_to(provider, "pupil") == ["Who?"]


def test_a_check_must_say_which_generated_field_it_expects(folder, provider):
    fields = {"question": "Q", "solution": "2 + 2", "answer": "4"}
    refusal = generating(folder, provider, fields, rubrics={"right": {"check": "number"}}).configure(judging=None)
    assert "`column: solution` or `column: answer`" in refusal.run(code=2).err
    assert provider.requests == []


@pytest.mark.parametrize("columns", [{}, {"reference": "reference"}])
def test_the_quality_judge_is_shown_a_reference_and_no_other_answer(folder, provider, columns):
    provider.reply = lambda body: verdict(body, 5)
    folder.write("items.jsonl", [{"input": "Who?", "reference": "Lovelace"} | ({"answer": "Bob"} if columns else {})])
    items = {"file": "items.jsonl", "columns": columns}
    folder.configure(models=served(provider, "judge"), items=items, quality={"judges": ["judge"]}).run()
    (prompt,) = prompts_to(provider, "judge")
    assert "Lovelace" in prompt and "Bob" not in prompt


BEST = {"input": "Q", "best": "x", "shop": "north"}
NESTED = {"input": "Q", "o": {"due": "x", "alt": "x", "notes": [{"text": "x", "by": 1}]}}
OPTIONS = {"input": "Q", "choices": [{"text": "w", "is_correct": False}, {"text": "x", "is_correct": True}]}


@pytest.mark.parametrize(
    ("row", "items", "sent"),
    [
        (BEST, {"sql": "select *, lower(i.best)::text || input as reference from 'items.jsonl' i"}, {"shop": "north"}),
        (
            BEST,
            {"sql": "with t as (select *, best as k from 'items.jsonl') select *, k as reference from t"},
            {"shop": "north"},
        ),
        (
            NESTED,
            {"sql": "select *, o.due || o.notes[1].text as reference from 'items.jsonl'"},
            {"o": {"alt": "x"}},
        ),
        (NESTED, {"sql": "select *, o['due'] as reference from 'items.jsonl'"}, {}),
        (
            NESTED,
            {"columns": {"reference": "o.due || o.alt || o.notes[*].text", "o": "o"}},
            {"o": {"notes": [{"by": 1}]}},
        ),
        (
            OPTIONS,
            {"columns": {"reference": "choices[?is_correct].text", "choices": "choices"}},
            {"choices": [{"text": "w"}, {"text": "x"}]},
        ),
        (
            {"input": "Q", "choices": ["w", "x"], "right": 2},
            {"sql": """select *, choices["right"] as reference from 'items.jsonl'"""},
            {"choices": ["w", "x"]},
        ),
        ({"input": "Q", "answer": "x", "metadata.answer": "x", "metadata.shop": "n"}, {}, {"metadata.shop": "n"}),
        ({"input": "Q", "options": ["w", "x"], "answer": "B", "answer_index": 1}, {}, {"options": ["w", "x"]}),
    ],
)
def test_whatever_a_key_is_computed_from_is_withheld_unless_it_is_the_question(folder, row, items, sent):
    suite, item = read(folder, [row], suite={"rubrics": {"right": {"check": "equals"}}}, **items)
    assert columns_sent(suite, item) == sent
    assert item.reference and "is_correct" not in item.input


def test_an_input_that_holds_what_a_check_reads_is_refused(folder):
    row = {"input": {"q": "Q", "amount": 5}, "amount": 5}
    with pytest.raises(InputError, match=r"input\.q"):
        read(folder, [row])
    with pytest.raises(InputError, match=r"input\.q"):
        read(folder, [{"input": {"q": "Q", "due": 5}}], columns={"amount": "input.due"})
    assert read(folder, [row], columns={"input": "input.q"})[1].input == "Q"


@pytest.mark.parametrize(
    ("labels", "hidden"),
    [
        (
            {"sql": "select item_id, (r1 + r2::int) / 2 + (response = answer)::int as score from 'd.jsonl'"},
            ["r1", "r2"],
        ),
        (
            {"sql": "unpivot (select item_id, r1, r2 from 'd.jsonl') on r1, r2 into name rater value score"},
            ["r1", "r2"],
        ),
        ({"sql": "select item_id, r1 as score from 'd.jsonl' union select item_id, r2 from 'd.jsonl'"}, ["r1", "r2"]),
        ({"file": "d.jsonl", "columns": {"score": "avg(metadata.votes)"}}, ["votes"]),
    ],
)
def test_whatever_a_label_is_computed_from_is_kept_from_judges(folder, labels, hidden):
    row = {"item_id": "a", "input": "Q", "answer": "A", "response": "R", "r1": 3, "r2": 3, "metadata": {"votes": [3]}}
    folder.write("suite.yaml", {"scale": {"min": 1, "max": 5}, "rubrics": {"good": {"description": "Good."}}})
    folder.write("d.jsonl", [row])
    seen = folder.config.parent / "seen.json"
    folder.write(
        "spy.py", f"import json\ndef judge(case):\n    json.dump(case, open({str(seen)!r}, 'w'))\n    return 3\n"
    )
    judging = {"judges": [{"name": "spy", "python": "spy:judge"}], "labels": labels}
    result = folder.configure(items="d.jsonl", systems=[{"name": "s", "file": "d.jsonl"}], judging=judging).run()
    case = seen.read_text()
    assert [name for name in ("r1", "r2", "votes") if f'"{name}"' not in case] == hidden
    assert json.loads(case)["reference"] == ["A"]
    assert f'reads the column "{hidden[0]}"' not in result.out + result.err


@pytest.mark.parametrize(
    "body",
    [
        'return all(case[key] in case["response"] for key in ("city",))',
        "return case[KEY]",
        'row = case\n    return row["city"]',
        "return same(**case)",
        "return other.same_city(row=case)",
    ],
)
def test_a_python_check_is_followed_and_what_it_withholds_is_named(folder, body):
    folder.write("other.py", 'def same_city(row):\n    return row["city"]\n')
    start = 'import other\nKEY = "city"\nOTHER = "shop"\ndef same(city, **rest):\n    return city\n'
    folder.write("mine.py", f"{start}def check(case):\n    {body}\n")
    suite = {"rubrics": {"right": {"check": {"type": "python", "function": "mine:check"}}}}
    assert columns_sent(*read(folder, [{"input": "Q", "city": "x", "shop": "n"}], suite=suite)) == {"shop": "n"}
    assert '"city" is withheld from app' in "".join(read_inputs(load_project(folder.config), date(2026, 3, 1)).notes)


@pytest.mark.parametrize(
    ("lookup", "column"),
    [
        ("case[f\"gold_{case['language']}\"]", "gold_en"),
        ('case["gold_" + case["language"]]', "gold_en"),
        ('case.get("%s_gold" % case["language"])', "en_gold"),
        ('case["{}_gold_{}".format("en", 1)]', "en_gold_1"),
        ('[case[f"gold{n}"] for n in (1, 2)]', "gold2"),
        ('[cell for name, cell in case.items() if name.startswith("gold_")]', "gold_en"),
        ('[case[name] for name in ("input", "shop", "gold_en")]', "gold_en"),
    ],
)
def test_a_column_whose_name_a_check_builds_is_withheld(folder, lookup, column):
    folder.write("mine.py", f"def check(case):\n    return {lookup}\n")
    suite = {"rubrics": {"right": {"check": {"type": "python", "function": "mine:check"}}}}
    others = {"golden_ticket": 1, "shop_id": 2, "order": {"input": 3}}
    assert columns_sent(*read(folder, [{"input": "Q", column: "x"} | others], suite=suite)) == others


def test_a_passed_check_still_gets_the_column_whose_name_it_builds(tmp_path):
    def is_hidden(case):
        return case[f"gold_{case['language']}"] not in case["response"]

    items = [{"input": "Q", "gold_en": "Oslo"}]
    run = saiten.evaluate(items, lambda item: str(item), rubrics={"hidden": is_hidden}, warehouse=tmp_path)
    assert run.results["score"].to_pylist() == [1]
