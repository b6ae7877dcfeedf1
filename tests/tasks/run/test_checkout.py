import pytest

from saiten import InputError
from saiten.tasks.run.checkout import checked_out
from support.repositories import commit_all, git


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SAITEN_CACHE", str(tmp_path / "cache"))


def commit_version(repository, text):
    (repository / "評価").mkdir(parents=True, exist_ok=True)
    (repository / "評価" / "saiten.yaml").write_text(text)
    return commit_all(repository)


def describe(repository):
    commands = (["status", "--porcelain", "--branch"], ["for-each-ref"], ["worktree", "list"], ["diff"])
    return [git(repository, *command) for command in commands]


@pytest.mark.parametrize("depth", [[], ["--depth", "1"]])
def test_a_commit_is_fetched_and_the_workers_checkout_stays_as_it_was(tmp_path, depth):
    origin, worker = tmp_path / "origin", tmp_path / "worker"
    old = commit_version(origin, "old")
    commit_version(origin, "cloned")
    git(tmp_path, "clone", *depth, origin.as_uri(), worker)
    new, config = commit_version(origin, "new"), worker / "評価" / "saiten.yaml"
    config.write_text("being edited")
    before = describe(worker)
    for sha, text in ((new, "new"), (old, "old"), (new[:8].upper(), "new")):
        with checked_out(config, sha) as found:
            assert (found.read_text(), config.read_text()) == (text, "being edited")
            assert git(found.parent, "rev-parse", "HEAD").startswith(sha.lower())
        assert not found.exists()
    assert describe(worker) == before


def test_what_a_killed_run_left_is_replaced(tmp_path):
    repository = tmp_path / "repository"
    sha, config = commit_version(repository, "committed"), repository / "評価" / "saiten.yaml"
    with checked_out(config, sha) as first:
        pass
    git(repository, "worktree", "add", "--detach", first.parent.parent, sha)
    first.write_text("changed by the killed run")
    with checked_out(config, sha) as second:
        assert (second, second.read_text()) == (first, "committed")


def test_what_is_not_a_commit_with_the_project_is_refused(tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()
    (repository / "README").write_text("No project yet.")
    early = commit_all(repository)
    commit_version(repository, "here")
    git(repository, "branch", "abcdef12")
    git(repository, "remote", "add", "origin", tmp_path / "gone")
    refusals = {
        early: "has no 評価/saiten.yaml",
        "abcdef12": "Give the whole id",
        "1" * 40: "Push it.*\norigin: fatal",
        "--help": "not a commit id",
        "HEAD~1": "not a commit id",
        f"{early}\n": "not a commit id",
    }
    for commit, complaint in refusals.items():
        with pytest.raises(InputError, match=complaint), checked_out(repository / "評価" / "saiten.yaml", commit):
            pass
    with pytest.raises(InputError, match="in a git repository"), checked_out(tmp_path / "saiten.yaml", early):
        pass
