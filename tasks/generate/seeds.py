"""The slots that generated items fill. A slot's context depends on its number alone, never on `count`."""

import random
from dataclasses import dataclass
from math import lcm

from ...readers.documents import Chunk
from ...schemas.base import hash_text
from ...schemas.project import Generate
from ...schemas.suite import Suite


@dataclass(frozen=True, slots=True)
class GenerationSeed:
    """One item to write. `turn` counts the slots before it with the same scenario and language, or chunk."""

    position: int
    scenario: str
    language: str
    turn: int
    axes: dict[str, str]
    chunk: Chunk | None = None


def make_seeds(suite: Suite, settings: Generate) -> list[GenerationSeed]:
    """Any first n slots are even over scenarios, languages and each axis, and use a context twice only after all."""
    scenarios = settings.scenarios_of(suite)
    languages = list(dict.fromkeys(settings.languages or suite.languages))
    strata = [
        (scenario, languages[(index + shift) % len(languages)])
        for shift in range(len(languages))
        for index, scenario in enumerate(scenarios)
    ]
    axes = {stratum: _shuffle_axes(suite, *stratum, settings.seed) for stratum in strata}
    seeds = []
    for position in range(settings.count):
        turn, index = divmod(position, len(strata))
        seeds.append(GenerationSeed(position, *strata[index], turn, _context(axes[strata[index]], turn)))
    return seeds


def _shuffle_axes(suite: Suite, scenario: str, language: str, seed: int) -> dict[str, list[str]]:
    """The scenario's axes, each in an order of this stratum's own."""
    spec = suite.scenarios[scenario].generate
    rng = random.Random(hash_text(str(seed), scenario, language))
    return {name: sorted(suite.axes[name], key=lambda _: rng.random()) for name in (spec.axes if spec else [])}


def _context(axes: dict[str, list[str]], turn: int) -> dict[str, str]:
    """Every axis moves on every turn, and skips one value whenever it would fall into step with those before it."""
    context = {}
    before = 1
    for name, values in axes.items():
        step = turn % (before * len(values))
        context[name] = values[(step + step // lcm(before, len(values))) % len(values)]
        before *= len(values)
    return context
