"""`ci batch`, through Google's client to a server on loopback."""

import json

import pytest

from saiten.cli.main import dispatch
from saiten.delivery.ci import cloud_batch
from support.github import Batch

JOB = {"taskGroups": [{"taskSpec": {"runnables": [{"container": {"imageUri": "image", "commands": ["${WORD}"]}}]}}]}


@pytest.fixture
def batch(monkeypatch):
    with Batch() as running:
        for name, value in {"BATCH_EMULATOR_HOST": running.url, "NO_GCE_CHECK": "true", "WORD": "run"}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("SAITEN_RETRY_BASE_S", "0.0001")
        yield running


@pytest.fixture
def submit(batch, tmp_path, capsys):
    def run(text=None):
        (tmp_path / "job.json").write_text(text or json.dumps(JOB))
        code = dispatch(["ci", "batch", str(tmp_path / "job.json"), "--project", "acme", "--region", "us-central1"])
        return code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(("exited", "expected"), [(0, 0), (1, 1), (2, 2), (3, 3), (137, 3), (50005, 3)])
def test_it_waits_through_an_outage_and_exits_as_the_job_did(batch, submit, exited, expected):
    batch.run = lambda job: exited
    code, err = submit()
    assert code == expected and "The job is running." in err and (not exited or f"exited with {exited}" in err)
    assert [name.rpartition("/")[0] for name in batch.jobs] == ["projects/acme/locations/us-central1/jobs"]
    assert batch.cancelled == []


def test_a_variables_text_stays_text(batch, submit, monkeypatch):
    monkeypatch.setenv("WORD", word := 'a", "b\\n ${HOME} 採点')
    batch.run = lambda job: int(job["taskGroups"][0]["taskSpec"]["runnables"][0]["container"]["commands"] != [word])
    assert submit()[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"taskGroup": []}', "taskGroup"), ("{", "not a Cloud Batch job"), ('{"name": "${NOT_SET}"}', "${NOT_SET}")],
)
def test_a_bad_job_is_explained_and_not_submitted(batch, submit, text, message):
    code, err = submit(text)
    assert code == 2 and message in err and batch.requests == []


def test_an_interrupt_cancels_the_job(batch, submit, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cloud_batch, "_wait", interrupt)
    assert submit()[0] == 3 and batch.cancelled == list(batch.jobs) != []


def test_a_job_that_cannot_be_watched_is_cancelled(batch, submit):
    batch.polls = [503] * 50
    code, err = submit()
    assert code == 3 and "Try later." in err and batch.cancelled == list(batch.jobs)


def test_a_refusal_is_shown_in_googles_words(batch, submit):
    batch.answer = lambda *_: (403, {"error": {"message": "Permission 'batch.jobs.create' denied"}})
    code, err = submit()
    assert code == 3 and "batch.jobs.create" in err and "Cancelled" not in err
