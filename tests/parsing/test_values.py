import pytest

from saiten.parsing.finish_reasons import read_finish_reason
from saiten.parsing.tool_calls import read_tool_calls
from saiten.parsing.values import as_id, as_json, as_number, as_text


@pytest.mark.parametrize(
    ("value", "text"), [(None, None), (" a ", " a "), (7.0, "7"), (7.5, "7.5"), ({"a": ["語"]}, '{"a": ["語"]}')]
)
def test_as_text(value, text):
    assert as_text(value) == text


def test_an_id_is_stripped_text():
    assert [as_id(value) for value in (" 007\u3000", 7.0, 0, " ", None)] == ["007", "7", "0", None, None]


@pytest.mark.parametrize(
    ("value", "number"), [(None, None), (" ", None), (0, 0), ("７．５", 7.5), (" 7,5 ", 7.5), ("−1", -1), ("1e1", 10)]
)
def test_as_number(value, number):
    assert as_number(value) == number


@pytest.mark.parametrize("value", ["8/10", "NA", "nan", "1e999", "1_0", "7²", "1,2.3", True, [1], float("nan"), 9**400])
def test_what_is_not_plainly_a_number_is_refused(value):
    with pytest.raises(ValueError, match=r"is not a (finite )?number"):
        as_number(value)


def test_only_arrays_and_objects_are_parsed_as_json():
    assert as_json(r' [{"a": "\ud83d"}, NaN]') == [{"a": "\ufffd"}, None]
    for value in ("7", "null", '"a"', "[citation needed]", "{x}", "[" * 50_000, None, [1]):
        assert as_json(value) == value


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("eosFound", "stop"),
        ("FINISH_REASON_STOP", "stop"),
        ("maxTokens", "length"),
        (" ", None),
        ("odd-End", "odd-End"),
    ],
)
def test_a_finish_reason_is_read_in_any_spelling(given, reason):
    assert read_finish_reason(given) == reason


@pytest.mark.parametrize("arguments", ["", "{}", "null", None])
def test_a_call_without_arguments_has_an_empty_object(arguments):
    assert read_tool_calls([{"name": "now", "arguments": arguments}]) == '[{"name": "now", "arguments": {}}]'
