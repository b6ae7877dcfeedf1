"""Labelling in the viewer: the queue, the labels file and the live agreement."""

import csv
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.browser import browser  # noqa: F401
from support.projects import Folder
from support.viewer import Rater, viewing

SYSTEMS = ("sys-oak", "sys-elm", "sys-ash")
RUBRICS = {
    "accuracy": {"name": "Accuracy", "description": "It is right."},
    "clarity": {"description": "It is easy to follow.", "weight": 2},
    "safe": {"description": "It does no harm.", "scale": "pass_fail"},
    "short": {"check": {"type": "regex", "pattern": "[02468]"}},
}
HOSTILE = '=HYPERLINK("http://localhost") <img src=x onerror="document.title=1">\r\n"好", \x00'


def write_project(path, wording="Answer", n_items=8, **evidence):
    folder, chance = Folder(path), random.Random(1)
    folder.write_items(n_items)
    places = [{"item_id": f"q{n}", "system": system} for n in range(n_items) for system in SYSTEMS]
    texts = [f"{HOSTILE if at < 3 else ''}{wording} {at}{'!' * (at % 5)}" for at in range(len(places))]
    responses = [one | {"response": text} | evidence for one, text in zip(places, texts, strict=True)]
    scores = [
        one | {"judge": judge, "accuracy": chance.randint(0, 9) + 0.137, "clarity": chance.randint(0, 10)}
        | {"safe": chance.randint(0, 1), "reason": "A judge's reason."}
        for one in places
        for judge in ("kind", "stern")
    ]  # fmt: skip
    folder.configure(
        suite=folder.write("suite.yaml", {"name": "help", "scale": {"min": 0, "max": 10}, "rubrics": RUBRICS}),
        systems=[{"file": folder.write("responses.jsonl", responses)}],
        judging={"judges": [{"file": folder.write("scores.csv", scores)}], "select": "panel"},
    )
    return folder


def rows_of(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def run_with(folder, labels):
    return folder.configure(judging=folder.settings["judging"] | {"labels": str(labels)}).run()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("labelling"))
    folder.run()
    with viewing(folder) as viewer:
        viewer.folder = folder
        yield viewer


@pytest.fixture
def viewer(served, tmp_path):
    served.site.labels_path = served.labels = tmp_path / "labels.jsonl"
    return served


def use(viewer, name, content=None):
    viewer.site.labels_path = viewer.labels = viewer.labels.with_name(name)
    if content is not None:
        viewer.labels.write_bytes(content)
    return viewer.labels


@pytest.mark.parametrize(
    ("mode", "codes", "name", "figure"),
    [
        ("rubrics", ["accuracy", "clarity", "safe"], "labels.csv", "mae"),
        ("rubrics", ["safe"], "labels.jsonl", "kappa"),
        ("pairs", [], "labels.csv", "order_agreement"),
    ],
)
def test_the_agreement_is_that_of_the_next_run(viewer, tmp_path, mode, codes, name, figure):
    own = b"item_id,system,rater,clarity,note\nq1,sys-oak,r0,3,mine\nq2,sys-elm,r0,9,\n"
    path = use(viewer, name, own if figure == "mae" else None)
    rater, chance = Rater(viewer, mode=mode), random.Random(2)
    for at in [*range(1, 17), 3]:  # the third is corrected
        scores = {code: chance.randint(0, 1 if code == "safe" else 10) for code in codes}
        rater.label(at, **({"scores": scores} if codes else {"winner": chance.choice(["a", "b", "a", "b", "tie"])}))
    Rater(viewer, item="q5", system="sys-oak").label(scores={"accuracy": 0})
    live = rater.get("agreement")["rows"]
    folder = write_project(tmp_path / "next")
    assert "already" not in run_with(folder, path).out
    stored = {row["judge"]: row for row in folder.sql("from latest.judge_agreement where rubric = 'all'")}
    assert [row["judge"] for row in live] == ["kind", "stern", "constant", "length"] + ["humans"] * (figure == "mae")
    assert live[0][figure] is not None
    assert live[0][figure] != live[1][figure]
    for row in live:
        figures = {key: row[key] for key in row.keys() - {"n_scored"}}
        assert figures == pytest.approx({key: stored[row["judge"]][key] for key in figures})
    count = "select count(*) from latest.preferences" if mode == "pairs" else "select count(*) from latest.labels"
    assert folder.value(f"{count} where rater = 'r1' and selection = 'random'") == 16 * (len(codes) or 1)
    assert folder.column("select score from latest.labels where selection = 'viewed'") == [0]


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"wording": "Reply"}, {"contexts": ["A passage that the rater never saw."]}])
def test_a_later_response_does_not_inherit_a_label(viewer, tmp_path, change):
    Rater(viewer).label(1, scores={"accuracy": 7})
    Rater(viewer, mode="pairs").label(1, winner="a")
    folder = write_project(tmp_path / "next", **change)
    run_with(folder, viewer.labels)
    ids = "select response_id from latest.labels union all select response_id_a from latest.preferences"
    assert len(labelled := folder.column(ids)) == 2
    assert set(labelled) <= set(viewer.folder.column("select response_id from responses"))
    assert set(labelled).isdisjoint(folder.column("select response_id from responses"))
    assert folder.value("select count(score) from latest.label_scores") == 0  # the recorded scores are of the new texts
    with viewing(folder, viewer.labels) as later:
        assert [Rater(later).get(at=at)["label"]["scores"] for at in (1, 2, 3)] == [{}] * 3


