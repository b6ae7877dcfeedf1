"""Read it, or refuse it: whatever limits an SDK has, a trace is read whole or is named as cut short."""

import random
from datetime import date

import pytest

from saiten.readers.rows import read_rows
from saiten.schemas.source import FileSource
from support.traces import as_otlp, conversation, genai, openinference, record


@pytest.mark.parametrize("seed", range(40))
def test_a_trace_is_whole_or_named_as_cut_short(folder, seed):
    rng = random.Random(seed)
    messages = conversation("A1")
    messages[rng.choice([1, 2, 5, 6])]["content"] += " And so on." * rng.randrange(60)
    limits = rng.choice(
        [{}, {"max_span_attributes": rng.randrange(2, 30)}, {"max_span_attribute_length": rng.choice([64, 250, 512])}]
    )
    spans = record("a", messages, rng.choice([genai, openinference]), **limits)
    rng.shuffle(spans)
    source = FileSource.model_validate({"traces": folder.write("t.jsonl", [as_otlp([span]) for span in spans])})
    (row,) = read_rows(source, folder.path, date.today(), [])
    if limits and row.values.get("failure"):
        assert row.values["failure"] == "incomplete_trace"
    else:
        assert (row.values["messages"], row.values.get("failure")) == (messages, None)
