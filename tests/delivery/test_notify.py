import re
import socket

import pytest

from saiten.delivery import notify
from saiten.flows import stages
from support.prefect_server import free_port
from support.projects import served
from support.provider import error_response
from support.webhook import SECRET, Webhook


@pytest.fixture
def webhook(folder, provider, monkeypatch):
    folder.write_items(3)
    folder.configure(models=served(provider, "a", "judge"), systems=["a"], judging={"judges": ["judge"]})
    folder.configure(notify={"webhook_env": "HOOK"})
    monkeypatch.setattr(notify, "_WAITS_S", (0, 0, 0))
    with Webhook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        yield hook


def test_a_complete_run_is_posted_once_with_its_scores(folder, webhook):
    folder.run("--name", "tonight")
    (post,), (row,) = webhook.posts, folder.sql("from leaderboard")
    assert (post["outcome"], post["run_id"], post["name"]) == ("complete", row["run_id"], "tonight")
    columns = ("system", "score", "low", "high", "n_scored", "n_total", "n_failed")
    assert post["leaderboard"] == [{key: row[key] for key in columns}]
    assert f"a: {row['score']:.2f}" in post["text"]
    assert "3 of 3 scored" in post["text"]


def test_a_failed_check_is_posted_with_its_reason(folder, provider, webhook):
    provider.reply = lambda body: "No JSON."
    folder.run(code=1)
    (post,) = webhook.posts
    counts = folder.value("select status_detail from runs").partition("\n")[0]
    assert (post["outcome"], post["detail"]) == ("failed", f"{counts}\n6 unreadable from judge")
    assert "max_failure_rate" in post["text"]


def test_a_stop_is_posted_with_the_run_to_resume(folder, provider, webhook):
    provider.reply = lambda body: error_response(401, "Ann Lee may not ask")
    folder.run(code=3)
    (post,) = webhook.posts
    assert (post["outcome"], post["run_id"]) == ("stopped", folder.value("select run_id from runs"))
    assert "cannot be used." in post["detail"] and "Ann Lee" not in str(post)


@pytest.mark.parametrize(
    ("sharing", "detail"), [("", "RuntimeError"), ("true", "RuntimeError('a bug near [key] and [key]')")]
)
def test_a_crash_is_posted_without_the_secrets_in_its_message(folder, webhook, monkeypatch, sharing, detail):
    def crash(stage):
        raise RuntimeError(f"a bug near {webhook.url} and sk-0123456789")

    monkeypatch.setenv("SAITEN_SHARE_TEXTS", sharing)
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    monkeypatch.setattr(stages, "collect_test_responses", crash)
    with pytest.raises(RuntimeError):
        folder.run()
    (post,) = webhook.posts
    assert (post["outcome"], post["detail"]) == ("crashed", detail)


@pytest.mark.parametrize("mistake", [{"items": "absent.jsonl"}, {"sytems": []}])
def test_bad_input_is_posted_only_when_nobody_is_watching(folder, webhook, mistake):
    folder.configure(**mistake)
    folder.run(code=2)
    assert webhook.posts == []
    error = folder.run("--kind", "scheduled", code=2).err
    (post,) = webhook.posts
    assert (post["outcome"], post["run_id"]) == ("bad_input", None)
    assert post["detail"].startswith(error.partition(": ")[0])


def test_failed_trials_are_not_posted_as_failed_items(folder, webhook):
    rows = [{"item_id": "q", "response": "4"}] + [{"item_id": "q", "error": "boom"}] * 3
    folder.write("items.jsonl", [{"item_id": "q", "input": "2+2?"}])
    folder.write("out.jsonl", rows)
    folder.configure(systems=[{"name": "a", "file": "out.jsonl"}], max_failure_rate=1)
    folder.run()
    assert "1 of 1 scored, 3 of 4 trials failed" in webhook.posts[0]["text"]


@pytest.mark.parametrize("line", ["slices: [2026-02-30]", "systems: [a]"])
def test_the_webhook_is_found_in_a_file_with_a_text_like_a_date_or_a_key_twice(folder, webhook, line):
    with folder.config.open("a") as file:
        file.write(f"\n{line}\n")
    folder.run("--kind", "scheduled", code=2)
    assert len(webhook.posts) == 1


def test_a_name_makes_no_mention_or_link(folder, webhook):
    name = "<!channel> @here <https://example.com|here> example.org #general [a](b)"
    folder.configure(systems=[{"name": name, "model": "a"}])
    folder.run("--name", name)
    (post,) = webhook.posts
    assert not re.search(r"[<>]|[@#]\w|://|example\.\w|\]\(", post["text"])
    assert post["text"].replace("\u200b", "").count(name.replace("<", "&lt;").replace(">", "&gt;")) == 2
    assert post["name"] == name


def test_a_busy_webhook_is_tried_again(folder, webhook):
    webhook.statuses = [503, 429]
    assert "not posted" not in folder.run().err
    assert len(webhook.posts) == 3


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["HTTP 404", "cannot be reached", "did not answer", "is not set", "must hold"])
def test_a_dead_webhook_changes_nothing_and_its_address_stays_secret(folder, webhook, monkeypatch, caplog, fault):
    caplog.set_level("DEBUG")
    webhook.statuses = [404]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        addresses = {
            "cannot be reached": f"http://127.0.0.1:{free_port()}/{SECRET}",
            "did not answer": f"http://127.0.0.1:{silent.getsockname()[1]}/{SECRET}",
            "is not set": "",
            "must hold": SECRET,
        }
        monkeypatch.setenv("HOOK", addresses.get(fault, webhook.url))
        if fault == "did not answer":
            monkeypatch.setattr(notify, "_TIMEOUT_S", 0.2)
        result = folder.run()
    assert fault in result.err
    assert folder.value("select status from runs") == "complete"
    assert SECRET not in result.out + result.err + caplog.text
    assert not any(SECRET.encode() in file.read_bytes() for file in folder.path.rglob("*") if file.is_file())