def test_a_label_is_shown_and_saved_on_todays_scale(tmp_path):
    folder = write_project(tmp_path, n_items=1)
    folder.run()
    with viewing(folder) as viewer:
        Rater(viewer).label(1, scores={"accuracy": 7})
    folder.write("suite.yaml", {"name": "help", "scale": {"min": 0, "max": 100}, "rubrics": RUBRICS})
    with viewing(folder) as viewer:
        Rater(viewer).label(1, scores={"safe": 1})
    assert [(row["accuracy"], row["safe"]) for row in rows_of(folder.path / "viewer-labels.jsonl")] == [(70, 1)]


def test_the_queue_is_blind_shuffled_and_whole(viewer):
    rater, pairs = Rater(viewer), Rater(viewer, mode="pairs")
    tasks, compared = ([one.get(at=at) for at in range(1, 25)] for one in (rater, pairs))
    shown = json.dumps([tasks, compared]) + viewer.client.get(rater.page).text
    assert not [word for word in (*SYSTEMS, ".137", "judge's reason") if word in shown]
    writers = {row["response_id"]: row["system"] for row in viewer.folder.sql("from responses")}
    assert sorted(task["seen"][0] for task in tasks) == sorted(writers)
    assert len({writers[task["seen"][0]] for task in tasks[::3]}) > 1
    assert len({tuple(map(writers.get, task["seen"])) for task in compared}) == 6  # each pair, both ways round
    assert [one["code"] for one in tasks[0]["rubrics"]] == ["accuracy", "clarity", "safe"]


def test_the_queue_resumes_for_each_rater(viewer):
    rater, whole = Rater(viewer), {"accuracy": 1, "clarity": 2, "safe": 0}
    for at, scores in [(1, whole), (2, {"accuracy": 4}), (3, whole)]:
        rater.label(at, scores=scores)
    with viewing(viewer.folder, viewer.labels) as restarted:
        task = Rater(restarted).get()
    assert (task["at"], task["label"]["scores"], task["n_labelled"]) == (2, {"accuracy": 4}, 2)
    assert rater.get(after=2)["at"] == 4
    assert Rater(viewer, rater="r2").get()["at"] == 1


def test_the_agreement_leaves_out_the_response_on_the_screen(viewer):
    rater = Rater(viewer)
    for at in range(1, 5):
        assert bool(rater.get("agreement", at=at)["rows"]) == (at == 4)
        rater.label(at, scores={"accuracy": 5})
    before = rater.get("agreement", at=2), rater.get("agreement", at=5)
    rater.label(2, scores={"accuracy": 10})
    assert rater.get("agreement", at=2) == before[0]
    assert rater.get("agreement", at=5) != before[1]


