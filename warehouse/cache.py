"""This machine's cache of a bucket: dropping its copies of what `saiten rm` or `saiten prune` has erased there."""

import shutil
from pathlib import Path


def list_cached_manifests(local_dir: Path) -> set[str]:
    return {path.name for path in (local_dir / "manifests").glob("[!.]*.json")}


def drop_erased(local_dir: Path, manifest_names: set[str]) -> None:
    """Drop the runs of these manifests, which the bucket no longer has. What is left of one is downloaded again."""
    for run_id in {name.partition(".")[0] for name in manifest_names}:
        drop_run(local_dir, run_id)
    for name in manifest_names:  # last, since they are how an interrupted clean-up is noticed
        (local_dir / "manifests" / name).unlink(missing_ok=True)


def drop_run(local_dir: Path, run_id: str) -> None:
    for folder in ("parts", "exports"):
        shutil.rmtree(local_dir / folder / run_id, ignore_errors=True)
    for draft in (local_dir / "reports").glob(f"*{run_id}.html*"):
        draft.unlink(missing_ok=True)
