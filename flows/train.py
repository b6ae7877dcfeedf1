"""Training a student on the export, and evaluating it."""

from pathlib import Path

from ..errors import InputError
from ..llm.local.weights import identify
from ..log import say
from ..readers.project import locate_warehouse
from ..schemas.training import Recipe, Student, StudentEvaluation, TrainingPlan
from ..tasks.run.finding import find_run
from ..tasks.run.lifecycle import Options
from ..tasks.train.base_model import Base, find_base
from ..tasks.train.data import find_training_set
from ..tasks.train.folder import StudentFolder
from ..tasks.train.student_change import compare_student
from ..tasks.train.student_run import Lineup
from ..warehouse.run import Run
from ..warehouse.store import Warehouse
from .loading import load_evaluation
from .orchestration.engine import check_server
from .pipeline import run_project

_SERVE_IT_YOURSELF = (
    "The student is saved in Hugging Face's format all the same. To score it, serve it with vLLM or convert it with "
    "llama.cpp's convert_hf_to_gguf.py, and list it and its base under `systems`."
)


def train_student(
    config: Path, model: str, out: Path, recipe: Recipe, run_name: str | None, will_evaluate: bool
) -> Student:
    """All that can be checked is checked before the first step. A student that is trained already is kept."""
    folder = StudentFolder(out)
    trained = folder.read_student()
    data = find_training_set(Warehouse(locate_warehouse(config)), run_name)
    base = find_base(model)
    if base.source == out.resolve():
        raise InputError(f"--out {out}: is the folder of --model, which would be lost. Name another.")
    _check_serving(base, will_evaluate)
    if will_evaluate:
        _check_lineup(config, Lineup(Run(data.warehouse, data.run), data.teachers))
    recipe = recipe.model_copy(update={"max_length": min(recipe.max_length, base.context_tokens or recipe.max_length)})
    plan = TrainingPlan(base_weights=identify(base.fetch_weights()), data=data.digest, recipe=recipe)
    if trained and trained.plan == plan:
        say(f"{out} is trained already, on the same rows with the same settings.")
        return trained.model_copy(
            update={"base": str(base.source), "run_id": data.run.run_id, "teachers": data.teachers}
        )
    folder.check_resumable(plan)
    if trained:
        say(f"{out} holds a student with other data or settings. It is replaced when this training ends.")
    from ..tasks.train.loop import fine_tune

    return fine_tune(base, data, plan, folder)


def find_student(out: Path) -> Student:
    folder = StudentFolder(out)
    student = folder.read_student()
    if not student:
        raise InputError(f"--out {out}: holds no finished student. To train one, add --model NAME.")
    if folder.last_checkpoint():
        say(f"{out} also holds an unfinished training. This is the student from before it.")
    _check_serving(Base(out, out), will_evaluate=True)
    return student


def evaluate_student(config: Path, student: Student, out: Path) -> tuple[Run, StudentEvaluation]:
    """A run of kind `student`, which never becomes the latest."""
    lineup = Lineup(find_run(config, student.run_id), student.teachers)
    _check_lineup(config, lineup)
    options = Options(kind="student", tags={"student": out.resolve().name, "export": student.run_id})
    run = run_project(config, options, adapt=lambda project: lineup.add_student(project, student, out))
    return run, compare_student(run, lineup)


def _check_lineup(config: Path, lineup: Lineup) -> None:
    check_server(config)
    lineup.check(load_evaluation(config, lineup.keep_teachers))


def _check_serving(base: Base, will_evaluate: bool) -> None:
    problem = base.find_serving_problem()
    if not problem:
        return
    if will_evaluate:
        raise InputError(f"{problem}\nSo --evaluate cannot run the student: leave it out. {_SERVE_IT_YOURSELF}")
    say(f"{problem}\nSo the student will not run as local/DIR. {_SERVE_IT_YOURSELF}")
