import json
from collections import Counter

import pytest

import saiten
from saiten.readers.documents import Chunk
from saiten.tasks.generate.documents import find_fault
from support.documents import ask_about_fact, from_documents, write_handbook
from support.projects import SUITE, prompts_to, served

ITEMS = """select input, reference, language, split, context ->> 'source' as source,
context ->> '$.contexts[0]' as passage
from latest.items where is_kept order by position"""
ENGLISH = "Refunds are paid within **30 days** of the\nreturn. Gift cards are never refunded."
JAPANESE = "返金は、返品が届いてから三十日以内に行います。ギフトカードは返金できません。"
CHINESE = "退款会在收到退货后的三十天内完成。礼品卡不能退款。"


def test_items_are_even_over_documents_and_have_their_key_passage_and_source(folder, provider):
    write_handbook(folder, [30, 4, 1])
    from_documents(folder, provider, 9).run()
    rows = folder.sql(ITEMS)
    assert Counter(row["source"][-4:] for row in rows) == {"0.md": 4, "1.md": 4, "2.md": 1}
    assert len({row["passage"] for row in rows}) == 9
    for row in rows:
        assert row["reference"][0] in row["passage"] in (folder.path / row["source"]).read_text()


@pytest.mark.parametrize(("test", "count"), [(2, 5), (8, 16)])
def test_no_chunk_is_in_both_splits_and_raising_count_keeps_the_items(folder, provider, test, count):
    write_handbook(folder, [3, 2])
    folder.write("handbook/copy.txt", (folder.path / "handbook/part/0.md").read_text())
    from_documents(folder, provider, test, test).run()
    before = folder.sql(ITEMS)
    from_documents(folder, provider, count, test).run()
    rows = folder.sql(ITEMS)
    assert rows[:test] == before
    assert len(rows) == len(provider.requests) == count
    assert {row["passage"] for row in before}.isdisjoint(row["passage"] for row in rows[test:])


def test_an_edit_starts_a_new_run_and_only_its_chunk_is_paid_for(folder, provider):
    write_handbook(folder, [3, 3])
    from_documents(folder, provider, 6).configure(systems=["a"]).run("--until", "generate")
    path = folder.path / "handbook/part/0.md"
    path.write_text(path.read_text().replace("is secret", "is edited", 1))
    folder.run()
    assert len(prompts_to(provider, "writer")) == 7
    assert sum(row["reference"][0].startswith("edited") for row in folder.sql(ITEMS)) == 1


def test_each_drop_is_counted_with_its_cause_and_replaced(folder, provider):
    write_handbook(folder, [3])
    faults = [
        {"quotation": "Doors open at nine."},
        {"question": "What does the passage say?"},
        {"question": "暗証番号は？"},
    ]
    from_documents(folder, provider, 3)
    provider.reply = lambda body: json.dumps(json.loads(ask_about_fact(body)) | (faults.pop() if faults else {}))
    out = " ".join(folder.run().out.split())
    reasons = Counter(folder.column("select dropped_reason from items"))
    assert reasons == {None: 3, "unsupported": 1, "mentions_passage": 1, "wrong_language": 1}
    assert all(f"1 as {reason.replace('_', ' ')}" in out for reason in filter(None, reasons))


def test_a_generator_that_never_quotes_fails_the_run(folder, provider):
    write_handbook(folder, [2])
    from_documents(folder, provider, 2).configure(systems=["a"])
    provider.reply = lambda body: None
    result = folder.saiten("run")
    assert result.code and "No test item was left" in result.out + result.err
    assert folder.column("select dropped_reason from items") == ["unsupported"] * 6


@pytest.mark.parametrize(
    ("text", "question", "quotation", "fault"),
    [
        (ENGLISH, "When am I paid?", "“refunds are paid within 30 days of the return”", None),
        (ENGLISH, "When am I paid?", "Refunds are paid within 60 days", "unsupported"),
        (ENGLISH, "When am I paid?", "days", "unsupported"),
        (ENGLISH, "When am I paid?", "…………………", "unsupported"),
        (ENGLISH, "What goes in the text field of the document upload form?", ENGLISH, None),
        (ENGLISH, "Does the passage of time void a refund?", ENGLISH, None),
        (ENGLISH, "According to the text, when am I paid?", ENGLISH, "mentions_passage"),
        (ENGLISH, "Which cards are mentioned in the document?", ENGLISH, "mentions_passage"),
        (ENGLISH, "Selon le texte, quand suis-je payé ?", ENGLISH, "mentions_passage"),
        (JAPANESE, "メールの本文に何を書けば返金されますか。", "三十日以内に行います", None),
        (JAPANESE, "本文によると、返金はいつですか。", JAPANESE, "mentions_passage"),
        (JAPANESE, "When am I paid?", JAPANESE, "wrong_language"),
        (CHINESE, "文本框里要填什么才能退款？", "三十天内完成", None),
        (CHINESE, "根据这段文字，退款需要多久？", CHINESE, "mentions_passage"),
        (CHINESE, "文中提到的退款期限是多久？", CHINESE, "mentions_passage"),
    ],
)
def test_what_is_dropped(text, question, quotation, fault):
    assert find_fault(Chunk("a.md", "", text), {"question": question, "answer": "30", "quotation": quotation}) == fault


