"""What the progress line says while a provider keeps calls waiting."""

from types import SimpleNamespace

from saiten.delivery.terminal import progress


def test_a_long_wait_is_logged_at_once_and_counted_down(monkeypatch, capsys):
    clock = SimpleNamespace(now=100, until=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    line = progress.Progress("judge", 10, lambda: (clock.until, "openai/big"))

    def show(now, until):
        clock.now, clock.until = now, until
        line.show([])
        return capsys.readouterr().err

    assert show(101, until=102) == ""
    assert "waiting 60 s for openai/big, as its provider asked (Retry-After)" in show(102, until=162)
    assert show(103, until=162) == ""
    assert "waiting 42 s for openai/big" in show(120, until=162)
    assert show(163, until=162).endswith("0 failed  $0.00\n")


def test_a_wait_for_batches_is_logged_when_it_changes_and_seldom_otherwise(monkeypatch, capsys):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))
    line = progress.Progress("judge", 10, lambda: (0, ""), lambda: f"waiting for 1 batch: {clock.now // 500}/10")
    for now in range(20, 600, 20):
        clock.now = now
        line.show([])
    assert [one.rpartition(" ")[2] for one in capsys.readouterr().err.splitlines()] == ["0/10", "0/10", "1/10"]
