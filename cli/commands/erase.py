"""`rm` and `prune`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError, RunStopped
from ..app import DEFAULT_CONFIG, Config, app

if TYPE_CHECKING:
    from ...tasks.erase.choosing import Targets
    from ...tasks.erase.erasing import ErasePlan
    from ...tasks.erase.record import ErasedRun
    from ...warehouse.store import Warehouse


@app.command
def rm(*runs: str, config: Config = DEFAULT_CONFIG, yes: bool = False) -> int:
    """Erase runs, with their reports, their exports and the cached replies that no other run used.

    Parameters
    ----------
    runs
        The id or name of each run.
    yes
        Do not ask first.
    """
    from ...tasks.erase.choosing import choose_named

    return _erase(config, lambda warehouse, begun: choose_named(warehouse, config, runs, begun), is_confirmed=yes)


@app.command
def prune(
    *, config: Config = DEFAULT_CONFIG, keep: int | None = None, older_than: str | None = None, yes: bool = False
) -> int:
    """Erase the texts of older runs, and keep their scores for `runs`, the leaderboards, `history` and drift.

    Parameters
    ----------
    keep
        Leave this many runs whole: the newest, by date. The newest complete run stays whole too.
    older_than
        Prune the runs whose date is more than this long ago, in days or weeks: 90d, 12w.
    yes
        Do not ask first.
    """
    from ...tasks.erase.choosing import choose_old

    return _erase(config, lambda warehouse, _: choose_old(warehouse, config, keep, older_than), is_confirmed=yes)


def _erase(config: Path, choose: "Callable[[Warehouse, list[ErasedRun]], Targets]", *, is_confirmed: bool) -> int:
    import sys

    from ...readers.project import locate_warehouse
    from ...tasks.erase.erasing import clear_cache, erase, join_begun, plan_erasure
    from ...tasks.erase.record import read_begun
    from ...warehouse.bucket import StorageError
    from ...warehouse.store import Warehouse
    from ...wording import printable

    warehouse = Warehouse(locate_warehouse(config))
    begun = read_begun(warehouse)
    try:
        clear_cache(warehouse)
        targets = choose(warehouse, begun)
        for note in targets.notes:
            print(printable(note))
        if begun:
            print("An earlier erasure was interrupted, and this command finishes it too.")
        chosen = join_begun(begun, targets.runs)
        if not chosen:
            print(f"There is nothing to prune in {warehouse.location}.")
            return 0
        plan = plan_erasure(warehouse, chosen)
    except (OSError, RunStopped) as error:
        raise InputError(f"Nothing was erased. {error}") from None
    print(printable("\n".join(_describe_plan(warehouse, chosen, plan))), flush=True)
    if not is_confirmed:
        _confirm()
    try:
        n_replies = erase(warehouse, chosen)
    except (OSError, RunStopped, StorageError, KeyboardInterrupt) as error:
        cause = printable(str(error)) or "Interrupted."
        print(
            f"Erasing stopped early: {cause}\nThe warehouse still opens. Run the same command to finish.",
            file=sys.stderr,
        )
        return 3
    print(printable(_describe_outcome(chosen, n_replies)))
    return 0


def _confirm() -> None:
    try:
        answer = input("This cannot be undone. Go on? [y/N] ")
    except (EOFError, OSError, RuntimeError):  # there is nobody to answer
        print()
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise InputError("Nothing was erased. To go on, answer y, or add --yes.")


def _describe_plan(warehouse: "Warehouse", chosen: "list[ErasedRun]", plan: "ErasePlan") -> Iterator[str]:
    from ...delivery.blocks import Table
    from ...delivery.text import to_text
    from ...wording import count, listed

    for is_pruned, action in ((False, "erases {}"), (True, "erases the texts of {}, and keeps the scores")):
        rows = []
        for target in chosen:
            run = plan.manifests.get(target.run_id)
            if target.is_pruned == is_pruned:
                rows.append(
                    [target.run_id, target.name or "", *([str(run.date), run.kind, run.status] if run else "---")]
                )
        if rows:
            yield f"In {warehouse.location}, this {action.format(count(len(rows), 'run'))}:\n"
            yield to_text(Table(["run", "name", "date", "kind", "status"], rows)) + "\n"
    going = [count(plan.n_reports, "report"), count(plan.n_exports, "export"), _count_replies(plan.replies.n_erased)]
    yield f"It also erases {listed(going)}."
    if plan.replies.n_spared:
        yield f"It keeps {_count_replies(plan.replies.n_spared)} that other runs used."
    if plan.copies:
        yield "\n  ".join(["It cannot reach these copies:", *plan.copies])


def _describe_outcome(runs: "list[ErasedRun]", n_replies: int) -> str:
    from ...wording import count, listed

    n_pruned = sum(run.is_pruned for run in runs)
    done = [count(len(runs) - n_pruned, "run")] if n_pruned < len(runs) else []
    done += [f"the texts of {count(n_pruned, 'run')}"] if n_pruned else []
    return f"Erased {listed([*done, _count_replies(n_replies)])}."


def _count_replies(number: int) -> str:
    return f"{number:,} cached {'reply' if number == 1 else 'replies'}"