def test_each_document_keeps_its_language_whatever_the_suite_and_the_encoding(folder, provider):
    folder.write("suite.yaml", SUITE | {"languages": ["ja"]})
    folder.write("handbook/en.md", ENGLISH)
    folder.write("handbook/zh.md", CHINESE)
    (folder.path / "handbook/ja.txt").write_bytes(JAPANESE.encode("cp932"))
    from_documents(folder, provider, 3)

    def repeat(body):
        text = next(text for text in (ENGLISH, JAPANESE, CHINESE) if text in body["messages"][0]["content"])
        return json.dumps({"question": text[:12], "answer": "30", "quotation": text})

    provider.reply = repeat
    folder.run()
    found = {row["language"]: row["passage"] for row in folder.sql(ITEMS)}
    assert found == {"en": ENGLISH, "ja": JAPANESE, "zh": CHINESE}


@pytest.mark.slow
def test_rag_shows_a_model_and_the_judges_the_passage_and_a_program_must_bring_its_own(folder, provider):
    write_handbook(folder, [2])
    folder.write("bot.py", "def answer(item):\n    return 'No idea.'\n")
    from_documents(folder, provider, 2).configure(
        suite="rag",
        quality={"judges": ["judge"]},
        systems=["a", {"name": "bot", "python": "bot:answer"}],
        judging={"judges": ["judge"]},
        max_failure_rate=1,
    )
    planned = folder.saiten("check", "--show")
    assert planned.code == 0 and not provider.requests
    assert "Keep it private." in planned.out
    folder.run()
    assert [len(prompts_to(provider, name)) for name in ("writer", "a", "judge")] == [2, 2, 4]
    assert all("Keep it private." in prompt for name in ("a", "judge") for prompt in prompts_to(provider, name))
    assert folder.column("select distinct failure from responses where system = 'bot'") == ["unreadable"]
    assert folder.column("select distinct scenario from items") == ["with_key"]
    (folder.path / "handbook/part/0.md").unlink()
    assert folder.saiten("rejudge", folder.value("select run_id from runs")).code == 0
    assert len(provider.requests) == 8


def test_check_counts_one_call_for_each_item_and_the_later_stages(folder, provider):
    write_handbook(folder, [4])
    from_documents(folder, provider, 7).configure(systems=["a"])
    rows = [line.split() for line in folder.saiten("check").out.splitlines()]
    assert [row[:3] for row in rows if row[:1] in (["generate"], ["collect"])] == [
        ["generate", "writer", "7"],
        ["collect", "a", "7"],
    ]


def test_from_python_with_a_check(folder, provider, monkeypatch):
    write_handbook(folder, [2])
    monkeypatch.chdir(folder.path)
    provider.reply = ask_about_fact
    run = saiten.evaluate(
        {"generate": {"model": "writer", "count": 2, "documents": ["handbook/**/*.md"]}},
        systems={"knows": lambda item: "secret" + item["input"].split()[2]},
        rubrics={"right": "equals"},
        models=served(provider, "writer"),
    )
    assert run.results["score"].to_pylist() == [1, 1]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({}, {}, "no file matches"),
        ({"handbook/a.pdf": ENGLISH}, {}, "handbook/a.pdf is not Markdown or text"),
        ({"handbook/a.md": "# Only a heading, however long it may be\n"}, {}, "too little text"),
        ({"handbook/a.md": ENGLISH}, {"test": 1}, "cannot give both test and train"),
        ({"handbook/a.md": ENGLISH}, {"languages": ["ja"]}, "keeps the language of its document"),
        ({"handbook/a.md": ENGLISH}, {"scenarios": ["defualt"]}, 'no scenario "defualt"'),
        ({"suite.yaml": {"rubrics": {"a": {"checklist": "points"}}}}, {}, 'needs "points"'),
        ({"suite.yaml": SUITE | {"scenarios": {"s": {"prompt": "{{ essay }}"}}}}, {}, 'needs "essay"'),
    ],
)
def test_bad_input_is_refused_before_any_call(folder, provider, files, options, message):
    for name, content in files.items():
        folder.write(name, content)
    result = from_documents(folder, provider, 2, **options).saiten("run")
    assert message in " ".join(result.err.split())
    assert not provider.requests


@pytest.mark.slow
def test_an_export_holds_the_passage_that_its_teacher_saw_and_rm_erases_it(folder, provider):
    write_handbook(folder, [4])
    from_documents(folder, provider, 4, 2).configure(
        suite="rag", systems=["a"], judging={"judges": ["judge"]}, export={"teacher": "a"}
    ).run()
    exported = "".join(path.read_text() for path in folder.results.rglob("sft*.jsonl"))
    is_exported = {(row["split"], row["reference"][0] in exported) for row in folder.sql(ITEMS)}
    assert is_exported == {("test", False), ("train", True)}
    assert folder.saiten("rm", folder.value("select run_id from runs"), "--yes").code == 0
    assert not any(b"Keep it private" in path.read_bytes() for path in folder.results.rglob("*") if path.is_file())


def test_each_document_can_be_a_slice(folder, provider):
    write_handbook(folder, [2, 2])
    from_documents(folder, provider, 4).configure(systems=["a"], judging={"judges": ["judge"]}, slices=["source"]).run()
    values = folder.column("select distinct value from leaderboard_by_slice order by value")
    assert values == ["handbook/part/0.md", "handbook/part/1.md"]
