"""The tables of items, of the responses to them, and of what was exported."""

# pyright: reportInvalidTypeForm=false

from .base import TableSchema, TextList, number, optional, required, trial_number


class ItemRows(TableSchema, view="items", key="item_id"):
    """One row per item, including dropped items."""

    item_id: str = required("The user's id, or a hash of the item's content.")
    scenario: str = required("The suite's scenario.")
    language: str = required("The language that the item is asked and judged in.")
    split: str = required("test or train.", isin=["test", "train"])
    input: str = required("What a system is asked: text, or chat messages as JSON.")
    context: str = required("Its axes and generated fields, or the file's other columns, as a JSON object.")
    reference: TextList = optional("Reference answers. No system sees them.")
    position: int = required("Its position in the file, or in the order of generation, from 0.", ge=0)
    is_kept: bool = required("Whether later stages use it.")
    dropped_reason: str = optional(
        "exact_copy, near_copy, unsupported, mentions_passage, wrong_language or low_quality; null if it is kept."
    )


class Responses(TableSchema, view="responses", key="item_id system trial"):
    """One row per item, system and trial: every system on the test items, and the teachers on the train items."""

    item_id: str = required("The item that was asked.")
    system: str = required("The system that was asked.")
    response_id: str = optional("A hash of the input, the response, and any passages and trace; null after a failure.")
    response: str = optional("The answer, without its reasoning trace; null after a failure.")
    tool_calls: str = optional("The tools that it called, as a JSON list of name and arguments.")
    reasoning: str = optional("The reasoning trace, which is never judged.")
    finish_reason: str = optional("Why the model stopped. `length` means that the answer was cut off.")
    failure: str = optional("Why there is no response; the `failures` view has the detail.")
    contexts: TextList = optional("The passages that the system says it retrieved. They replace the item's.")
    messages: str = optional("As JSON: an agent's steps, or the whole conversation of an episode or of `turns`.")
    metadata: str = optional("Whatever else the system reported, as JSON.")
    cost_usd: float = optional("What the response cost when it was made; null if that is unknown.", ge=0)
    latency_ms: float = optional("How long the response took when it was made; null if that is unknown.", ge=0)
    trial: int = trial_number()
    ending: str = optional("What ended an episode: user, agent, environment or max_steps.")
    n_steps: int = optional("How many times the system was called in an episode.", ge=0)
    state: str = optional("What an episode changed, as a JSON list of path, before and after.")
    tools: str = optional("The tools that an episode's environment offered, as JSON.")


class StoredImages(TableSchema, view="images", key="image_id"):
    """One row per image in the run's items and responses, whose texts hold `data:image/png;sha256,` and its id."""

    image_id: str = required("The SHA-256 of the image, and the name of its file in the warehouse's images folder.")


class ExportRows(TableSchema, view="export_rows", key="format line"):
    """One row per exported example."""

    item_id: str = required("The train item.")
    format: str = required("The file that holds it.", isin=["sft", "dpo"])
    teacher: str = required("The system that wrote the answer; for dpo, the chosen answer.")
    score: float = number("That answer's raw overall score; null if it was not judged.")
    line: int = required("Its line in the file, from 1.", ge=1)
    rejected_system: str = optional("For dpo, the system whose answer is rejected.")
    rejected_score: float = number("That answer's raw overall score.")
