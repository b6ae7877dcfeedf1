"""The slots that generated items fill. A slot's context depends on its number alone, never on `count`."""

import random
from dataclasses import dataclass
from math import prod

from ..schemas.base import hash_text
from ..schemas.project import Generate
from ..schemas.suite import Suite


@dataclass(frozen=True, slots=True)
class Slot:
    """One item to write. `turn` counts the slots before it with the same scenario and language."""

    position: int
    scenario: str
    language: str
    turn: int
    axes: dict[str, str]


def make_slots(suite: Suite, settings: Generate) -> list[Slot]:
    """Any first n slots are even over scenarios, languages and each axis, and use a context twice only after all."""
    scenarios = list(
        dict.fromkeys(settings.scenarios or (code for code, one in suite.scenarios.items() if one.generate))
    )
    languages = list(dict.fromkeys(settings.languages or suite.languages))
    strata = [
        (scenario, languages[(index + shift) % len(languages)])
        for shift in range(len(languages))
        for index, scenario in enumerate(scenarios)
    ]
    axes = {stratum: _shuffle_axes(suite, *stratum, settings.seed) for stratum in strata}
    slots = []
    for position in range(settings.count):
        turn, index = divmod(position, len(strata))
        slots.append(Slot(position, *strata[index], turn, _context(axes[strata[index]], turn)))
    return slots


def _shuffle_axes(suite: Suite, scenario: str, language: str, seed: int) -> dict[str, list[str]]:
    """The scenario's axes, the longest first, each in an order of this stratum's own."""
    spec = suite.scenarios[scenario].generate
    rng = random.Random(hash_text(str(seed), scenario, language))
    names = sorted(spec.axes if spec else [], key=lambda name: -len(suite.axes[name]))
    return {name: sorted(suite.axes[name], key=lambda _: rng.random()) for name in names}


def _context(axes: dict[str, list[str]], turn: int) -> dict[str, str]:
    """An odometer in which each wheel is also pushed on by those before it, so that every wheel moves every turn."""
    sizes, context = [len(values) for values in axes.values()], {}
    for wheel, (name, values) in enumerate(axes.items()):
        digit, below = divmod(turn, prod(sizes[:wheel]))
        push = below + (below // prod(sizes[1:wheel]) if wheel > 1 else 0)
        context[name] = values[(digit + push) % len(values)]
    return context
