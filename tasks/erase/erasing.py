"""Saying what an erasure takes, and carrying it out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ...errors import InputError
from ...log import say
from ...paths import cache_dir
from ...warehouse.catalog import FILE_NAME, rebuild
from ...warehouse.erasing import RunFiles, find_unused_images, remove_calibrations, remove_catalog
from ...warehouse.locks import try_lock
from ...warehouse.manifest import Manifest
from ...warehouse.migrations import erase_quoted_causes
from ...warehouse.store import JOURNAL, Warehouse
from .pruning import prune_run
from .record import ErasedRun, note_begun, note_finished, read_begun
from .replies import ReplyPlan, open_journal, plan_replies


@dataclass(frozen=True)
class ErasePlan:
    """`copies` has a sentence on each copy of the runs' texts that erasing cannot reach."""

    manifests: dict[str, Manifest]
    n_reports: int
    n_exports: int
    replies: ReplyPlan
    copies: list[str]


def plan_erasure(warehouse: Warehouse, chosen: list[ErasedRun]) -> ErasePlan:
    """Changes nothing but the runs' `published`. Raises InputError if a run is in progress."""
    targets = {run.run_id for run in chosen}
    files = RunFiles(warehouse)
    _refuse_live(warehouse, targets)
    for run in chosen:
        for note in files.named_for("published", run.run_id):
            with warehouse.open(note) as file:
                run.published.add(file.read().decode(errors="replace").strip())
    with open_journal(warehouse, read_only=True) as (journal, segments):
        replies = plan_replies(warehouse, journal, targets, segments.list_erased_runs())
    runs = warehouse.runs()
    copies = [f"The published copy in {place}" for run in chosen for place in sorted(run.published)]
    copies += _describe_derived(runs, targets)
    if replies.has_batches:
        copies.append("The provider keeps the files of their batches.")
    if warehouse.bucket:
        copies.append("Other machines' caches of this bucket, until `saiten run` or `saiten prune` is next used there.")
    counts = (sum(bool(files.named_for(folder, run_id)) for run_id in targets) for folder in ("reports", "exports"))
    return ErasePlan({run.run_id: run for run in runs}, *counts, replies=replies, copies=copies)


def _describe_derived(runs: list[Manifest], targets: set[str]) -> Iterator[str]:
    """The kept runs and the models that were made from the texts of these."""
    for run in runs:
        if run.rejudged_from in targets and run.run_id not in targets and not run.pruned_at:
            yield f"Run {run.title} is kept, and has a copy of the items and responses of {run.rejudged_from}."
        if run.kind == "student" and run.tags.get("export") in targets:
            yield f"The student {run.tags.get('student')} was trained on the export of {run.tags['export']}."


def join_begun(begun: list[ErasedRun], chosen: Iterable[ErasedRun]) -> list[ErasedRun]:
    """An interrupted command's runs and this one's. Removing a run wins over pruning it."""
    ordered = sorted([*chosen, *begun], key=lambda run: not run.is_pruned)
    return list({run.run_id: run for run in ordered}.values())


def erase(warehouse: Warehouse, chosen: list[ErasedRun]) -> int:
    """Returns the number of replies erased. The steps that free room on a disk come before those that need it.

    The replies are chosen first, while the runs still show which they used.
    """
    with _locked(warehouse, "erasing", "Another `saiten rm` or `saiten prune` is at work here. Wait for it to end."):
        chosen = join_begun(read_begun(warehouse), chosen)
        targets = {run.run_id for run in chosen}
        _refuse_live(warehouse, targets)  # again, since the question may have waited long for its answer
        images = find_unused_images(warehouse, targets)
        _make_room(warehouse, targets)
        with open_journal(warehouse, read_only=False) as (journal, segments):
            gone = segments.list_erased_runs()
            replies = plan_replies(warehouse, journal, targets, gone)
            note_begun(warehouse, chosen)
            segments.erase(replies.erasure)
            _erase_runs(warehouse, chosen)
            warehouse.remove_all(images)
            segments.pull()
        remove_calibrations(warehouse, gone | targets)
        erase_quoted_causes(warehouse, warehouse.runs())
        try:
            if not warehouse.bucket and warehouse.runs():
                rebuild(warehouse)
        except (OSError, InputError) as error:
            say(f"{FILE_NAME} could not be rebuilt ({error}). `saiten sql` tries again.")
        note_finished(warehouse)
    return replies.n_erased


def clear_cache(warehouse: Warehouse) -> None:
    """Bring this machine's journal of a bucket in line with what other machines have erased."""
    if warehouse.bucket and (warehouse.local_dir / JOURNAL).exists():
        with open_journal(warehouse, read_only=False):
            pass


def _make_room(warehouse: Warehouse, targets: set[str]) -> None:
    """Delete what would go anyway and leaves every run whole, so that even a full disk can take the records."""
    remove_catalog(warehouse)
    files = RunFiles(warehouse)
    for run in warehouse.runs():
        if run.run_id in targets:
            with _locked(warehouse, run.run_id, _describe_live(run.title)):
                files.remove_superseded(run)


def _erase_runs(warehouse: Warehouse, chosen: list[ErasedRun]) -> None:
    manifests = {run.run_id: run for run in warehouse.runs()}
    files = RunFiles(warehouse)
    for target in chosen:
        run = manifests.get(target.run_id)
        with _locked(warehouse, target.run_id, _describe_live(target.title)):
            if not target.is_pruned:
                files.remove_run(target.run_id)
                (warehouse.local_dir / "locks" / f"{target.run_id}.lock").unlink(missing_ok=True)
            elif run:
                files.remove_superseded(run if run.pruned_at else prune_run(warehouse, run))
        for journal in cache_dir().glob(f"journals/{target.run_id}-*"):  # left by a Dask worker that was killed
            journal.unlink(missing_ok=True)


def _refuse_live(warehouse: Warehouse, targets: set[str]) -> None:
    """Any run in progress counts: it may be reusing these runs' replies, or reading their scores."""
    for run in warehouse.runs():
        if run.status == "running" or run.run_id in targets:  # an audit holds a run that has ended
            with _locked(warehouse, run.run_id, _describe_live(run.title)):
                pass


def _describe_live(title: str) -> str:
    return f"Run {title} is still running, and nothing can be erased while it is. Wait for it to end, or stop it."


@contextmanager
def _locked(warehouse: Warehouse, name: str, refusal: str) -> Iterator[None]:
    with try_lock(warehouse, name, say) as is_held:
        if not is_held:
            raise InputError(refusal)
        yield
