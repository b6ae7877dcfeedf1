"""`train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import InputError
from ..app import DEFAULT_CONFIG, Config, app

if TYPE_CHECKING:
    from ...schemas.training import Recipe


@app.command
def train(
    *,
    out: Path,
    model: str | None = None,
    config: Config = DEFAULT_CONFIG,
    run: str | None = None,
    evaluate: bool = False,
    lora: bool = False,
    epochs: int | None = None,
    steps: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    max_length: int | None = None,
) -> int:
    """Fine-tune a student model on a run's exported training set, or resume its training.

    Parameters
    ----------
    out
        The folder in which the student model is saved.
    model
        The model to start from: a Hugging Face name or a folder. Leave it out to evaluate a finished student.
    run
        The id or name of the run whose export to use. By default the latest that has one.
    evaluate
        After training, compare the student with its base model and the teachers on the test items.
    lora
        Train a LoRA adapter and merge it in, which takes far less memory than training all weights.
    epochs
        Passes over the training rows. By default 3.
    steps
        Train for this many steps, instead of a number of epochs.
    learning_rate
        By default 1e-5, or 2e-4 with --lora.
    batch_size
        Training rows per step. By default 8.
    max_length
        Leave out training rows that are longer than this many tokens. By default 4096.
    """
    from ...delivery.terminal.student import describe_evaluation, describe_student
    from ...delivery.terminal.summary import summarise
    from ...flows.train import evaluate_student, find_student, train_student
    from ...tasks.train.student_run import local_name

    flags = {"lora": lora or None, "epochs": epochs, "steps": steps, "learning_rate": learning_rate}
    flags |= {"batch_size": batch_size, "max_length": max_length}
    given = {name: value for name, value in flags.items() if value is not None}
    if model is not None:
        student = train_student(config, model, out, _read_recipe(given), run, evaluate)
    elif evaluate and not (given or run):
        student = find_student(out)
    else:
        raise InputError("Give --model NAME to train, or only --out DIR --evaluate to evaluate a finished student.")
    print(describe_student(student, local_name(out, config.absolute().parent)), flush=True)
    if not evaluate:
        return 0
    result, evaluation = evaluate_student(config, student, out)
    print(f"\n{summarise(result)}\n\n{describe_evaluation(evaluation)}")
    return int(bool(result.failed_check))


def _read_recipe(given: dict[str, Any]) -> "Recipe":
    from pydantic import ValidationError

    from ...schemas.training import Recipe

    if {"epochs", "steps"} <= given.keys():
        raise InputError("Give --epochs or --steps, not both.")
    defaults = {"learning_rate": 2e-4 if "lora" in given else 1e-5, "batch_size": 8, "max_length": 4096}
    try:
        return Recipe.model_validate(defaults | ({} if "steps" in given else {"epochs": 3}) | given)
    except ValidationError as error:
        problem = error.errors()[0]
        flag = str(problem["loc"][0]).replace("_", "-")
        raise InputError(f"--{flag} {problem['input']}: {problem['msg'].replace('Input', 'it')}.") from None