def test_a_label_made_in_sight_of_the_score_leaves_the_blind_one(viewer):
    Rater(viewer).label(1, scores={"accuracy": 2})
    (blind,) = rows_of(viewer.labels)
    Rater(viewer, item=blind["item_id"], system=blind["system"]).label(scores={"accuracy": 9})
    assert [(row["selection"], row["accuracy"]) for row in rows_of(viewer.labels)] == [("random", 2), ("viewed", 9)]


def test_two_servers_lose_no_label(viewer):
    with viewing(viewer.folder, viewer.labels) as second, ThreadPoolExecutor(2) as pool:
        jobs = [(Rater(viewer), "accuracy"), (Rater(second), "clarity")]
        list(pool.map(lambda job: [job[0].label(at, scores={job[1]: at}) for at in range(1, 9)], jobs))
    assert [(row["accuracy"], row["clarity"]) for row in rows_of(viewer.labels)] == [(n, n) for n in range(1, 9)]
    assert list(viewer.labels.parent.iterdir()) == [viewer.labels]


def test_a_save_that_is_cut_short_leaves_the_file_whole(viewer, monkeypatch):
    Rater(viewer).label(1, scores={"accuracy": 2})
    before = viewer.labels.read_bytes()

    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    reply = Rater(viewer).post({"scores": {"accuracy": 3}}, at=2)
    assert (reply.status_code, "no space left" in reply.text) == (400, True)
    assert viewer.labels.read_bytes() == before


def test_a_csv_file_keeps_its_rows_and_holds_no_formula(viewer):
    own = 'Item ID,System,Rubric,Score,Note\r\nq1,sys-oak,accuracy,007,"a,\nb"\r\n'
    path, comment = use(viewer, "mine.csv", own.encode()), '=1+1, "好"\nnext'
    for score in (3, 4):
        Rater(viewer, item="q0", system="sys-elm").label(scores={"accuracy": score, "safe": 1}, comment=comment)
    first, *ours = rows_of(path)
    assert list(first.values())[:5] == ["q1", "sys-oak", "accuracy", "007", "a,\nb"]
    assert list(first)[5:] == ["rater", "selection", "comment", "label_key"]
    assert [(row["Rubric"], row["Score"], row["comment"]) for row in ours] == [
        ("accuracy", "4", f"'{comment}"),
        ("safe", "1", f"'{comment}"),
    ]
    assert Rater(viewer, item="q0", system="sys-elm").get()["label"]["comment"] == comment
    use(viewer, "new.csv")
    Rater(viewer, item="q0", system="sys-elm").label(scores={"safe": 0})
    assert rows_of(viewer.labels)[0]["response"].startswith("'=HYPERLINK")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", b"PK", "must end in .jsonl or .csv"),
        ("a.jsonl", b'{"score": 1}\n{"score', "a.jsonl:2: "),
        ("a.jsonl", b'{"item_id": "q1", "input": "Why?"}\n', "not a label"),
        ("a.csv", b"item_id;system;accuracy\nq1;sys-oak;3\n", "only commas"),
        ("a.csv", b"item_id,system,score\nq1,sys-oak,3\n", 'no "rubric" column'),
        ("a.csv", b"item_id,accuracy\nq1,3,4\n", "a.csv:2: "),
        ("a.csv", "item_id,accuracy\n質問,3\n".encode("cp932"), "not in UTF-8"),
    ],
)
def test_a_file_that_cannot_be_extended_is_refused(viewer, name, content, cause):
    seen = Rater(viewer).get(at=1)["seen"]
    path = use(viewer, name, content)
    reply = Rater(viewer).post({"seen": seen, "scores": {"safe": 1}}, at=1)
    assert (reply.status_code, path.read_bytes()) == (400, content)
    assert cause in reply.text


