"""A student's folder: the finished model with its record, and the checkpoints of a training that is under way."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ValidationError

from ...errors import InputError
from ...llm.local.weights import SHARD_INDEX, WEIGHTS_FILE, identify
from ...paths import flush_to_disk
from ...schemas.training import Student, TrainingPlan
from ...wording import listed

RECORD = "saiten-training.json"
_WORK = "saiten-checkpoints"
_LOCK = ".saiten-training.lock"
_PLAN = "plan.json"
_COMPLETE_MARK = "whole"
_MODEL_FILES = (WEIGHTS_FILE, SHARD_INDEX)  # without one of these, the folder is not loaded as a model


class StudentFolder:
    """Creating this object writes nothing to disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.work = path / _WORK

    def read_student(self) -> Student | None:
        """The finished student, if there is one. Raises InputError for a folder that holds something else."""
        if not os.path.lexists(self.path):
            return None
        if not self.path.is_dir():
            raise InputError(f"--out {self.path}: is not a folder. Name a new or empty folder.")
        names = {entry.name for entry in self.path.iterdir()} - {_LOCK}
        record = self._read_record()
        has_model = not names.isdisjoint(_MODEL_FILES)
        if names and not record and (has_model or _WORK not in names):
            raise InputError(
                f"--out {self.path}: holds files that `saiten train` did not write, so it is left as it is. "
                "Name a new or empty folder."
            )
        if record and has_model and identify(self.path) != record.weights:
            raise InputError(
                f"--out {self.path}: its model has changed since `saiten train` wrote it, so it is left as it is. "
                "Name a new or empty folder."
            )
        return record if has_model else None

    def _read_record(self) -> Student | None:
        try:
            return Student.model_validate_json((self.path / RECORD).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def last_checkpoint(self) -> Path | None:
        """One that was being written when the process died does not count."""
        whole = (mark.parent for mark in self.work.glob(f"checkpoint-*/{_COMPLETE_MARK}"))
        return max(whole, key=lambda path: int(path.name.rpartition("-")[2]), default=None)

    def check_resumable(self, plan: TrainingPlan) -> None:
        if not self.last_checkpoint():
            return
        try:
            begun = TrainingPlan.model_validate_json((self.work / _PLAN).read_bytes())
        except (FileNotFoundError, ValidationError):
            raise InputError(f"{self.work / _PLAN} is damaged. To start again, delete {self.work}.") from None
        if begun != plan:
            raise InputError(
                f"{self.path} holds an unfinished training with {_name_differences(begun, plan)}.\n"
                f"Resume it with the command that began it, name another folder, or delete {self.work} to start again."
            )

    @contextmanager
    def training(self, plan: TrainingPlan) -> Iterator[None]:
        """Lock the folder, so that no other process trains in it."""
        try:
            held = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.path} is being trained by another process. Wait, or name another.") from None
        except OSError as error:
            raise InputError(f"--out {self.path}: cannot be written ({error.strerror}). Name another.") from None
        with held:
            self.check_resumable(plan)
            if not self.last_checkpoint():
                self.work.mkdir(exist_ok=True)
                (self.work / _PLAN).write_text(plan.model_dump_json(indent=1), encoding="utf-8")
            yield

    def keep_only(self, checkpoint: Path) -> None:
        """Mark a checkpoint as complete, and delete the others."""
        _flush(checkpoint)
        (checkpoint / _COMPLETE_MARK).touch()
        for other in set(self.work.glob("checkpoint-*")) - {checkpoint}:
            shutil.rmtree(other)

    def discard_checkpoints(self) -> None:
        for checkpoint in self.work.glob("checkpoint-*"):
            shutil.rmtree(checkpoint)

    def new_draft(self) -> Path:
        shutil.rmtree(self.work / "draft", ignore_errors=True)
        return self.work / "draft"

    def install(self, draft: Path, student: Student) -> Student:
        """Replace the earlier student. Its weights go first and the new ones come last, so no mix is ever loaded."""
        files = sorted((file.name for file in draft.iterdir()), key=lambda name: name in _MODEL_FILES)
        student = student.model_copy(update={"weights": identify(draft), "files": files})
        (draft / RECORD).write_text(student.model_dump_json(indent=1), encoding="utf-8")
        _flush(draft)
        earlier = self._read_record()
        for name in (*_MODEL_FILES, *(earlier.files if earlier else ())):
            (self.path / Path(name).name).unlink(missing_ok=True)
        for name in (RECORD, *files):
            (draft / name).replace(self.path / name)
        shutil.rmtree(self.work)
        return student


def _flush(folder: Path) -> None:
    for path in filter(Path.is_file, folder.iterdir()):
        flush_to_disk(path)


def _name_differences(begun: TrainingPlan, plan: TrainingPlan) -> str:
    names = ["another base model"] * (begun.base_weights != plan.base_weights)
    names += ["another export (--run names an earlier one)"] * (begun.data != plan.data)
    for name, value in begun.recipe:
        if value != getattr(plan.recipe, name):
            flag = f"--{name.replace('_', '-')}"
            names.append(flag if value is True else f"{flag} {value}" if value else f"no {flag}")
    return listed(names)
