"""How a run's scores are averaged, and which of its items give a system the same."""

from typing import TYPE_CHECKING, Self

import numpy as np

from ...prompts.asking import system_input
from ...prompts.suite import prompt_fields
from ...prompts.templates import variables_of
from ...schemas.base import hash_value
from ...schemas.records import Item, input_id_of
from ...schemas.state import AveragingRule
from ...stats.units import Units
from ...warehouse.manifest import Manifest

if TYPE_CHECKING:  # commands on stored runs do without all that makes one
    from ..run.stage import ActiveRun, Stage

_ALWAYS_ASKED = ("contexts", "tools", "expected_calls")


class Averaging(AveragingRule):
    """It is stored with the run, for the gate and drift. It changes no request, and so costs no call."""

    @classmethod
    def of_active_run(cls, run: "ActiveRun") -> Self:
        """A model is given only the columns that its prompt names. Any other system may have read them all."""
        suite = run.project.suite
        named = {
            name: {column for language in suite.languages for column in prompt_fields(scenario, language)}
            for name, scenario in suite.scenarios.items()
        }
        columns = set().union(*named.values(), *map(variables_of, run.project.templates.values()))
        if any(entry.kind != "model" for entry in run.inputs.systems.values()):
            shapes = set()  # which columns a system is given depends on their names alone
            for item in run.inputs.scratch.items("test"):
                shape = item.scenario, item.language, item.withheld, tuple(item.context)
                if shape not in shapes and not columns.issuperset(item.context):
                    shapes.add(shape)
                    columns |= item.context.keys() & system_input(suite, item).keys()
        fields = {name: sorted(names) for name, names in named.items() if names and "input" not in names}
        return cls(suite.average or "items", sorted(columns - {"input"}), fields)

    @classmethod
    def of_run(cls, run: Manifest) -> Self:
        return cls(**vars(run.state.judge.averaging))

    def units(self, inputs: np.ndarray, scenarios: np.ndarray) -> Units:
        return Units(inputs, np.zeros(len(inputs), dtype=int) if self.average == "items" else scenarios)

    def input_key(self, item: Item) -> str:
        """Equal for repeats: items that are equal in all that a system is given, and have the same answer key."""
        asked = {name: item.context[name] for name in (*_ALWAYS_ASKED, *self.columns) if name in item.context}
        return hash_value([input_id_of(item.input), asked, item.reference])

    def question_key(self, item: Item) -> str:
        """The question alone, without what a new version may change: the prompt around it, or the passages found."""
        names = self.fields.get(item.scenario)
        if names and all(name in item.context for name in names):
            return hash_value([item.context[name] for name in names])
        said = [(turn.role, turn.chat.get("content")) for turn in item.messages if turn.role != "system"]
        return hash_value([(role, input_id_of(text) if isinstance(text, str) else text) for role, text in said])


def record_averaging(stage: "Stage") -> dict[str, int]:
    """Stores the run's averaging. Returns a number for each test item's id, which repeats share."""
    averaging = Averaging.of_active_run(stage.run)
    numbers = {}
    stage.state.judge.averaging = averaging
    # The gate leaves checks of time and cost out when it asks whether equal responses have equal scores.
    stage.state.judge.check_types = {code: check.type for code, check in stage.suite.checks.items()}
    items = stage.run.inputs.scratch.items("test")
    inputs = {item.item_id: numbers.setdefault(averaging.input_key(item), len(numbers)) for item in items}
    if len(numbers) < len(inputs):
        stage.notice(
            "repeated_inputs",
            f"The {len(inputs):,} test items have only {len(numbers):,} distinct "
            f"input{'s' * (len(numbers) > 1)}. Every item counts in the score, but repeated inputs do not "
            f"narrow the intervals. To ask an item several times, set `trials`.",
        )
    return inputs
