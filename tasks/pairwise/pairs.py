"""Which systems and responses are compared."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...errors import suggest
from ...schemas.records import Case
from ...stats.win_rates import find_connected
from ...wording import listed
from ..collect.responses import committed_cases
from ..evaluation import Evaluation
from ..run.stage import ActiveRun

_KEY = ("judging", "pairwise")


def list_systems(evaluation: Evaluation) -> list[str]:
    inputs = evaluation.inputs
    return sorted(inputs.systems or {name for vote in inputs.votes for name in vote.systems})


def plan_pairs(evaluation: Evaluation, item_id: str, against: str | None) -> Iterator[list[tuple[str, int]]]:
    """Two systems, each with a trial. Trials meet by number, and a system that has fewer starts again at its first."""
    counts = {name: evaluation.inputs.count_trials(item_id, name) for name in list_systems(evaluation)}
    for pair in combinations(filter(counts.get, counts), 2):
        if against in (None, *pair):
            for trial in range(max(counts[name] for name in pair)):
                yield [(name, trial % counts[name]) for name in pair]


def load_responses(run: ActiveRun) -> Iterator[tuple[str, dict[tuple[str, int], Case]]]:
    """Each test item's id, with its responses and failures by system and trial."""
    inputs = run.inputs
    found = defaultdict(dict)  # an item waits here only until its last response, which is never many shards behind
    for case in committed_cases(run):
        item_id = case.item.item_id
        found[item_id][case.system, case.trial] = case
        if len(found[item_id]) == sum(inputs.count_trials(item_id, name) for name in inputs.systems):
            yield item_id, found.pop(item_id)
    yield from found.items()


def check_pairwise(evaluation: Evaluation) -> None:
    """Refuse comparisons that could not rank all the systems."""
    project = evaluation.project
    inputs = evaluation.inputs
    settings = project.settings.judging.pairwise
    if not settings or (project.settings.items.generate and not inputs.is_stored and settings.file):
        return
    systems = list_systems(evaluation)
    against = settings.against
    if len(systems) < 2:
        raise project.error(_KEY, "needs two systems or more, under `systems` or in its file of votes.")
    if against not in (None, *systems):
        raise project.error((*_KEY, "against"), f'there is no system "{against}". {suggest(against or "", systems)}')
    if settings.file:
        pairs = {tuple(vote.systems) for vote in inputs.votes if against in (None, *vote.systems)}
    elif inputs.partly_asked:
        planned = (plan_pairs(evaluation, item.item_id, against) for item in inputs.scratch.items("test"))
        pairs = {(first, second) for of_item in planned for (first, _), (second, _) in of_item}
    else:
        return
    unknown = sorted({name for pair in pairs for name in pair}.difference(systems))
    if unknown:
        raise project.error(_KEY, f"its votes name {listed(unknown)}, which `systems` lacks. Add or remove them.")
    groups = find_connected(np.searchsorted(systems, list(pairs)), len(systems))
    if groups.any():
        first, rest = (listed(np.compress(among, systems).tolist()) for among in (groups == 0, groups > 0))
        raise project.error(
            _KEY,
            f"the comparisons do not connect all systems: nothing compares {first} with {rest}. Add a comparison "
            "between the two groups on an item that both answered, or leave one group out.",
        )
