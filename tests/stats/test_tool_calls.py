import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saiten.stats.tool_calls import arguments_match, name_f1


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


@pytest.mark.parametrize(
    ("expected", "made", "f1", "match"),
    [
        ([], [], 1, 1),
        ([], [call("a")], 0, 0),
        ([call("a")], [], 0, 0),
        ([call("a", x=1)], [call("a", x=1), call("b")], 2 / 3, 1 / 2),
        ([call("a", x=1)], [call("a", x=1), call("a", x=1)], 2 / 3, 1 / 2),
        ([call("a", x=1), call("a", x=2)], [call("a", x=2), call("a", x=3)], 1, 1 / 2),
        ([call("a", x=1)], [call("b", x=1)], 0, 0),
        ([call("a", x=1, y={"p": 1, "q": 2})], [call("a", y={"q": 2, "p": 1.0}, x=1, z=None)], 1, 1),
        ([call("a", x=1)], [call("a", x=True)], 1, 0),
        ([call("a", x=1)], [call("a", x="1")], 1, 0),
        ([call("a", x=1)], [call("a", x=1, y=2)], 1, 0),
        ([call("a", x=[1, 2])], [call("a", x=[2, 1])], 1, 0),
        ([call("a")], [{"name": "a", "arguments": '{"x": '}], 1, 0),
    ],
)
def test_known_answers(expected, made, f1, match):
    assert (name_f1(expected, made), arguments_match(expected, made)) == pytest.approx((f1, match))


CALLS = st.lists(st.builds(call, st.sampled_from("abc"), x=st.integers(0, 2)), max_size=5)


@settings(derandomize=True, max_examples=60)
@given(CALLS, CALLS, st.randoms())
def test_order_never_counts_and_an_extra_call_never_helps(expected, made, rng):
    for metric in (name_f1, arguments_match):
        value = metric(expected, made)
        assert metric(expected, rng.sample(made, len(made))) == value
        assert metric(expected, [*made, call("other")]) <= value <= 1
        assert metric(expected, [*expected, call("other")]) < metric(expected, expected) == 1
