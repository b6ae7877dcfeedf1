"""The viewer keeps what it has read of a labels file, and that never changes a figure or hides an error."""

import json
import random

import pytest

from saiten.readers.scores.labels import LabelReader
from saiten.viewer.labelling import routes
from support.projects import Folder
from support.viewer import Rater, viewing

SYSTEMS = ("oak", "elm", "ash")
N_ITEMS = 6


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The last two items ask the same, and one system did not answer the first three."""
    folder, chance = Folder(tmp_path_factory.mktemp("kept")), random.Random(0)
    items = [{"item_id": f"q{n}", "input": f"Question {min(n, N_ITEMS - 2)}?"} for n in range(N_ITEMS)]
    places = [{"item_id": f"q{n}", "system": name} for n in range(N_ITEMS) for name in SYSTEMS[: 2 + (n > 2)]]
    responses = [place | {"response": f"Answer {at}{'!' * (at % 5)}"} for at, place in enumerate(places)]
    scores = [place | {"judge": "kind", "accuracy": chance.randint(1, 10)} for place in places]
    folder.configure(
        suite=folder.write("suite.yaml", {"rubrics": {"accuracy": {"description": "It is right."}}}),
        items={"file": folder.write("items.jsonl", items)},
        systems=[{"file": folder.write("responses.jsonl", responses)}],
        judging={"judges": [{"file": folder.write("scores.jsonl", scores)}]},
        max_failure_rate=0.5,
    )
    folder.run()
    return folder


def ask(viewer):
    reply = viewer.client.get(f"{Rater(viewer).page}/agreement")
    return reply.status_code, reply.text


def ask_afresh(viewer, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(routes, "_readers", {})
        return ask(viewer)


def read_rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def edit_by_hand(rows, chance):
    row, other = chance.sample(rows, 2)
    by_ids = {"item_id": f"q{chance.randrange(N_ITEMS)}", "system": "oak", "rater": "r3", "accuracy": 4}
    match chance.randrange(7):
        case 0:
            rows.remove(row)
        case 1:
            row["accuracy"] = chance.choice([2, 9, 99, None])
        case 2:
            row["rater"] = chance.choice(["r1", "r2"])
        case 3:
            chance.shuffle(rows)
        case 4:
            rows += [by_ids] * chance.randint(1, 2)
        case 5:
            rows.append(row)
        case 6:
            row["response"], other["response"] = other.get("response"), row.get("response")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_kept_agreement_is_that_of_a_fresh_read(folder, tmp_path, monkeypatch, seed):
    path, chance, statuses = tmp_path / "labels.jsonl", random.Random(seed), set()
    with viewing(folder, path) as viewer:
        for step in range(40):
            rows = read_rows(path) if step else []
            if len(rows) > 2 and chance.random() < 0.5:
                edited = read_rows(path)
                edit_by_hand(edited, chance)
                write_rows(path, edited)
            elif chance.random() < 0.2:
                Rater(viewer, mode="pairs").label(chance.randint(1, 6), winner=chance.choice(["a", "b"]))
            else:
                rater = Rater(viewer, rater=chance.choice(["r1", "r2"]))
                rater.label(chance.randint(1, 15), scores={"accuracy": chance.choice([None, *range(1, 11)])})
            status, text = ask(viewer)
            assert (status, text) == ask_afresh(viewer, monkeypatch)
            statuses.add(status)
            if status != 200:
                write_rows(path, rows)
        assert json.loads(ask(viewer)[1])["rows"]
    assert statuses == {200, 400}


def test_only_a_changed_row_is_read_again_and_checked_against_the_others(folder, tmp_path, monkeypatch):
    path, lines, read_row = tmp_path / "labels.jsonl", [], LabelReader._read_row

    def record(reader, source, finder, row):
        lines.append(row.line)
        read_row(reader, source, finder, row)

    with viewing(folder, path) as viewer:
        for at in range(1, 6):
            Rater(viewer).label(at, scores={"accuracy": 2 * at})
        before = ask(viewer)
        monkeypatch.setattr(LabelReader, "_read_row", record)
        Rater(viewer).label(3, scores={"accuracy": 1})
        assert ask(viewer) != before
        assert lines == [3]
        rows = read_rows(path)
        rows[0]["response"] = rows[1]["response"] = rows[4]["response"]
        write_rows(path, rows)
        for _ in range(2):
            assert "shows another row's text" in ask(viewer)[1]