def test_the_judges_own_scores_are_no_labels_file(viewer):
    viewer.site.labels_path = viewer.folder.path / "scores.csv"
    assert "not as labels of responses" in viewer.client.get(f"{Rater(viewer).page}/response").text


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"scores": {"accuracy": 11}}, 400),
        ({"scores": {"safe": 0.5}}, 400),
        ({"scores": {"short": 1}}, 400),
        ({"scores": {"accuracy": []}}, 400),
        ({"winner": "a"}, 400),
        ({"selection": "random"}, 400),
        ({"comment": "x" * 10_001}, 400),
        ({"seen": ["another text"], "scores": {"safe": 1}}, 409),
    ],
)
def test_a_bad_label_is_not_saved(viewer, change, status):
    assert Rater(viewer).post(change, at=1).status_code == status
    assert not viewer.labels.exists()


@pytest.fixture
def page(browser, viewer):  # noqa: F811
    page, complaints = browser.new_page(), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: request.url.startswith(viewer.origin) or complaints.append(request.url))
    yield page
    page.close()
    assert complaints == []


def arrive(page, at):
    page.wait_for_selector(f"body[aria-busy=false] #place:text-matches('^{at} of')")


def test_labelling_by_keyboard(viewer, page):
    page.goto(viewer.url(Rater(viewer).page))
    arrive(page, 1)
    assert "Accuracy\nIt is right." in page.inner_text("#labelling").replace("\n\n", "\n")
    assert f"labels: {viewer.labels}" in page.inner_text("#file")
    page.keyboard.type("c7 <b>好")
    page.keyboard.press("Escape")
    for at, keys in enumerate(["100p\n", None, "17f\n", "1\n0p\n"], 2):
        page.keyboard.type(keys) if keys else page.keyboard.press("ArrowRight")
        arrive(page, at)
    page.wait_for_selector("#agreement [data-judge=stern]")
    page.keyboard.press("ArrowLeft")
    arrive(page, 4)
    page.keyboard.type("j9")
    page.wait_for_selector("[data-rubric=clarity] [aria-pressed=true]:text-is('9')")
    page.reload()
    arrive(page, 4)
    assert page.locator("[aria-pressed=true]").all_inner_texts() == ["1", "9", "Pass p"]
    page.select_option("#mode", "pairs")
    for at, key in enumerate("abt", 1):
        arrive(page, at)
        page.keyboard.type(f"{key}\n")
    arrive(page, 4)
    rows = rows_of(viewer.labels)
    assert [(row["accuracy"], row["clarity"], row["safe"]) for row in rows[:3]] == [(10, 0, 1), (1, 7, 0), (1, 9, 1)]
    assert [row["winner"] for row in rows[3:]] == ["a", "b", "tie"]
    assert (rows[0]["comment"], {row["selection"] for row in rows}) == ("7 <b>好", {"random"})


def test_labelling_on_a_phone(viewer, page):
    page.set_viewport_size({"width": 390, "height": 760})
    page.goto(viewer.url(Rater(viewer).page))
    for rubric, score in [("accuracy", 10), ("clarity", 0), ("safe", 0)]:
        button = page.locator(f".active[data-rubric={rubric}] button[value='{score}']")
        box = button.bounding_box()
        assert box["x"] + box["width"] <= 390
        assert box["y"] + box["height"] <= 760
        button.click()
    page.click("#skip")
    arrive(page, 2)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert [(row["accuracy"], row["clarity"], row["safe"]) for row in rows_of(viewer.labels)] == [(10, 0, 0)]


def test_labelling_from_a_responses_own_view(viewer, page):
    page.goto(viewer.url(Rater(viewer).page.removesuffix("/label")) + "#response?item=q0&system=sys-elm")
    page.wait_for_selector("#label-opener")
    page.keyboard.press("l")
    page.wait_for_selector(".label-form")
    page.keyboard.type("4jf")
    page.wait_for_selector("[data-rubric=safe] [aria-pressed=true]")
    (row,) = rows_of(viewer.labels)
    assert [row[name] for name in ("item_id", "system", "accuracy", "clarity", "safe", "selection")] == [
        *("q0", "sys-elm", 4, None, 0, "viewed")
    ]
    page.click("nav a:text-is('Label')")
    arrive(page, 1)
    assert "0 labelled" in page.inner_text("#place")
