"""What a rater is shown, and what becomes of their labels."""

import base64
import struct
import zipfile
import zlib
from types import SimpleNamespace

import pytest

import saiten
from support.projects import SUITE, Folder, served
from support.provider import Provider
from support.review import review
from support.viewer import Rater, viewing

WHOLE = {"accuracy": 3, "clarity": 8}
PROMPT = "Be strict about refunds. The policy: {{ policy }}\n{{ tools }}\n{{ input }}\n{{ response }}"
TOOLS = [{"type": "function", "function": {"name": "refund_order", "description": "Sends money back."}}]


def green_png():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 120, 80, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\0\x80\0" * 120) * 80, 0))
    return b"\x89PNG\r\n\x1a\n" + head + pixels + chunk(b"IEND", b"")


def write_shop(folder, provider):
    image = {
        "type": "image_url",
        "image_url": {"url": "data:image/png;base64," + base64.b64encode(green_png()).decode()},
    }
    items = [
        {"item_id": f"q{n}", "input": [{"role": "user", "content": [{"type": "text", "text": f"Order {n}?"}, image]}]}
        | {"tools": TOOLS, "policy": "Thirty days.", "reference": "Unjudged key.", "note": "Unjudged note."}
        for n in range(6)
    ]
    folder.write("items.jsonl", items)
    answers = [{"item_id": f"q{n}", "system": "ours", "response": f"Reply {n}."} for n in range(6)]
    judges = [{"model": name, "prompt": folder.write("judge.j2", PROMPT)} for name in ("first", "second")]
    models = served(provider, "first", "second", price={"input": 1000, "output": 1000})
    return folder.configure(
        models=models, systems=[{"file": folder.write("out.jsonl", answers)}], judging={"judges": judges}
    )


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A run, on which Ann finished four labels and began one, and Bob finished three."""
    with Provider() as provider:
        folder = write_shop(Folder(tmp_path_factory.mktemp("shop")), provider)
        folder.run()
        with viewing(folder) as viewer:
            ann, bob = Rater(viewer, rater="Ann"), Rater(viewer, rater="Bob")
            for at in (1, 2, 3, 4):
                ann.label(at, scores=WHOLE, comment="Too <b>curt</b>.")
            ann.label(5, scores={"accuracy": 3})
            for at in (1, 2, 3):
                bob.label(at, scores={"accuracy": 5, "clarity": 6})
            yield SimpleNamespace(folder=folder, provider=provider, viewer=viewer, ann=ann)


def copy_with_labels(labelled, folder):
    write_shop(folder, labelled.provider)
    folder.write("viewer-labels.jsonl", (labelled.folder.path / "viewer-labels.jsonl").read_text(encoding="utf-8"))
    return folder


def test_the_page_shows_what_the_judge_saw_and_who_agrees(labelled, browser):
    page = browser.new_page()
    page.goto(labelled.viewer.url(f"{labelled.ann.page}?rater=Ann&at=6"))
    page.wait_for_selector("#agreement [data-judge=humans]")
    shown, sent = page.inner_text("#shown"), str(labelled.provider.requests[0])
    for words in ("Be strict about refunds.", "Thirty days.", "refund_order", "Sends money back."):
        assert words in shown and words in sent
    assert "Unjudged" not in page.inner_html("#shown") + sent
    assert page.evaluate("document.querySelector('#shown img').naturalWidth") == 120
    assert "4 labelled" in page.inner_text("#place")
    assert "2.00" in page.inner_text("[data-judge=humans]")
    assert "for about $" in page.inner_text("[data-unasked=second]")
    assert "by Ann and Bob" in page.inner_text("#agreement")
    page.close()


def test_the_workbook_shows_the_same(labelled, tmp_path):
    (row,) = review(labelled.folder, tmp_path / "r.xlsx")  # the others are labelled in the viewer
    assert row["judge_instruction"].startswith("Be strict about refunds. The policy: Thirty days.")
    assert "refund_order" in row["tools"] and "Unjudged" not in str(row)
    with zipfile.ZipFile(tmp_path / "r.xlsx") as book:
        assert book.read("xl/media/image1.png") == green_png()


def test_the_next_run_uses_the_file_asks_each_candidate_and_shows_comments(labelled, folder):
    (unasked,) = labelled.ann.get("agreement", at=6)["unasked"]
    assert "no labels" not in copy_with_labels(labelled, folder).run().out
    assert folder.value("select count(*) from latest.labels") == 15
    assert unasked["n"] == folder.value("select count(distinct item_id) from label_scores where judge = 'second'") == 5
    assert 5 < unasked["cost_usd"] < 10  # a prompt with an image has 1,000 to 2,000 tokens, at $1 for 1,000
    item_id = folder.value("select min(item_id) from latest.labels where comment = 'Too <b>curt</b>.'")
    assert folder.saiten("show", item_id).out.count("Too <b>curt</b>.") == 1
    with viewing(folder) as viewer:
        html = viewer.client.get(Rater(viewer).page.replace("/label", "/item"), params={"id": item_id}).text
    assert "Comment by Ann" in html and "<b>curt" not in html


def test_the_count_leaves_out_labels_of_other_responses(labelled, folder):
    copy_with_labels(labelled, folder).configure(judging={"judges": ["first"], "labels": []})
    folder.write("out.jsonl", [{"item_id": f"q{n}", "system": "ours", "response": "New."} for n in range(6)])
    folder.run()
    assert folder.value("select count(*) from latest.labels") == 0
    with viewing(folder) as viewer:
        assert Rater(viewer, rater="Ann").get()["n_labelled"] == 0


@pytest.mark.parametrize("codes", [("correct", "clarity"), ("correct", "clear")])
def test_a_renamed_rubric_is_named_with_its_fix(labelled, folder, codes):
    copy_with_labels(labelled, folder)
    folder.write("suite.yaml", SUITE | {"rubrics": dict(zip(codes, SUITE["rubrics"].values(), strict=True))})
    assert 'If "accuracy" was renamed, rename it in this file' in folder.run(code=2).err
    with viewing(folder.configure(warehouse=str(labelled.folder.results))) as viewer:
        assert 'If "accuracy" was renamed' in viewer.client.get(f"{labelled.ann.page}/response").text
    text = (folder.path / "viewer-labels.jsonl").read_text(encoding="utf-8")
    folder.write("viewer-labels.jsonl", text.replace('"accuracy"', '"correct"').replace('"clarity"', f'"{codes[1]}"'))
    assert folder.saiten("check").code == 0


def test_another_suite_in_the_folder_does_not_take_the_labels(labelled, folder):
    copy_with_labels(labelled, folder).write("suite.yaml", SUITE | {"name": "other"})
    assert "labels of another suite" in folder.run().out
    assert folder.value("select count(*) from latest.labels") == 0


def test_a_suite_of_the_same_name_in_another_file_does_not_take_the_labels(labelled, folder):
    copy_with_labels(labelled, folder).configure(suite=folder.write("copy/suite.yaml", SUITE))
    assert "labels of another suite" in folder.run().out
    assert folder.value("select count(*) from latest.labels") == 0


def test_calls_that_ask_different_questions_under_one_code_keep_their_own_labels(folder, monkeypatch):
    monkeypatch.chdir(folder.path)

    def evaluate(question):
        rubrics = {"acc": {"description": question}}
        run = saiten.evaluate([{"input": "Hi?"}], lambda case: "Yes.", rubrics=rubrics, judge=lambda case: {"acc": 3})
        return run.sql("select score from latest.labels")["score"].to_pylist()

    for question, score in [("Is it funny?", 2), ("Is it rude?", 4)]:
        assert evaluate(question) == []
        with viewing(folder) as viewer:
            Rater(viewer).label(1, scores={"acc": score})
    assert [evaluate("Is it funny?"), evaluate("Is it rude?")] == [[2], [4]]


def test_the_table_counts_the_scores_and_the_pairs_behind_its_figures(folder):
    folder.write_items(6)
    rows = [{"item_id": f"q{n}", "system": name, "response": f"{name} {n}."} for n in range(6) for name in "xy"]
    scores = [row | {"judge": "j", "accuracy": at % 10 + 1, "clarity": 1} for at, row in enumerate(rows)]
    judging = {"judges": [{"file": folder.write("s.jsonl", scores)}]}
    folder.configure(systems=[{"file": folder.write("out.jsonl", rows)}], judging=judging).run()
    with viewing(folder) as viewer:
        scorer, chooser = Rater(viewer), Rater(viewer, mode="pairs")
        scorer.label(1, scores={"accuracy": 3})
        for at in (1, 2, 3, 4):
            chooser.label(at, winner="a")
        html = chooser.get("agreement", at=7)["html"]
    assert 'data-count="n">1</td><td class="number" data-count="n_pairs">4<' in html


def test_a_run_from_python_is_labelled_and_its_next_run_uses_the_labels(folder, provider, monkeypatch):
    monkeypatch.chdir(folder.path)

    def evaluate(word, code):
        rubrics = {code: {"description": "Is it kind?", "scale": "pass_fail"}, "short": lambda case: True}
        items = [{"input": f"{word} {n}?"} for n in range(4)]
        run = saiten.evaluate(
            items, systems=lambda case: "Yes.", rubrics=rubrics, judge="j", models=served(provider, "j")
        )
        return run.sql("from latest.labels").num_rows

    assert evaluate("Question", "kind") == 0
    with viewing(folder) as viewer:
        rater = Rater(viewer)
        assert rater.get()["rubrics"][0]["description"] == "Is it kind?"
        for at in (1, 2, 3):
            assert rater.label(at, scores={"kind": at % 2})["file"]["lines"] is None
        assert rater.get("agreement")["rows"][0]["n_scored"] == 3
    assert [evaluate("Question", "kind"), evaluate("Riddle", "kind")] == [3, 0]


def test_the_widest_gap_on_one_rubric_comes_first_in_the_list_the_workbook_and_sql(folder):
    folder.write_items(2)
    rows = [{"item_id": f"q{n}", "system": "ours", "response": f"Reply {n}."} for n in range(2)]
    scores = [row | {"judge": "j", "accuracy": 10, "clarity": 1} for row in rows]
    labels = [rows[0] | {"accuracy": 7, "clarity": 1}, rows[1] | {"accuracy": 1, "clarity": 10}]  # q1's mean agrees
    judging = {"judges": [{"file": folder.write("s.jsonl", scores)}], "labels": folder.write("l.jsonl", labels)}
    folder.configure(systems=[{"file": folder.write("out.jsonl", rows)}], judging=judging).run("--name", "r")
    with viewing(folder) as viewer:
        listed = viewer.client.get("/runs/r/responses", params={"sort": "people"}).json()["rows"]
    queried = folder.sql("select item_id from label_gaps order by gap desc")
    assert [found[0]["item_id"] for found in (listed, queried, review(folder, "r.xlsx", "--disagreements"))] == [
        "q1"
    ] * 3
