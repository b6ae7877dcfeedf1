from collections import Counter
from math import prod

from hypothesis import given, settings
from hypothesis import strategies as st

from saiten.schemas.project import Generate
from saiten.schemas.suite import Suite
from saiten.tasks.generate.seeds import make_seeds


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 8), min_size=1, max_size=4), st.integers(1, 300))
def test_any_count_is_even_on_every_axis_and_repeats_no_context_early(sizes, count):
    axes = {f"axis{at}": [f"v{n}" for n in range(size)] for at, size in enumerate(sizes)}
    scenario = {"generate": {"prompt": "Write.", "fields": ["input"], "axes": list(axes)}}
    suite = Suite.model_validate({"rubrics": {"a": {"description": "A."}}, "axes": axes, "scenarios": {"s": scenario}})

    seeds = make_seeds(suite, Generate(model="m", count=count))

    assert len({tuple(seed.axes.values()) for seed in seeds}) == min(count, prod(sizes))
    for name, values in axes.items():
        counts = Counter(seed.axes[name] for seed in seeds)
        assert max(counts.values()) - min(counts[value] for value in values) <= 1
